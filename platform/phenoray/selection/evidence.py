"""How much field work stands behind each choice."""

import pandas as pd

from phenoray.data.dataset import Dataset, cross_names, parent_lines
from phenoray.selection.eligibility import ROLES


def evidence(chosen: pd.DataFrame, data: Dataset) -> pd.DataFrame:
    """Per row of `chosen`: `tested`, and each parent's (or the line's) records and sites.

    A cross is tested if it was ever in a trial, either way round. A parent's records are those
    with it in either role, or grown by itself.
    """
    trials = data.trials
    if "female" in chosen:
        names = [cross_names(chosen[one], chosen[other]) for one, other in (ROLES, ROLES[::-1])]
        prefixes = {role: f"{role}_" for role in ROLES}
    else:
        names, prefixes = [chosen["genotype"]], {"genotype": ""}
    tested = pd.concat([name.isin(trials["genotype"]) for name in names], axis=1).any(axis=1)

    lines = _lines_by_record(trials)
    sites = trials["environment"].map(data.environments.table["site"]).loc[lines.index]
    behind = sites.groupby(lines.to_numpy()).agg(records="size", sites="nunique")
    counts = [
        behind.reindex(chosen[role], fill_value=0).set_axis(chosen.index).add_prefix(prefix)
        for role, prefix in prefixes.items()
    ]
    return pd.concat([tested.rename("tested"), *counts], axis=1)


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
