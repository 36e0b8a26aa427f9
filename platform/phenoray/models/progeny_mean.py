"""Traditional phenotypic selection: a cross is worth the mean of its parents' progeny.

Reference: Ni et al. (2025), Front. Plant Sci., doi:10.3389/fpls.2025.1617753, section 2.3.1.
"""

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from phenoray.data.dataset import Dataset, Environments, distinct_genotypes, parent_lines
from phenoray.models.executor import Executor
from phenoray.models.interface import Model, ModelSettings

ROLES = ("female", "male")


class ProgenyMean(Model[ModelSettings]):
    """Each type is averaged apart, since grain and forage yields are different things."""

    def fit(self, data: Dataset, executor: Executor) -> None:
        values, types = data.trials[self.traits], data.trials["type"]
        self.state = {"overall": values.mean().to_numpy(), "type": values.groupby(types).mean()}
        for role, parent in zip(ROLES, parent_lines(data.trials), strict=True):
            self.state[role] = values.groupby([types, parent.rename("line")]).mean()

    def predict(self, records: pd.DataFrame, environments: Environments) -> pd.DataFrame:
        genotypes, rows = distinct_genotypes(records)
        types = genotypes["type"]
        mean = _or_else(self.state["type"].reindex(types), self.state["overall"])
        female, male = (
            _or_else(self.state[role].reindex(pd.MultiIndex.from_arrays([types, parent])), mean)
            for role, parent in zip(ROLES, parent_lines(genotypes), strict=True)
        )
        return pd.DataFrame((female + male)[rows] / 2, columns=self.traits)


def _or_else(means: pd.DataFrame, fallback: NDArray[np.float64]) -> NDArray[np.float64]:
    return np.where(means.isna(), fallback, means)
