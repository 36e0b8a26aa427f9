"""Limits on how often parents are used, as rows of the integer programme."""

import math
from collections.abc import Iterator

import numpy as np
import pandas as pd
from scipy import sparse

from phenoray.errors import InputError
from phenoray.selection.eligibility import ROLES
from phenoray.selection.ilp import Limit, memberships
from phenoray.selection.limits import Limits
from phenoray.selection.names import unknown_name

DEFAULT_SHARE_PER_PARENT = 0.25

Roles = tuple[str, ...]


class ParentLimits:
    def __init__(self, crosses: pd.DataFrame, limits: Limits) -> None:
        self._crosses, self._limits = crosses, limits
        each: list[Roles] = [("female",), ("male",), ROLES]
        self._most = {roles: getattr(limits, f"max_per_{_noun(roles)}") for roles in each}
        self._least = {roles: getattr(limits, f"min_per_{_noun(roles)}") for roles in each}
        # The roles that the user's caps leave to the default one.
        self.uncapped = tuple(
            role for role in ROLES if not (self._most[role,] or self._most[ROLES])
        )
        self.quarter = math.ceil(limits.n * DEFAULT_SHARE_PER_PARENT)
        self.lowest_default = max(self.quarter, *(least or 1 for least in self._least.values()))

    def asked(self) -> Iterator[Limit]:
        yield from (self.cap(roles, most) for roles, most in self._most.items() if most)
        yield from (self._floor(roles, least) for roles, least in self._least.items() if least)
        for line, span in self._limits.use.items():
            marked = (self._crosses[list(ROLES)] == line).any(axis=1)
            if not marked.any():
                raise unknown_name(line, {*self._crosses["female"], *self._crosses["male"]}, "line")
            least, most = np.ceil(max(span.low, 0)), np.floor(span.high)
            yield Limit.of_marked(f"{line} in {span} crosses", marked, least, most)
        if self._limits.min_parents:
            yield self._variety(self._limits.min_parents)

    def cap(self, roles: Roles, most: int) -> Limit:
        return Limit.at_most(f"at most {most} per {_noun(roles)}", self._uses(roles), most)

    def _uses(self, roles: Roles) -> sparse.csr_array:
        """(lines, crosses), without the lines that have limits of their own."""
        columns = [self._crosses[role] for role in roles]
        own = pd.Index(pd.concat(columns).unique()).isin(list(self._limits.use))
        return memberships(*columns)[~own]

    def _floor(self, roles: Roles, least: int) -> Limit:
        """A switch per line: any of its crosses turns it on, and then it needs `least` of them."""
        name = f"at least {least} per {_noun(roles)} that is used"
        if not self._limits.use:
            self._check_arithmetic(roles, least, name)
        uses = self._uses(roles)
        switches = sparse.eye_array(uses.shape[0], format="csr")
        line, cross = uses.nonzero()
        return Limit(
            name,
            sparse.vstack([-uses, sparse.eye_array(uses.shape[1], format="csr")[cross]]),
            np.zeros(uses.shape[0] + len(cross)),
            sparse.vstack([least * switches, -switches[line]]),
        )

    def _check_arithmetic(self, roles: Roles, least: int, name: str) -> None:
        """The solver would search long to find that the numbers alone rule a plan out."""
        n = self._limits.n
        most = min(self._most[roles] or n, self._most[ROLES] or n)
        if n * len(roles) // least < math.ceil(n * len(roles) / most):
            caps = [f"at most {most} per {_noun(roles)}"] * (most < n)
            raise impossible([f"{n} crosses", *caps, name])
        # A female's males each need their own females.
        per_female, per_male = self._floors()
        if (
            per_female * per_male > n
            and not self._crosses["female"].isin(self._crosses["male"].unique()).any()
        ):
            raise impossible(
                [f"{n} crosses", f"at least {per_female} per female and {per_male} per male"]
            )

    def _floors(self) -> list[int]:
        return [max(self._least[role,] or 1, self._least[ROLES] or 1) for role in ROLES]

    def _variety(self, least: int) -> Limit:
        """A switch per line, which can be on only if the line is used.

        Asking for the line's least number of crosses, not just one, spares the solver a search.
        """
        columns = [self._crosses[role] for role in ROLES]
        by_line = pd.Series(np.repeat(self._floors(), len(self._crosses)))
        floor = by_line.groupby(pd.concat(columns).to_numpy(), sort=False).min()
        floor[floor.index.isin(list(self._limits.use))] = 1
        uses = memberships(*columns)
        lines, crosses = uses.shape
        each = ", each with its least number of crosses" if floor.max() > 1 else ""
        return Limit(
            f"at least {least} different parents{each}",
            sparse.vstack([-uses, sparse.csr_array((1, crosses))]),
            np.append(np.zeros(lines), -least),
            sparse.vstack([sparse.diags_array(floor.to_numpy(float)), -np.ones((1, lines))]),
        )


def impossible(names: list[str]) -> InputError:
    return InputError(f"No plan meets these limits together: {'; '.join(names)}. Ease one of them.")


def _noun(roles: Roles) -> str:
    return "parent" if roles == ROLES else roles[0]
