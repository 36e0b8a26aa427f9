"""A 0-1 programme with very many candidates and few chosen, solved exactly with PuLP and HiGHS.

The solver sees a working set of candidates. The shadow prices of its linear relaxation give each
other candidate a reduced cost, and those that could help join the set (column generation). The
prices also bound the cost of every solution from below, by Lagrangian duality, and a solution that
uses a candidate costs at least that bound plus the candidate's reduced cost. So an answer is only
returned once no candidate outside the set could be part of a better one.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
import pulp
from numpy.typing import ArrayLike, NDArray
from scipy import sparse

from phenoray.errors import InputError

Floats = NDArray[np.float64]
Positions = NDArray[np.intp]

TOLERANCE = 1e-6  # on costs that span `COST_RANGE`
COST_RANGE = 100.0
BATCH = 200  # the least number of candidates that may join in a round
MOST_SECONDS = 30  # for one search among whole numbers


@dataclass(frozen=True)
class Limit:
    """`uses @ chosen + helpers @ switches <= most`, row by row, under a name for the user.

    The switches are 0-1 variables of this limit alone, such as whether each parent is used.
    """

    name: str
    uses: sparse.csr_array  # (rows, candidates)
    most: Floats
    helpers: sparse.csr_array | None = None  # (rows, switches)

    @classmethod
    def at_most(cls, name: str, uses: sparse.csr_array, most: ArrayLike) -> "Limit":
        return cls(name, uses, np.full(uses.shape[0], most, dtype=np.float64))

    @classmethod
    def between(cls, name: str, uses: sparse.csr_array, least: Floats, most: Floats) -> "Limit":
        return cls(name, sparse.vstack([uses, -uses], format="csr"), np.r_[most, -least])

    @classmethod
    def exactly(cls, name: str, uses: sparse.csr_array, count: Floats) -> "Limit":
        return cls.between(name, uses, count, count)

    @classmethod
    def of_marked(
        cls, name: str, marked: ArrayLike, least: float = 0.0, most: float = np.inf
    ) -> "Limit":
        """On how many are chosen of the candidates that are marked."""
        row = sparse.csr_array(np.asarray(marked, dtype=np.float64)[None])
        return cls.between(name, row, np.array([least]), np.array([most]))


def memberships(*labels: pd.Series | Positions) -> sparse.csr_array:
    """(distinct labels, candidates): 1 where a candidate has the label in any of the columns.

    Rows come in order of first appearance.
    """
    codes, distinct = pd.factorize(pd.concat([pd.Series(column) for column in labels]))
    count = len(labels[0])
    candidates = np.tile(np.arange(count), len(labels))
    member = sparse.csr_array((np.ones(len(codes)), (codes, candidates)), (len(distinct), count))
    return member.minimum(1.0)


def maximise(scores: Floats, limits: Sequence[Limit]) -> Positions | None:
    """The candidates with the highest total score within the limits; None if those clash."""
    helpers = sparse.block_diag(
        [
            sparse.csr_array((len(limit.most), 0)) if limit.helpers is None else limit.helpers
            for limit in limits
        ]
    )
    uses = sparse.hstack([sparse.vstack([limit.uses for limit in limits]), helpers], format="csr")
    most = np.concatenate([limit.most for limit in limits])
    bans = (most == 0) & (uses.minimum(0.0).sum(axis=1) == 0)
    columns = np.flatnonzero(uses[bans].sum(axis=0) == 0)
    switches = columns >= len(scores)
    if switches.all():
        return None if (most < 0).any() else columns[:0]
    gains = np.pad(scores, (0, helpers.shape[1]))[columns]
    costs = -gains * (COST_RANGE / (np.abs(gains).max() or 1.0))
    chosen = _minimise(_Programme(uses[:, columns], most, costs, switches), costs)
    return None if chosen is None else columns[chosen[~switches[chosen]]]


def _minimise(programme: "_Programme", costs: Floats) -> Positions | None:
    least_shortfall, _, _ = programme.relax(np.zeros_like(costs), allow_shortfall=True)
    if least_shortfall > TOLERANCE:
        return None
    bound, reduced, shares = programme.relax(costs, allow_shortfall=False)
    if np.allclose(shares, shares.round(), rtol=0.0, atol=TOLERANCE):
        return np.flatnonzero(shares > 0.5)

    while True:
        chosen = programme.solve_whole(costs)
        gap = np.inf if chosen is None else costs[chosen].sum() - bound
        promising = np.flatnonzero(~programme.working & (reduced < gap - TOLERANCE))
        if not len(promising):
            return chosen
        cheapest = promising[np.argsort(reduced[promising], kind="stable")]
        programme.working[cheapest[: programme.working.sum()]] = True


def feasible(limits: Sequence[Limit]) -> bool:
    return maximise(np.zeros(limits[0].uses.shape[1]), limits) is not None


def clashing(limits: Sequence[Limit]) -> list[Limit]:
    """Of limits that cannot all be met, some that still cannot, with none of them to spare."""
    needed = list(limits)
    for limit in limits:
        others = [other for other in needed if other is not limit]
        if others and not feasible(others):
            needed = others
    return needed


class _Programme:
    def __init__(
        self, uses: sparse.csr_array, most: Floats, costs: Floats, switches: NDArray[np.bool_]
    ) -> None:
        self._uses, self._most = _rows_that_can_bind(uses, most)
        # Ties are broken in a fixed shuffle, since neighbours in a grid share a parent.
        self._shuffled = np.random.default_rng(0).permutation(len(costs))
        self._batch = max(BATCH, int(-most.min()))
        self.working = switches.copy()
        self._admit(self._shuffled, costs)

    def relax(self, costs: Floats, *, allow_shortfall: bool) -> tuple[float, Floats, Floats]:
        """The linear relaxation over all candidates: its cost, their reduced costs and shares.

        With `allow_shortfall`, a row that demands candidates may fall short, at a cost of 1 each.
        """
        while True:
            solved = self._solve(costs, whole=False, allow_shortfall=allow_shortfall)
            assert solved is not None  # shortfalls have made the working set feasible
            shares, prices = solved
            reduced = costs - prices @ self._uses
            helpful = self._shuffled[(~self.working & (reduced < -TOLERANCE))[self._shuffled]]
            met = allow_shortfall and (self._uses @ shares <= self._most + TOLERANCE).all()
            if met or not len(helpful):
                return prices @ self._most + reduced.clip(max=0.0).sum(), reduced, shares
            self._admit(helpful, reduced)

    def solve_whole(self, costs: Floats) -> Positions | None:
        solved = self._solve(costs, whole=True, allow_shortfall=False)
        return None if solved is None else np.flatnonzero(solved[0] > 0.5)

    def _admit(self, candidates: Positions, costs: Floats) -> None:
        """The best of these, and the best in each row: the very best often share one parent."""
        best_first = candidates[np.argsort(costs[candidates], kind="stable")]
        by_row = self._uses[:, best_first]
        by_row.sort_indices()
        leaders = np.unique(by_row.indices[by_row.indptr[:-1][np.diff(by_row.indptr) > 0]])
        self.working[best_first[: self._batch]] = True
        self.working[best_first[leaders[: 2 * self._batch]]] = True

    def _solve(
        self, costs: Floats, *, whole: bool, allow_shortfall: bool
    ) -> tuple[Floats, Floats] | None:
        """Over the working set: each candidate's share and each row's price, or None."""
        members = np.flatnonzero(self.working)
        uses = self._uses[:, members]
        problem = pulp.LpProblem("plan", pulp.LpMinimize)
        take = [problem.add_variable(f"x{member}", 0, 1, pulp.LpInteger) for member in members]
        objective = pulp.LpAffineExpression(zip(take, costs[members].tolist(), strict=True))
        constraints = {}
        for row in np.flatnonzero(_can_bind(uses, self._most)):
            entries = slice(uses.indptr[row], uses.indptr[row + 1])
            terms = zip(uses.indices[entries].tolist(), uses.data[entries].tolist(), strict=True)
            used = pulp.LpAffineExpression((take[column], weight) for column, weight in terms)
            if allow_shortfall and self._most[row] < 0:
                shortfall = problem.add_variable(f"short{row}", 0)
                objective += shortfall
                used -= shortfall
            constraints[row] = used <= self._most[row]
            problem.addConstraint(constraints[row])
        problem.setObjective(objective)

        seconds = MOST_SECONDS if whole else None
        problem.solve(
            pulp.HiGHS(whole, msg=False, gapRel=0.0, gapAbs=TOLERANCE, threads=1, timeLimit=seconds)
        )
        if problem.status == pulp.LpStatusInfeasible:
            return None
        if whole and problem.sol_status != pulp.LpSolutionOptimal:
            raise InputError(
                f"No plan could be proved the best within {MOST_SECONDS} seconds: the limits leave "
                "very little room. Ease the least numbers of crosses per parent."
            )
        if problem.sol_status != pulp.LpSolutionOptimal:
            raise RuntimeError(f"HiGHS stopped short: {pulp.LpSolution[problem.sol_status]}.")
        shares, prices = np.zeros(len(costs)), np.zeros(len(self._most))
        shares[members] = [variable.value() for variable in take]
        if not whole:
            prices[list(constraints)] = [constraint.pi for constraint in constraints.values()]
        return shares, prices


def _can_bind(uses: sparse.csr_array, most: Floats) -> NDArray[np.bool_]:
    binding: NDArray[np.bool_] = uses.maximum(0.0).sum(axis=1) > most
    return binding


def _rows_that_can_bind(uses: sparse.csr_array, most: Floats) -> tuple[sparse.csr_array, Floats]:
    rows = _can_bind(uses, most)
    return uses[rows], most[rows]
