"""The model interface, its registry, the executor protocol and the models."""
