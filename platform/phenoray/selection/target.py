"""The environments that a plan is for."""

from dataclasses import replace

import pandas as pd

from phenoray.data.dataset import Environments
from phenoray.data.table import some
from phenoray.errors import InputError
from phenoray.selection.names import unknown_name


def cluster_members(clusters: pd.DataFrame, wanted: list[str]) -> list[str]:
    """`clusters` has `environment` and `cluster`, as text."""
    if clusters["environment"].duplicated().any():
        raise InputError("These clusters are of several types. Run `bicluster` with one `--type`.")
    known = sorted(clusters["cluster"].unique())
    if unknown := set(wanted) - set(known):
        raise InputError(f"There is no cluster '{min(unknown)}'. Choose from {some(known, 12)}.")
    return list(clusters.loc[clusters["cluster"].isin(wanted), "environment"])


def narrowed(environments: Environments, names: list[str]) -> Environments:
    """Those with one of these names, or else at a site of that name; without names, all."""
    if not names:
        return environments
    table = environments.table
    known = {*table.index, *table["site"]}
    if unknown := [name for name in names if name not in known]:
        hint = f"The sites are {some(table['site'].unique(), 12)}."
        raise unknown_name(unknown[0], known, "environment or site", hint)
    sites = set(names) - set(table.index)
    return replace(environments, table=table[table.index.isin(names) | table["site"].isin(sites)])
