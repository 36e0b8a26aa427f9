"""Scores of crosses, and the crossing plan."""
