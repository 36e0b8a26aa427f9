"""How much field work stands behind each choice."""

import pandas as pd

from phenoray.data.dataset import Dataset, cross_names, parent_lines
from phenoray.selection.eligibility import ROLES


def evidence(chosen: pd.DataFrame, data: Dataset) -> pd.DataFrame:
    """Per row of `chosen`: `tested`, and each parent's (or the line's) records and sites.

    A cross is tested if it was ever in a trial, either way round. Records are those in which the
    row's `trait` was measured, with the parent in either role or grown by itself.
    """
    trials = data.trials
    if "female" in chosen:
        names = [
            cross_names(chosen[first], chosen[second]) for first, second in (ROLES, ROLES[::-1])
        ]
        prefixes = {role: f"{role}_" for role in ROLES}
    else:
        names, prefixes = [chosen["genotype"]], {"genotype": ""}
    table = pd.DataFrame(
        {"tested": pd.concat([name.isin(trials["genotype"]) for name in names], axis=1).any(axis=1)}
    )
    behind = pd.concat({trait: _behind_lines(data, trait) for trait in chosen["trait"].unique()})
    for role, prefix in prefixes.items():
        counts = behind.reindex(pd.MultiIndex.from_frame(chosen[["trait", role]]), fill_value=0)
        table = table.join(counts.set_axis(chosen.index).add_prefix(prefix))
    return table


def _behind_lines(data: Dataset, trait: str) -> pd.DataFrame:
    measured = data.trials[data.trials[trait].notna()]
    sites = measured["environment"].map(data.environments.table["site"])
    female, male = parent_lines(measured)
    lines = pd.concat([female, male[male != female]])
    return sites[lines.index].groupby(lines.to_numpy()).agg(records="size", sites="nunique")
