"""Traditional phenotypic selection: a cross is worth the mean of its parents' progeny.

Reference: Ni et al. (2025), Front. Plant Sci., doi:10.3389/fpls.2025.1617753, section 2.3.1.
"""

import numpy as np
import pandas as pd

from phenoray.data.dataset import Dataset, Environments, distinct_genotypes, parent_lines
from phenoray.models.executor import Executor
from phenoray.models.interface import Model, ModelSettings

ROLES = ("female", "male")


class ProgenyMean(Model[ModelSettings]):
    def fit(self, data: Dataset, executor: Executor) -> None:
        values = data.trials[self.traits]
        self.state = {"mean": values.mean().to_numpy()}
        for role, parent in zip(ROLES, parent_lines(data.trials), strict=True):
            self.state[role] = values.groupby(parent.rename("line")).mean()

    def predict(self, records: pd.DataFrame, environments: Environments) -> pd.DataFrame:
        genotypes, rows = distinct_genotypes(records)
        scores = np.stack(
            [
                self.state[role].reindex(parent).to_numpy()
                for role, parent in zip(ROLES, parent_lines(genotypes), strict=True)
            ]
        )
        scores = np.where(np.isnan(scores), self.state["mean"], scores)
        return pd.DataFrame(scores.mean(axis=0)[rows], columns=self.traits)
