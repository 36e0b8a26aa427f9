"""Groups of genotypes and of environments within which there is no interaction."""
