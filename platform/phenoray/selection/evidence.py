"""What the trials and the markers say about each choice."""

import numpy as np
import pandas as pd

from phenoray.data.dataset import Dataset, Markers, cross_names, parent_lines, positions_in
from phenoray.selection.eligibility import ROLES

MOST_MARKERS = 20_000  # evenly spaced; more would not change a share in its second decimal


def evidence(chosen: pd.DataFrame, data: Dataset) -> pd.DataFrame:
    """Per row of `chosen`: `tested`, and each parent's (or the line's) records and sites.

    A parent's records are those with it in either role, or grown by itself.
    """
    trials = data.trials
    prefixes = {role: f"{role}_" for role in ROLES} if "female" in chosen else {"genotype": ""}
    lines = _lines_by_record(trials)
    sites = trials["environment"].map(data.environments.table["site"]).loc[lines.index]
    behind = sites.groupby(lines.to_numpy()).agg(records="size", sites="nunique")
    counts = [
        behind.reindex(chosen[role], fill_value=0).set_axis(chosen.index).add_prefix(prefix)
        for role, prefix in prefixes.items()
    ]
    return pd.concat([tested(chosen, data), *counts], axis=1)


def tested(candidates: pd.DataFrame, data: Dataset) -> pd.Series:
    """Whether each was ever in a trial, either way round."""
    if "female" in candidates:
        names = [cross_names(candidates[a], candidates[b]) for a, b in (ROLES, ROLES[::-1])]
    else:
        names = [candidates["genotype"]]
    grown = data.trials["genotype"].unique()
    return pd.concat([name.isin(grown) for name in names], axis=1).any(axis=1).rename("tested")


def relatedness(crosses: pd.DataFrame, markers: Markers) -> pd.Series:
    """The share of markers at which the two parents have the same call; NaN without markers."""
    from phenoray.genetics.structure import identity_by_state

    dosage = markers.dosage[:, :: -(-len(markers.names) // MOST_MARKERS)]
    rows = np.stack([positions_in(markers.lines, crosses[role]) for role in ROLES])
    (females, female), (males, male) = (np.unique(row, return_inverse=True) for row in rows)
    calls = [np.where(dosage[at] < 0, np.float32("nan"), dosage[at]) for at in (females, males)]
    shares = identity_by_state(*calls)[female, male].astype(float).round(6)
    return pd.Series(shares, crosses.index).where(rows.min(axis=0) >= 0)


def unmeasured(chosen: pd.DataFrame, data: Dataset) -> int:
    """How many of `chosen` rest on a line without one harvest record of the row's `trait`."""
    roles = list(ROLES) if "female" in chosen else ["genotype"]
    count = 0
    for trait, rows in chosen.groupby("trait"):
        measured = data.trials.reindex(columns=[trait])[trait].notna()
        lines = _lines_by_record(data.trials[measured]).unique()
        count += (~rows[roles].isin(lines).all(axis=1)).sum()
    return int(count)


def _lines_by_record(trials: pd.DataFrame) -> pd.Series:
    female, male = parent_lines(trials)
    return pd.concat([female, male[male != female]])
