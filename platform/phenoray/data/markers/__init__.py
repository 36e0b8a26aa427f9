"""Genotype files to allele dosages."""
