"""Which crosses can be made at all, by their pedigree and the `parents` file."""

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from phenoray.data.dataset import NO_NAME, positions_in

ROLES: tuple[str, ...] = ("female", "male")

# The candidates to leave out, by a reason that reads on from a count: "12 with an unknown parent".
Exclusions = dict[str, NDArray[np.bool_]]


def pedigree_exclusions(
    candidates: pd.DataFrame,
    parents: pd.DataFrame | None,
    *,
    allow_selfs: bool,
    allow_within_group: bool,
) -> tuple[Exclusions, list[str]]:
    """What to leave out, and sentences on what could not be checked.

    A line that `parents` does not list is available, in either role, and in no group.
    """

    def declared(role: str, column: str, default: object) -> NDArray[np.object_]:
        assert parents is not None
        values = np.append(parents[column].fillna(default).to_numpy(dtype=object), [default])
        return values[positions_in(parents.index, candidates[role])]

    def unavailable(role: str) -> NDArray[np.bool_]:
        return ~declared(role, "available", True).astype(bool)

    if "female" not in candidates:
        return ({} if parents is None else {"that are not available": unavailable("genotype")}), []

    exclusions = {}
    selfs = (candidates["female"].astype(str) == candidates["male"].astype(str)).to_numpy()
    if not allow_selfs:
        exclusions["that are selfs"] = selfs
    if parents is None:
        return exclusions, ["There is no `parents` file, so heterotic groups were not checked."]

    exclusions["with a parent that is not available"] = unavailable("female") | unavailable("male")
    exclusions["with a parent in a role that it cannot take"] = (
        declared("female", "role", "both") == "male"
    ) | (declared("male", "role", "both") == "female")
    if allow_within_group:
        return exclusions, ["Crosses within a heterotic group are allowed."]

    female, male = (declared(role, "group", NO_NAME) for role in ROLES)
    exclusions["within a heterotic group"] = (female == male) & (female != NO_NAME) & ~selfs
    ungrouped = {*candidates["female"][female == NO_NAME], *candidates["male"][male == NO_NAME]}
    if not ungrouped:
        return exclusions, ["Crosses are only between heterotic groups."]
    return exclusions, [
        f"Heterotic groups were not checked for the lines that have none in `parents`: "
        f"{len(ungrouped):,}, such as {min(ungrouped)}."
    ]
