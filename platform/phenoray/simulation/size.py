"""How large a programme to simulate. The defaults are those of Ni et al. (2025)."""

from pydantic import BaseModel, ConfigDict, Field, model_validator

MOST_CROSSES = 5_000_000


class ProgrammeSize(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, use_attribute_docstrings=True)

    females: int = Field(default=131, ge=2, le=10_000)
    """Female parents."""
    males: int = Field(default=651, ge=2, le=10_000)
    """Male parents."""
    hybrids: int = Field(default=1474, le=200_000)
    """Crosses that have been in trials."""
    records: int = Field(default=5149, le=2_000_000)
    """Hybrids by environments in the trials."""
    sampled_records: int = Field(default=200, ge=0)
    """Records with growth samples."""
    sites: int = Field(default=3, ge=1, le=30)
    """Trial sites."""
    years: int = Field(default=7, ge=1, le=30)
    """Years at each site."""
    markers: bool = False
    """Also give the parents' genotypes."""

    @model_validator(mode="after")
    def _check_fit(self) -> "ProgrammeSize":
        crosses = self.females * self.males
        if crosses > MOST_CROSSES:
            raise ValueError(f"females × males is {crosses:,}, and the limit is {MOST_CROSSES:,}")
        limits = {
            "hybrids": (max(self.females, self.males), crosses),
            "records": (self.hybrids, self.hybrids * self.sites * self.years),
            "sampled_records": (0, self.records),
        }
        for name, (low, high) in limits.items():
            if not low <= getattr(self, name) <= high:
                raise ValueError(f"at this size, '{name}' must be from {low:,} to {high:,}")
        return self
