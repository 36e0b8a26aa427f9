"""The mixed model of plant breeding: BLUP, with variance components by REML."""
