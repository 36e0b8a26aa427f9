"""Models of a table of genotypes by environments, most of which may be empty."""
