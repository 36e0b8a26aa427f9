"""Kinship, population structure and marker selection."""
