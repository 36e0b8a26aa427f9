"""The value that a cross is ranked by.

Reference: Ni et al. (2025), Front. Plant Sci., doi:10.3389/fpls.2025.1617753, section 2.3.
"""

from typing import Literal

import numpy as np
import pandas as pd

from phenoray.selection.eligibility import ROLES

Method = Literal["predicted", "bad-year", "parent-mean", "progeny-mean"]


def site_weights(environments: pd.DataFrame) -> pd.Series:
    """A weight per environment, summing to 1, so that each site counts the same."""
    sites = environments["site"]
    return 1.0 / (sites.map(sites.value_counts()).astype(float) * sites.nunique())


def equal_weights(environments: pd.DataFrame) -> pd.Series:
    return pd.Series(1.0 / len(environments), index=environments.index)


def parent_means(
    crosses: pd.DataFrame, progeny: pd.DataFrame, column: str, *, without_progeny: float = np.nan
) -> pd.Series:
    """The average of each cross's two parents, a parent being worth the mean of its progeny.

    `progeny` has a row per hybrid. Only those of the cross's own type count.
    """
    values = []
    for role in ROLES:
        keys = ["type", role]
        means = progeny.groupby(keys)[column].mean()
        values.append(crosses[keys].join(means, on=keys)[column].fillna(without_progeny))
    return (values[0] + values[1]) / 2


def traditional_scores(
    crosses: pd.DataFrame, trials: pd.DataFrame, trait: str, *, without_progeny: float = 0.0
) -> pd.Series:
    """The paper's benchmark: `parent_means` of what was observed, each hybrid counting once."""
    hybrids = trials.groupby(["type", *ROLES], as_index=False)[trait].mean()
    return parent_means(crosses, hybrids, trait, without_progeny=without_progeny)


def index_values(
    traits: pd.DataFrame, weights: dict[str, float], types: pd.Series, *, per_sd: bool
) -> pd.Series:
    """The weighted sum of each candidate's departures from the mean of its type."""
    by_type = traits[list(weights)].groupby(types)
    departures = traits[list(weights)] - by_type.transform("mean")
    if per_sd:
        spread = by_type.transform("std", ddof=0)
        # A trait that varies by rounding error alone must not be blown up to count in full.
        departures /= spread.where(spread > 1e-6 * by_type.transform("mean").abs(), np.inf)
    return departures @ pd.Series(weights)
