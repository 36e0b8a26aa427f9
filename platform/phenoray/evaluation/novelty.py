"""What is new about a record, given the records that a model has learnt from."""

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from phenoray.data.dataset import distinct_genotypes, parent_lines, positions_in


class Experience:
    """Counts of the training records behind each genotype, parent and environment."""

    def __init__(self, trained: pd.DataFrame) -> None:
        female, male = parent_lines(trained)
        self._genotypes = trained["genotype"].value_counts()
        self._lines = pd.concat([female, male[male != female]]).value_counts()
        self._environments = trained["environment"].value_counts()

    def behind(
        self, records: pd.DataFrame, distinct: tuple[pd.DataFrame, NDArray[np.intp]] | None = None
    ) -> pd.DataFrame:
        """`genotype_records`, `female_records`, `male_records` and `environment_records`."""
        genotypes, rows = distinct or distinct_genotypes(records)
        female, male = parent_lines(genotypes)
        return pd.DataFrame(
            {
                "genotype_records": _look_up(self._genotypes, genotypes["genotype"])[rows],
                "female_records": _look_up(self._lines, female)[rows],
                "male_records": _look_up(self._lines, male)[rows],
                "environment_records": _look_up(self._environments, records["environment"]),
            }
        )


def _look_up(counts: pd.Series, names: pd.Series) -> NDArray[np.float32]:
    return np.append(counts.to_numpy(), 0).astype(np.float32)[positions_in(counts.index, names)]
