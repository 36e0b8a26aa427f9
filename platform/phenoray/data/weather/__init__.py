"""Weather: reading and repairing it, and the standard methods that fill in the rest."""
