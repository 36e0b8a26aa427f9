"""The plant type of a genotype, on record or inferred from its parents."""

from functools import cached_property

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from phenoray.data.dataset import NO_NAME, Dataset, parent_lines, positions_in

# A parent's declared type counts as this many progeny of that type.
DECLARED_PROGENY = 1.0
# Each parent starts with this many progeny of the population's mix of types.
PRIOR_PROGENY = 0.5


class TypeInheritance:
    """Which types the progeny of each parent have been."""

    def __init__(self, data: Dataset) -> None:
        typed = data.trials[data.trials["type"] != NO_NAME]
        commonest_first = typed[["genotype", "female", "male", "type"]].value_counts().reset_index()
        self._genotypes = commonest_first.drop_duplicates("genotype")
        self._parents = data.parents
        self.names = pd.Index(sorted(typed["type"].unique()))

    def recorded(self, genotypes: pd.DataFrame) -> NDArray[np.object_]:
        """Each genotype's type in the trials, or `NO_NAME`."""
        types = np.append(self._genotypes["type"].to_numpy(dtype=object), NO_NAME)
        return types[positions_in(pd.Index(self._genotypes["genotype"]), genotypes["genotype"])]

    def log_probabilities(self, genotypes: pd.DataFrame) -> NDArray[np.float64]:
        """(genotypes, types), up to a constant per row, with the parents as separate evidence."""
        lines, log_shares = self._log_shares
        female, male = (positions_in(lines, parent) for parent in parent_lines(genotypes))
        evidence: NDArray[np.float64] = log_shares[female] + log_shares[male] - log_shares[-1]
        return evidence

    def likeliest(self, genotypes: pd.DataFrame) -> NDArray[np.object_]:
        likeliest: NDArray[np.object_] = self.names.to_numpy(dtype=object)[
            self.log_probabilities(genotypes).argmax(axis=1)
        ]
        return likeliest

    @cached_property
    def _log_shares(self) -> tuple[pd.Index, NDArray[np.float64]]:
        """A row per known line, and a last row for the population."""
        types = self._genotypes["type"]
        progeny = [
            pd.DataFrame({"line": parent, "type": types, "count": 1.0})
            for parent in parent_lines(self._genotypes)
        ]
        if self._parents is not None:
            declared = self._parents["type"].rename_axis("line").reset_index()
            progeny.append(declared.assign(count=DECLARED_PROGENY))
        counts = (
            pd.concat(progeny)
            .pivot_table(index="line", columns="type", values="count", aggfunc="sum")
            .reindex(columns=self.names)
            .fillna(0.0)
        )
        population = types.value_counts(normalize=True)[self.names].to_numpy()
        smoothed = np.vstack([counts.to_numpy() + PRIOR_PROGENY * population, population])
        return counts.index, np.log(smoothed / smoothed.sum(axis=1, keepdims=True))
