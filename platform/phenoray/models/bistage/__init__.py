"""Genotype to trenotype to phenotype: Ni et al. (2025), doi:10.3389/fpls.2025.1617753."""
