"""From a table of scored crosses to the plan: the best set of them within the breeder's limits.

Reference: Ni et al. (2025), Front. Plant Sci., doi:10.3389/fpls.2025.1617753, equations 21-23,
here with limits on the use of parents.
"""

import math
from bisect import bisect_left
from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from phenoray.data.dataset import CROSS_SIGN, NO_NAME
from phenoray.errors import InputError
from phenoray.selection.eligibility import ROLES, Exclusions, pedigree_exclusions
from phenoray.selection.ilp import (
    Floats,
    Limit,
    Positions,
    clashing,
    feasible,
    maximise,
    memberships,
)
from phenoray.selection.limits import Limits
from phenoray.selection.names import split_cross, unknown_name
from phenoray.selection.parent_limits import ParentLimits, impossible

ASSORTING_WEIGHT = 1e-4  # on squared scores: enough for the solver to notice, and little more


@dataclass(frozen=True)
class Plan:
    table: pd.DataFrame  # the chosen candidates, with their `rank` within type
    eligible: pd.DataFrame  # all that could have been chosen
    choices: list[str]  # what was assumed and applied, in sentences


def choose_plan(
    candidates: pd.DataFrame,
    limits: Limits,
    parents: pd.DataFrame | None = None,
    exclusions: Exclusions | None = None,
) -> Plan:
    """The plan with the highest total `score`.

    `candidates` has a row per cross, with `female`, `male` and `score` (higher is better), or a
    row per line, with `genotype` and `score`. `type` and `tested` are optional; other columns are
    carried along. `parents` is as in a `Dataset`, and `exclusions` marks more rows to leave out.
    """
    if "type" not in candidates:
        candidates = candidates.assign(type=NO_NAME)
    crosses = "female" in candidates
    noun = "crosses" if crosses else "lines"
    by_pedigree, choices = pedigree_exclusions(
        candidates,
        parents,
        allow_selfs=limits.allow_selfs,
        allow_within_group=limits.allow_within_group,
    )
    exclusions = {**(exclusions or {}), **by_pedigree, **_own_exclusions(candidates, limits)}
    keep, census = _census(exclusions)
    eligible = candidates[keep]
    choices.insert(0, f"Of {len(candidates):,} {noun}, {census}.")

    # A x B and B x A are one choice, unless both may be made.
    once = crosses and not limits.allow_reciprocals
    units = _pairs(candidates) if once else np.arange(len(candidates))
    if (available := len(np.unique(units[keep]))) < limits.n:
        counted = f" ({available:,} without reciprocals)" if available < len(eligible) else ""
        raise InputError(
            f"Cannot choose {limits.n:,} {noun}: of {len(candidates):,}, {census}{counted}. "
            "Ask for fewer, or widen the limits."
        )
    required = _marks(candidates, limits.require, either_way=False)
    by_type = pd.Series(units).where(keep).groupby(candidates["type"].to_numpy(), sort=False)
    named = [row.argmax() for row in required.values() if row.sum() == 1]
    needed = candidates["type"].iloc[named].value_counts()
    shares = _shares(by_type.nunique(), limits.n, limits.quota, needed)
    size = f"{limits.n:,} {noun}"
    if len(shares) > 1:
        size += f" ({', '.join(f'{count} {name}' for name, count in sorted(shares.items()))})"
        choices.append(f"The plan has {size}. Each type is scored and ranked on its own.")

    # What is left out is a limit like any other, so that a clash can name it.
    fixed = [
        Limit.exactly(size, memberships(candidates["type"]), shares.to_numpy(dtype=np.float64)),
        *(
            Limit.of_marked(f"no {noun} {why}", out, most=0)
            for why, out in exclusions.items()
            if out.any()
        ),
    ]
    rules = [Limit.of_marked(f"{name} is required", row, 1) for name, row in required.items()]
    if limits.max_tested:
        name = f"at most {limits.max_tested} already tested"
        rules.append(Limit.of_marked(name, candidates["tested"], most=limits.max_tested))
    if once:
        rules.append(Limit.at_most("not both A x B and B x A", memberships(units), 1))
    scores = _standardised(candidates["score"].where(keep), candidates["type"])
    if crosses:
        by_parent = ParentLimits(candidates, limits)
        rules += by_parent.asked()
        chosen, applied = _with_default_cap(scores, fixed + rules, by_parent, limits.n)
    else:
        _refuse_limits_on_parents(limits)
        chosen, applied = _solve(scores, fixed + rules), []
    if applied := applied + [rule.name for rule in rules]:
        choices.append(f"Limits: {'; '.join(applied)}.")
    return Plan(_ranked(candidates.iloc[chosen]), eligible.reset_index(drop=True), choices)


def _own_exclusions(candidates: pd.DataFrame, limits: Limits) -> Exclusions:
    exclusions = {"without a score": ~np.isfinite(candidates["score"].to_numpy())}
    if forbidden := _marks(candidates, limits.forbid, either_way=not limits.allow_reciprocals):
        exclusions["that are forbidden"] = np.any(list(forbidden.values()), axis=0)
    if limits.max_tested == 0:
        exclusions["that were already tested"] = candidates["tested"].to_numpy(dtype=bool)
    return exclusions


def _marks(
    candidates: pd.DataFrame, texts: list[str], *, either_way: bool
) -> dict[str, NDArray[np.bool_]]:
    """The candidates that each text names: a cross, or all those of a line."""
    if not texts:
        return {}
    columns = candidates.filter([*ROLES] if "female" in candidates else ["genotype"])
    codes, lines = pd.factorize(pd.concat([column for _, column in columns.items()]))
    codes, marks = codes.reshape(columns.shape[1], -1), {}
    for text in map(str.strip, texts):
        if text in lines:
            marks[text] = (codes == lines.get_loc(text)).any(axis=0)
            continue
        if "female" not in candidates:
            raise unknown_name(text, lines, "line")
        parents = split_cross(text, lines)
        pair = np.array([[lines.get_loc(line)] for line in parents])
        row, reverse = (codes == pair).all(axis=0), (codes == pair[::-1]).all(axis=0)
        marks[CROSS_SIGN.join(parents)] = row | (reverse & either_way)
    return marks


def _census(exclusions: Exclusions) -> tuple[NDArray[np.bool_], str]:
    """The candidates that remain, and the counts in words. Each goes under its first reason."""
    keep = np.ones_like(next(iter(exclusions.values())))
    counts = []
    for reason, excluded in exclusions.items():
        if count := (keep & excluded).sum():
            counts.append(f"{count:,} {reason}")
        keep &= ~excluded
    census = f"{keep.sum():,} are eligible; left out: {', '.join(counts)}"
    return keep, census if counts else "all are eligible"


def _pairs(crosses: pd.DataFrame) -> Positions:
    """A number per pair of parents, whichever is the female."""
    codes, lines = pd.factorize(pd.concat([crosses[role] for role in ROLES]))
    female, male = codes.reshape(2, -1)
    pairs: Positions = np.minimum(female, male) * len(lines) + np.maximum(female, male)
    return pairs


def _shares(available: pd.Series, n: int, quotas: dict[str, int], required: pd.Series) -> pd.Series:
    """The quotas, and equal shares of the rest, as near as each type's candidates allow.

    What is odd goes to the types with the most candidates.
    """
    shares = required.reindex(available.index, fill_value=0)
    for name, count in quotas.items():
        if count > available.get(name, 0):
            raise impossible([f"a quota of {count} {name}", f"{available.get(name, 0)} eligible"])
        if name in shares:
            shares[name] = count
    counts = {name: int(count) for name, count in shares.items()}
    room = {name: count for name, count in available.items() if name not in quotas}
    for _ in range(n - sum(counts.values())):
        if open_types := [name for name in room if counts[name] < room[name]]:
            counts[max(open_types, key=lambda name: (-counts[name], room[name], name))] += 1
    if sum(counts.values()) != n:
        asked = [f"a quota of {count} {name}" for name, count in quotas.items()]
        raise impossible(
            [f"{n} in all", *asked, *[f"{required.sum()} required"] * bool(required.any())]
        )
    return pd.Series(counts)


def _standardised(scores: pd.Series, types: pd.Series) -> Floats:
    """Scores in standard deviations of their type, so forage tonnes cannot outbid grain tonnes."""
    by_type = scores.groupby(types)
    spread = by_type.transform("std", ddof=0)
    standard = (scores - by_type.transform("mean")) / spread.where(spread > 0, 1.0)
    values: Floats = standard.fillna(0.0).to_numpy(dtype=np.float64)
    return values


def _with_default_cap(
    scores: Floats, rules: list[Limit], parents: ParentLimits, n: int
) -> tuple[Positions, list[str]]:
    """The best crosses under the default cap on the roles that have none, and that cap in words."""
    if not parents.uncapped:
        return _solve(scores, rules), []

    def capped(most: int) -> list[Limit]:
        return [*rules, parents.cap(parents.uncapped, most)]

    most = parents.lowest_default
    if (chosen := _best(scores, capped(most))) is None:
        if not feasible(rules):
            raise _clash(rules)
        most = bisect_left(range(n), True, most + 1, key=lambda most: feasible(capped(most)))
        chosen = _solve(scores, capped(most))
    why = "a quarter of the plan"
    if most > parents.quarter:
        why = f"eased from {parents.quarter}, {why}, which allows no plan"
    return chosen, [f"{capped(most)[-1].name} ({why})"]


def _refuse_limits_on_parents(limits: Limits) -> None:
    per_parent = [name for name in Limits.model_fields if "_per_" in name]
    if any(getattr(limits, name) for name in [*per_parent, "use", "min_parents"]):
        raise InputError("These trials hold lines, not crosses: leave out the limits on parents.")


def _best(scores: Floats, rules: list[Limit]) -> Positions | None:
    """Of plans with the highest total, one that crosses the best with the best.

    Under additive scores, every pairing of the same parents has the same total.
    """
    chosen = maximise(scores, rules)
    if chosen is None:
        return None
    assorted = maximise(scores + ASSORTING_WEIGHT * (scores - scores.min()) ** 2, rules)
    assert assorted is not None
    tied = math.isclose(scores[assorted].sum(), scores[chosen].sum(), abs_tol=1e-9)
    return assorted if tied else chosen


def _solve(scores: Floats, rules: list[Limit]) -> Positions:
    chosen = _best(scores, rules)
    if chosen is None:
        raise _clash(rules)
    return chosen


def _clash(rules: list[Limit]) -> InputError:
    return impossible([rule.name for rule in clashing(rules)])


def _ranked(chosen: pd.DataFrame) -> pd.DataFrame:
    names = [name for name in ("type", *ROLES, "genotype") if name in chosen]
    table = chosen.astype(dict.fromkeys(names, str)).sort_values(
        ["type", "score", *names[1:]], ascending=[True, False] + [True] * len(names[1:])
    )
    table.insert(0, "rank", table.groupby("type").cumcount() + 1)
    return table.reset_index(drop=True)
