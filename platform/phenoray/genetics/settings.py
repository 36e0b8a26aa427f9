"""What a user can change about marker selection."""

from pydantic import BaseModel, ConfigDict, Field


class SelectionSettings(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, use_attribute_docstrings=True)

    max_missing: float = Field(default=0.2, ge=0, le=1)
    """Leave out markers with a larger share of missing calls."""
    min_allele_frequency: float = Field(default=0.05, ge=0, le=0.5)
    """Leave out markers whose minor allele is rarer."""
    groups: int | None = Field(default=None, ge=1, le=100)
    """How many subpopulations; 1 corrects for none. Default: chosen from the data."""
    candidates: int = Field(default=2000, ge=1)
    """How many markers the forests see, at most: those that best follow the trait alone."""
    trees: int = Field(default=200, ge=1, le=10_000)
    """Trees in each of Boruta's forests. The forest for Gini and SHAP has five times as many."""
    rounds: int = Field(default=50, ge=8, le=1000)
    """Boruta's rounds, at most."""
    search: int = Field(default=12, ge=0, le=10_000)
    """How many shapes of forest to try."""
    resamples: int = Field(default=20, ge=0, le=1000)
    """How often to select again from two thirds of the genotypes, to measure stability."""
    seed: int = Field(default=0, ge=0, lt=2**32)
    """The same seed gives the same selection from the same shape of forest."""
