"""A module per command: its settings and one function."""
