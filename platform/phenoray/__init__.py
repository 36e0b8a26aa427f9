"""Predict every cross in every season from a few field trials."""
