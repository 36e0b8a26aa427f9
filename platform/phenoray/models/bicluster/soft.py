"""Biclusterings drawn in proportion to how well they explain the table, for prediction.

A value is a main effect of its row and of its column, plus an effect of its row in its column's
cluster and of its column in its row's cluster. All four are random, so all are shrunken.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from phenoray.models.tables.cells import Cells, Lines, Positions, Values
from phenoray.models.tables.kernels import kernel
from phenoray.models.tables.surface import Surface

NOISE_PRIOR_CELLS = 10.0
PRIOR_COUNT, PRIOR_VARIANCE = 2.0, 0.2


class Draw(NamedTuple):
    rows: Positions  # each row's cluster
    columns: Positions
    expected: Surface


class _Side:
    """The rows, or the columns."""

    def __init__(self, lines: Lines, labels: Positions, clusters: int, across: int) -> None:
        self.lines, self.labels, self.clusters = lines, labels, clusters
        self.effects = np.zeros((len(labels), across))  # in each cluster across, main included
        self.weights = np.ones(len(labels))
        self.variances = np.array([1.0, PRIOR_VARIANCE])  # of main effects, and of the others

    def draw(self, other: "_Side", random: np.random.Generator) -> tuple[Values, Values]:
        """New clusters and effects. Returns the clusters' chances and the expected effects."""
        count, across = self.effects.shape
        sizes = np.bincount(self.labels, minlength=self.clusters) + 1 + count / self.clusters / 4
        noise = random.standard_normal((count, across + 1))
        chances, expected, squares = _draw_lines(
            self.lines,
            (self.labels, self.effects, self.weights),
            (other.labels, other.effects, other.weights),
            np.log(sizes),
            1 / self.variances,
            random.random(count),
            noise,
        )
        degrees = np.array([count, count * across]) + PRIOR_COUNT
        self.variances = (squares + PRIOR_COUNT * PRIOR_VARIANCE) / random.chisquare(degrees)
        return chances, expected


def draw_biclusterings(
    cells: Cells, counts: tuple[int, int], random: np.random.Generator
) -> Iterator[Draw]:
    """The endless sweeps of one restart, for values whose noise has a variance near 1."""
    (n_rows, n_columns), (row_clusters, column_clusters) = cells.shape, counts
    rows = _Side(cells.by_row, random.permutation(n_rows) % row_clusters, *counts)
    columns = _Side(cells.by_column, random.permutation(n_columns) % column_clusters, *counts[::-1])
    columns.effects[:] = 0.3 * random.standard_normal(columns.effects.shape)
    while True:
        scores = np.hstack(rows.draw(columns, random))
        loadings = np.hstack([columns.effects, np.eye(column_clusters)[columns.labels]])
        yield Draw(rows.labels.copy(), columns.labels.copy(), Surface(scores, loadings))
        columns.draw(rows, random)
        squares = _squared_errors(
            cells.by_column, columns.labels, columns.effects, rows.labels, rows.effects
        )
        scatter = squares + NOISE_PRIOR_CELLS / columns.weights.mean() + 1e-6
        columns.weights = random.chisquare(cells.column_counts + NOISE_PRIOR_CELLS) / scatter


@kernel
def _squared_errors(
    lines: Lines, labels: Positions, effects: Values, other_labels: Positions, other_effects: Values
) -> Values:
    squares = np.zeros(len(labels))
    for line in range(len(labels)):
        for cell in range(lines.start[line], lines.start[line + 1]):
            other = lines.across[cell]
            fitted = effects[line, other_labels[other]] + other_effects[other, labels[line]]
            squares[line] += (lines.value[cell] - fitted) ** 2
    return squares


@kernel
def _draw_lines(
    lines: Lines,
    side: tuple[Positions, Values, Values],
    other_side: tuple[Positions, Values, Values],
    log_prior: Values,
    precisions: Values,
    uniform: Values,
    noise: Values,
) -> tuple[Values, Values, Values]:
    """Draw each line's cluster with its own effects integrated out, and then those effects."""
    labels, effects, weights = side
    other_labels, other_effects, other_weights = other_side
    main_precision, precision = precisions[0], precisions[1]
    (count, groups), clusters = effects.shape, len(log_prior)
    chances, expected, squares = np.empty((count, clusters)), np.zeros((count, groups)), np.zeros(2)
    sums, totals = np.empty((groups, clusters)), np.empty(groups)
    misfit, mains = np.empty(clusters), np.empty(clusters)
    for line in range(count):
        sums[:], totals[:], misfit[:], mains[:] = 0.0, precision, 0.0, 0.0
        for cell in range(lines.start[line], lines.start[line + 1]):
            other = lines.across[cell]
            weight, group = weights[line] * other_weights[other], other_labels[other]
            value = lines.value[cell]
            totals[group] += weight
            for p in range(clusters):
                rest = value - other_effects[other, p]
                sums[group, p] += weight * rest
                misfit[p] += weight * rest * rest
        main_total = main_precision
        for group in range(groups):
            share = 1 / totals[group]
            main_total += precision * (1 - precision * share)
            for p in range(clusters):
                misfit[p] -= sums[group, p] ** 2 * share
                mains[p] += sums[group, p] * precision * share
        best = -np.inf
        for p in range(clusters):
            mains[p] /= main_total
            misfit[p] = log_prior[p] - (misfit[p] - mains[p] ** 2 * main_total) / 2
            best = max(best, misfit[p])
        total = 0.0
        for p in range(clusters):
            chances[line, p] = np.exp(misfit[p] - best)
            total += chances[line, p]
        chosen, below = 0, 0.0
        for p in range(clusters):
            chances[line, p] /= total
            if below <= uniform[line]:
                chosen = p
            below += chances[line, p]
        labels[line] = chosen
        main = mains[chosen] + noise[line, groups] / np.sqrt(main_total)
        squares[0] += main**2
        for group in range(groups):
            share = 1 / totals[group]
            effect = (sums[group, chosen] + precision * main) * share
            effects[line, group] = effect + noise[line, group] * np.sqrt(share)
            squares[1] += (effects[line, group] - main) ** 2
            mean = 0.0
            for p in range(clusters):
                mean += chances[line, p] * (sums[group, p] + precision * mains[p])
            expected[line, group] = mean * share
    return chances, expected, squares
