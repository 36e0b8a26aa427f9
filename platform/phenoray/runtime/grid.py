"""The grid: every female with every male, or every line, in every environment."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from phenoray.data.dataset import NO_NAME, Dataset, Environments, cross_names

# Enough that a block's overhead is small, and few enough that its rows take tens of megabytes.
BLOCK_RECORDS = 200_000


@dataclass(frozen=True)
class Grid:
    """Names alone. Records are made a block at a time: some genotypes, in all environments."""

    females: pd.Index  # or the lines
    males: pd.Index | None  # None for lines
    environments: pd.Index
    block_records: int

    @classmethod
    def of(
        cls, data: Dataset, environments: Environments, block_records: int | None = None
    ) -> "Grid":
        """Parents on record and those that `parents` offers; or lines with trials or markers."""
        block_records = block_records or BLOCK_RECORDS
        places, trials = environments.table.index, data.trials
        if not data.has_crosses:
            lines = {*trials["genotype"], *(() if data.markers is None else data.markers.lines)}
            return cls(pd.Index(sorted(lines)), None, places, block_records)

        def candidates(role: str) -> pd.Index:
            names = set(trials[role].unique()) - {NO_NAME}
            if (parents := data.parents) is not None:
                offered = parents["role"].isin([role, "both"]) & parents["available"]
                names |= set(parents.index[offered])
            return pd.Index(sorted(names))

        return cls(candidates("female"), candidates("male"), places, block_records)

    @property
    def genotype_count(self) -> int:
        return len(self.females) * (1 if self.males is None else len(self.males))

    @property
    def record_count(self) -> int:
        return self.genotype_count * len(self.environments)

    @property
    def block_count(self) -> int:
        return min(-(-self.record_count // self.block_records), self.genotype_count)

    def __str__(self) -> str:
        genotypes = f"{self.genotype_count:,} lines"
        if self.males is not None:
            genotypes = f"{len(self.females):,} × {len(self.males):,} crosses"
        return f"{genotypes} in {len(self.environments):,} environments"

    def block(self, number: int) -> pd.DataFrame:
        """`RECORD_COLUMNS` as categories, genotype by genotype, with the type left blank."""
        first, end = (self.genotype_count * n // self.block_count for n in (number, number + 1))
        numbers = np.arange(first, end)
        blank = pd.Categorical.from_codes(np.zeros(len(numbers), np.int8), [NO_NAME])
        if self.males is None:
            female, male, names = blank, blank, self.females[numbers]
        else:
            # One set of categories, so that readers can compare the two columns.
            lines = pd.CategoricalDtype(self.females.union(self.males))
            female = pd.Categorical(self.females[numbers // len(self.males)], dtype=lines)
            male = pd.Categorical(self.males[numbers % len(self.males)], dtype=lines)
            names = cross_names(pd.Series(female), pd.Series(male))
        rows, places = np.divmod(
            np.arange(len(numbers) * len(self.environments)), len(self.environments)
        )
        return pd.DataFrame(
            {
                "environment": pd.Categorical.from_codes(places, self.environments.rename(None)),
                "genotype": pd.Categorical(names).take(rows),
                "female": female.take(rows),
                "male": male.take(rows),
                "type": blank.take(rows),
            }
        )
