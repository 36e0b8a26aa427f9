"""Trenotype to phenotype: weather tables, the season and crop presets."""
