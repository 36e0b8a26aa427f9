"""Restarts, responses and counts of clusters, as blocks of work for an executor.

The blocks and their seeds follow from the table and the plan alone, so the result does not depend
on how many workers there are or on which finishes first.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import product
from typing import NamedTuple

import numpy as np
import pandas as pd

from phenoray.evaluation.folds import deal
from phenoray.evaluation.metrics import score
from phenoray.models.bicluster.search import (
    DIRECT,
    Counts,
    Partition,
    Restarts,
    refine,
    response_of,
    search,
)
from phenoray.models.executor import Executor
from phenoray.models.tables.cells import Cells, Positions, Values
from phenoray.models.tables.effects import shrunken_effects

FOLDS = 5
FINALIST_SHARE = 1 / 3
MANY_ENVIRONMENTS = 24
# Restarts: as many as visit this many cells, but no fewer and no more than these.
FINAL_RESTARTS, SCREENING_RESTARTS = (6_000_000, 30, 1000), (300_000, 5, 24)
FEWEST_PER_BLOCK, MOST_PER_BLOCK, USUAL_BLOCKS = 15, 125, 8


@dataclass(frozen=True)
class Plan:
    responses: Sequence[str]
    counts: Sequence[Counts]
    restarts: int
    seed: int

    @classmethod
    def of(
        cls,
        cells: Cells,
        responses: Sequence[str],
        counts: Sequence[Counts],
        restarts: int | None,
        seed: int,
    ) -> "Plan":
        """Fills in the counts and the restarts that suit the table, where none are given."""
        restarts = restarts or _affordable(cells, *FINAL_RESTARTS)
        return cls(responses, counts or _usual_counts(cells), restarts, seed)

    @property
    def compares_counts(self) -> bool:
        return len(self.counts) > 1

    def cell_visits(self, cells: Cells) -> int:
        """A measure of the work: each restart visits every cell."""
        screened = FOLDS * len(self.counts) * _affordable(cells, *SCREENING_RESTARTS)
        return len(cells) * len(self.responses) * (self.restarts + screened * self.compares_counts)


@dataclass(frozen=True)
class Sweep:
    response: str  # the one chosen
    restarts: dict[str, Restarts]  # by response, at the chosen counts
    screened: pd.DataFrame  # a row per response and counts; empty if the counts were given

    @property
    def partition(self) -> Partition:
        return self.restarts[self.response].best()


class _Candidate(NamedTuple):
    response: str
    counts: Counts


def sweep(cells: Cells, plan: Plan, executor: Executor, *, name: str = "bicluster") -> Sweep:
    """Choose the counts on held-out cells if there is a choice, and search well at those."""
    counts, response, screened = plan.counts[0], None, pd.DataFrame()
    if plan.compares_counts:
        screened, (response, counts) = _screen(cells, plan, executor, name)
    blocks = max(
        min(plan.restarts // FEWEST_PER_BLOCK, USUAL_BLOCKS), -(-plan.restarts // MOST_PER_BLOCK)
    )
    sizes = [len(block) for block in np.array_split(np.arange(plan.restarts), blocks)]
    tables = {response: response_of(cells, response) for response in plan.responses}
    pieces = [(response, *block) for response in tables for block in enumerate(sizes)]
    done = executor.map(_search_block, (tables, counts, plan.seed), pieces, name=f"{name}-restarts")
    restarts = {
        response: Restarts.joined(done[number * blocks : (number + 1) * blocks])
        for number, response in enumerate(tables)
    }
    response = response or min(restarts, key=lambda one: restarts[one].best().sse_ni(cells))
    return Sweep(response, restarts, screened)


def sums_of_squares(cells: Cells, response: str, partition: Partition) -> dict[str, float]:
    """`direct` has no response of its own, so its SSE_bc is that of the interaction."""
    table = response_of(cells, "2" if response == DIRECT else response)
    return {"sse_bc": partition.sse_bc(table), "sse_ni": partition.sse_ni(cells)}


def cell_folds(cells: Cells, seed: int) -> Positions:
    return deal(np.arange(len(cells)), FOLDS, np.random.default_rng(seed))


def held_out_scores(cells: Cells, predicted: Values) -> dict[str, float]:
    """For the cells that have a prediction."""
    table = pd.DataFrame({"environment": cells.column, "observed": cells.value})
    scores = score(table.assign(predicted=predicted, lower=predicted, upper=predicted).dropna())
    return {f"held_out_{name}": scores[name] for name in ("rmse", "within_environment_r")}


def _screen(
    cells: Cells, plan: Plan, executor: Executor, name: str
) -> tuple[pd.DataFrame, _Candidate]:
    """All candidates predict one fold, and the best third go on to the others."""
    candidates = [_Candidate(*pair) for pair in product(plan.responses, plan.counts)]
    shared = (cells, plan.seed)
    first = executor.map(_try_first_fold, shared, candidates, name=f"{name}-counts")
    rows = [
        {"response": response, "genotype_clusters": counts[0], "environment_clusters": counts[1]}
        | sums
        for (response, counts), (sums, _) in zip(candidates, first, strict=True)
    ]
    table = pd.DataFrame(rows).assign(held_out_rmse=np.nan, held_out_within_environment_r=np.nan)
    finalists = table["first_fold_rmse"].nsmallest(max(round(FINALIST_SHARE * len(rows)), 2)).index
    pieces = [candidates[number] for number in finalists]
    others = executor.map(_try_other_folds, shared, pieces, name=f"{name}-finalists")
    for number, predicted in zip(finalists, others, strict=True):
        predicted[cell_folds(cells, plan.seed) == 0] = first[number][1]
        scores = held_out_scores(cells, predicted)
        table.loc[number, list(scores)] = list(scores.values())
    best = table["held_out_rmse"].idxmin()
    return table.assign(chosen=table.index == best), candidates[best]


def _try_first_fold(
    shared: tuple[Cells, int], candidate: _Candidate
) -> tuple[dict[str, float], Values]:
    (cells, seed), (response, counts) = shared, candidate
    tables = {response: response_of(cells, response)}
    block = (response, 0, _affordable(cells, *SCREENING_RESTARTS))
    sums = sums_of_squares(cells, response, _search_block((tables, counts, seed), block).best())
    predicted = _predict_fold(cells, candidate, 0, seed)
    errors = predicted - cells.value[cell_folds(cells, seed) == 0]
    return sums | {"first_fold_rmse": float(np.sqrt(np.mean(errors**2)))}, predicted


def _try_other_folds(shared: tuple[Cells, int], candidate: _Candidate) -> Values:
    cells, seed = shared
    folds, predicted = cell_folds(cells, seed), np.empty(len(cells))
    for fold in range(1, FOLDS):
        predicted[folds == fold] = _predict_fold(cells, candidate, fold, seed)
    return predicted


def _predict_fold(cells: Cells, candidate: _Candidate, fold: int, seed: int) -> Values:
    """The mean over a few restarts that never saw the fold."""
    held_out = cell_folds(cells, seed) == fold
    known, wanted = cells.subset(~held_out), cells.subset(held_out)
    count, random = _affordable(cells, *SCREENING_RESTARTS), np.random.default_rng([seed, fold])
    found = search(response_of(known, candidate.response), *candidate, count, random)
    additive = shrunken_effects(known)
    rest = known.holding(additive.residuals(known))
    interaction = [found.partition(restart).predict(rest, wanted) for restart in range(count)]
    predicted: Values = additive.at(wanted.row, wanted.column) + np.mean(interaction, axis=0)
    return predicted


def _search_block(
    shared: tuple[dict[str, Cells], Counts, int], block: tuple[str, int, int]
) -> Restarts:
    (tables, counts, seed), (response, number, size) = shared, block
    random = np.random.default_rng([seed, number])
    found = search(tables[response], response, counts, size, random)
    refine(tables[response], response, found, random)
    return found


def _affordable(cells: Cells, visits: int, fewest: int, most: int) -> int:
    return int(np.clip(visits // len(cells), fewest, most))


def _usual_counts(cells: Cells) -> list[Counts]:
    """No more clusters than half the lines, since a cluster of one fits itself perfectly."""
    rows, columns = cells.shape
    grid = product((2, 3, 5, 8), (2, 4, 8) if columns >= MANY_ENVIRONMENTS else (2, 3, 4))
    return sorted({(min(k, rows // 2), min(m, columns // 2)) for k, m in grid})
