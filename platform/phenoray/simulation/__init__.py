"""Synthetic breeding programmes with known truth."""
