"""From a table of scored crosses to the plan: the best set of them within the breeder's limits.

Reference: Ni et al. (2025), Front. Plant Sci., doi:10.3389/fpls.2025.1617753, equations 21-23,
here with limits on the use of parents.
"""

import math
from bisect import bisect_left
from dataclasses import dataclass

import numpy as np
import pandas as pd
from pydantic import BaseModel, ConfigDict, PositiveInt

from phenoray.data.dataset import NO_NAME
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

DEFAULT_SHARE_PER_PARENT = 0.25
ASSORTING_WEIGHT = 1e-4  # on squared scores: enough for the solver to notice, and little more


class Limits(BaseModel):
    """What a plan must keep to."""

    model_config = ConfigDict(extra="forbid", frozen=True, use_attribute_docstrings=True)

    n: PositiveInt
    """How many crosses (or lines) the plan holds. Several types share them equally."""
    max_per_parent: PositiveInt | None = None
    """The most crosses for any line, in both roles together. Default: a quarter of the plan."""
    max_per_female: PositiveInt | None = None
    """The most crosses per female, in place of that default."""
    max_per_male: PositiveInt | None = None
    """The most crosses per male, in place of that default."""
    allow_selfs: bool = False
    """Allow A x A."""
    allow_reciprocals: bool = False
    """Allow both A x B and B x A."""
    allow_within_group: bool = False
    """Allow crosses within a heterotic group."""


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
    row per line, with `genotype` and `score`. A `type` column is optional; other columns are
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
    unscored = {"without a score": ~np.isfinite(candidates["score"].to_numpy())}
    eligible, census = _leave_out(candidates, {**(exclusions or {}), **by_pedigree, **unscored})
    choices.insert(0, f"Of {len(candidates):,} {noun}, {census}.")

    # A x B and B x A are one choice, unless both may be made.
    once = crosses and not limits.allow_reciprocals
    units = _pairs(eligible) if once else np.arange(len(eligible))
    if (available := len(np.unique(units))) < limits.n:
        counted = f" ({available:,} without reciprocals)" if available < len(eligible) else ""
        raise InputError(
            f"Cannot choose {limits.n:,} {noun}: of {len(candidates):,}, {census}{counted}. "
            "Ask for fewer, or widen the limits."
        )
    shares = _shares(pd.Series(units).groupby(eligible["type"], sort=False).nunique(), limits.n)
    size = f"{limits.n:,} {noun}"
    if len(shares) > 1:
        size += f" ({', '.join(f'{count} {name}' for name, count in sorted(shares.items()))})"
        choices.append(f"The plan has {size}. Each type is scored and ranked on its own.")
    rules = [Limit.exactly(size, memberships(eligible["type"]), shares.to_numpy(dtype=np.float64))]
    scores = _standardised(eligible)
    if once:
        rules.append(Limit.at_most("not both A x B and B x A", memberships(units), 1))
    if crosses:
        chosen, applied = _cap_parents(eligible, scores, rules, limits)
        choices.append(f"Limits: {'; '.join(applied)}.")
    else:
        _refuse_caps_on_lines(limits)
        chosen = _solve(scores, rules)
    return Plan(_ranked(eligible.iloc[chosen]), eligible, choices)


def _leave_out(candidates: pd.DataFrame, exclusions: Exclusions) -> tuple[pd.DataFrame, str]:
    """The remaining candidates, and the counts in words. Each goes under its first reason."""
    keep = np.ones(len(candidates), dtype=bool)
    counts = []
    for reason, excluded in exclusions.items():
        if count := (keep & excluded).sum():
            counts.append(f"{count:,} {reason}")
        keep &= ~excluded
    census = f"{keep.sum():,} are eligible; left out: {', '.join(counts)}"
    return candidates[keep].reset_index(drop=True), census if counts else "all are eligible"


def _pairs(crosses: pd.DataFrame) -> Positions:
    """A number per pair of parents, whichever is the female."""
    codes, lines = pd.factorize(pd.concat([crosses[role] for role in ROLES]))
    female, male = codes.reshape(2, -1)
    pairs: Positions = np.minimum(female, male) * len(lines) + np.maximum(female, male)
    return pairs


def _shares(available: pd.Series, n: int) -> pd.Series:
    """Equal shares by type. What is odd, or more than a type can fill, goes to the largest."""
    shares: dict[str, int] = {}
    for name, count in sorted(available.items(), key=lambda item: item[::-1]):
        shares[name] = min(count, n // (len(available) - len(shares)))
        n -= shares[name]
    return pd.Series(shares).reindex(available.index)


def _standardised(eligible: pd.DataFrame) -> Floats:
    """Scores in standard deviations of their type, so forage tonnes cannot outbid grain tonnes."""
    by_type = eligible.groupby("type")["score"]
    spread = by_type.transform("std", ddof=0)
    scores: Floats = (
        (eligible["score"] - by_type.transform("mean")) / spread.where(spread > 0, 1.0)
    ).to_numpy(dtype=np.float64)
    return scores


def _cap_parents(
    eligible: pd.DataFrame, scores: Floats, rules: list[Limit], limits: Limits
) -> tuple[Positions, list[str]]:
    """The best crosses under the user's caps and the default one, and those limits in words."""
    asked = {
        ("female",): limits.max_per_female,
        ("male",): limits.max_per_male,
        ROLES: limits.max_per_parent,
    }

    def cap(roles: tuple[str, ...], most: int) -> Limit:
        name = f"at most {most} per {'parent' if roles == ROLES else roles[0]}"
        return Limit.at_most(name, memberships(*(eligible[role] for role in roles)), most)

    rules = rules + [cap(roles, most) for roles, most in asked.items() if most]
    applied = [rule.name for rule in rules[1:]] + ([] if limits.allow_selfs else ["no selfs"])
    uncapped = tuple(role for role in ROLES if not (asked[role,] or asked[ROLES]))
    if not uncapped:
        return _solve(scores, rules), applied

    quarter = math.ceil(limits.n * DEFAULT_SHARE_PER_PARENT)
    most, why = quarter, "a quarter of the plan"
    if (chosen := _best(scores, [*rules, cap(uncapped, most)])) is None:
        if not feasible(rules):
            raise _impossible(rules)
        why = f"eased from {quarter}, a quarter of the plan, as there are too few parents"
        most = bisect_left(
            range(limits.n), True, quarter + 1, key=lambda m: feasible([*rules, cap(uncapped, m)])
        )
        chosen = _solve(scores, [*rules, cap(uncapped, most)])
    return chosen, [f"{cap(uncapped, most).name} ({why})", *applied]


def _refuse_caps_on_lines(limits: Limits) -> None:
    if limits.max_per_parent or limits.max_per_female or limits.max_per_male:
        raise InputError("These trials hold lines, not crosses: leave out the caps per parent.")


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
        raise _impossible(rules)
    return chosen


def _impossible(rules: list[Limit]) -> InputError:
    names = "; ".join(rule.name for rule in clashing(rules))
    return InputError(
        f"No plan meets these limits together: {names}. Ask for fewer, or ease a limit."
    )


def _ranked(chosen: pd.DataFrame) -> pd.DataFrame:
    names = [name for name in ("type", *ROLES, "genotype") if name in chosen]
    table = chosen.astype(dict.fromkeys(names, str)).sort_values(
        ["type", "score", *names[1:]], ascending=[True, False] + [True] * len(names[1:])
    )
    table.insert(0, "rank", table.groupby("type").cumcount() + 1)
    return table.reset_index(drop=True)
