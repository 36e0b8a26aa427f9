"""Restarts of the search for one best biclustering. Each takes time in step with the cells.

Reference: Li et al. (2020), Inf. Sci. 510, 304-316.
"""

import numpy as np
from numpy.typing import NDArray

from phenoray.models.tables.cells import Lines, Values
from phenoray.models.tables.kernels import kernel

Labels = NDArray[np.uint16]  # each line's cluster

MOST_ROUNDS = 100
LEAST_GAIN = 1e-4  # a round that lowers the sum of squares by less than this share is the last


@kernel
def descend_block_means(
    by_row: Lines, by_column: Lines, rows: Labels, columns: Labels, counts: tuple[int, int]
) -> Values:
    """Improve each restart's labels, (restarts, lines), in place. Returns each one's SSE_bc."""
    total = np.sum(by_row.value**2)
    errors = np.empty(len(rows))
    for restart in range(len(rows)):
        row, column, last = rows[restart], columns[restart], np.inf
        for _ in range(MOST_ROUNDS):
            _move_to_means(by_row, row, column, counts[0], counts[1])
            error = total - _move_to_means(by_column, column, row, counts[1], counts[0])
            if last - error <= LEAST_GAIN * abs(error):
                break
            last = error
        errors[restart] = max(error, 0.0)
    return errors


@kernel
def descend_directly(
    by_row: Lines, by_column: Lines, rows: Labels, columns: Labels, counts: tuple[int, int]
) -> Values:
    """As `descend_block_means`, for SSE_ni. The values must be free of main effects.

    The sums that it returns are upper bounds, since the effects stop short of converging.
    """
    errors = np.empty(len(rows))
    for restart in range(len(rows)):
        row, column, last = rows[restart], columns[restart], np.inf
        row_effects = np.zeros((len(row), counts[1]))
        column_effects = np.zeros((len(column), counts[0]))
        for _ in range(MOST_ROUNDS):
            _move_to_effects(by_row, row, row_effects, column, column_effects)
            error = _move_to_effects(by_column, column, column_effects, row, row_effects)
            if last - error <= LEAST_GAIN * abs(error):
                break
            last = error
        errors[restart] = max(error, 0.0)
    return errors


@kernel
def _move_to_means(
    lines: Lines, labels: Labels, other_labels: Labels, clusters: int, groups: int
) -> float:
    """Move each line to the cluster whose block means fit its cells best.

    Returns the sum of squares that the block means then explain.
    """
    count = len(labels)
    sums, sizes = np.zeros((count, groups)), np.zeros((count, groups))
    for line in range(count):
        for cell in range(lines.start[line], lines.start[line + 1]):
            group = other_labels[lines.across[cell]]
            sums[line, group] += lines.value[cell]
            sizes[line, group] += 1.0
    means, _ = _block_means(sums, sizes, labels, clusters)
    misfits, costs = np.empty(count), np.empty(clusters)
    for line in range(count):
        costs[:] = 0.0
        for group in range(groups):
            size, total = sizes[line, group], sums[line, group]
            own = total * total / max(size, 1.0)
            for p in range(clusters):
                costs[p] += own + means[group, p] * (size * means[group, p] - 2 * total)
        labels[line] = _cheapest(costs, labels[line])
        misfits[line] = costs[labels[line]]
    _refill(labels, misfits, clusters)
    return _block_means(sums, sizes, labels, clusters)[1]


@kernel
def _block_means(
    sums: Values, sizes: Values, labels: Labels, clusters: int
) -> tuple[Values, float]:
    """(groups across, clusters), with 0 for an empty block; and the squares that they explain."""
    groups = sums.shape[1]
    means, cells = np.zeros((groups, clusters)), np.zeros((groups, clusters))
    for line in range(len(labels)):
        for group in range(groups):
            means[group, labels[line]] += sums[line, group]
            cells[group, labels[line]] += sizes[line, group]
    explained = 0.0
    for group in range(groups):
        for p in range(clusters):
            means[group, p] /= max(cells[group, p], 1.0)
            explained += cells[group, p] * means[group, p] ** 2
    return means, explained


@kernel
def _move_to_effects(
    lines: Lines, labels: Labels, effects: Values, other_labels: Labels, other_effects: Values
) -> float:
    """Move each line in turn to the cluster where it adds least to the sum of squares.

    A line is first taken out of the effects across, or it would always fit best where it is
    (Hartigan's rule). Both sides' effects are fitted anew. Returns the sum of squares left.
    """
    (count, groups), (others, clusters) = effects.shape, other_effects.shape
    # For each line across and cluster: the cells, their sum, and a newcomer's weight n / (n + 1).
    sizes, totals = np.zeros((others, clusters)), np.zeros((others, clusters))
    weights = np.empty((others, clusters))
    for line in range(count):
        for cell in range(lines.start[line], lines.start[line + 1]):
            other = lines.across[cell]
            sizes[other, labels[line]] += 1.0
            totals[other, labels[line]] += lines.value[cell] - effects[line, other_labels[other]]
    for other in range(others):
        for p in range(clusters):
            other_effects[other, p] = totals[other, p] / max(sizes[other, p], 1.0)
            weights[other, p] = sizes[other, p] / (sizes[other, p] + 1.0)
    sums, masses = np.empty((groups, clusters)), np.empty((groups, clusters))
    misfits, costs = np.empty(count), np.empty(clusters)
    for line in range(count):
        sums[:], masses[:], costs[:] = 0.0, 0.0, 0.0
        own = labels[line]
        for cell in range(lines.start[line], lines.start[line + 1]):
            other, value = lines.across[cell], lines.value[cell]
            group, size = other_labels[other], sizes[other, own] - 1.0
            sizes[other, own], weights[other, own] = size, size / (size + 1.0)
            totals[other, own] -= value - effects[line, group]
            other_effects[other, own] = totals[other, own] / max(size, 1.0)
            for p in range(clusters):
                rest = value - other_effects[other, p]
                masses[group, p] += weights[other, p]
                sums[group, p] += weights[other, p] * rest
                costs[p] += weights[other, p] * rest * rest
        for group in range(groups):
            for p in range(clusters):
                costs[p] -= sums[group, p] ** 2 / max(masses[group, p], 0.25)
        labels[line] = own = _cheapest(costs, own)
        misfits[line] = costs[own]
        for group in range(groups):
            effects[line, group] = sums[group, own] / max(masses[group, own], 0.25)
        for cell in range(lines.start[line], lines.start[line + 1]):
            other = lines.across[cell]
            size = sizes[other, own] + 1.0
            sizes[other, own], weights[other, own] = size, size / (size + 1.0)
            totals[other, own] += lines.value[cell] - effects[line, other_labels[other]]
            other_effects[other, own] = totals[other, own] / size
    left = 0.0
    for line in range(count):
        for cell in range(lines.start[line], lines.start[line + 1]):
            other = lines.across[cell]
            fitted = effects[line, other_labels[other]] + other_effects[other, labels[line]]
            left += (lines.value[cell] - fitted) ** 2
    _refill(labels, misfits, clusters)
    return left


@kernel
def _cheapest(costs: Values, current: int) -> int:
    best = np.intp(current)
    least = costs[best]
    for p in range(len(costs)):
        if costs[p] < least:
            best, least = np.intp(p), costs[p]
    return int(best)


@kernel
def _refill(labels: Labels, misfits: Values, clusters: int) -> list[int]:
    """Give each empty cluster the worst-fitting line that can be spared. Returns those lines."""
    sizes = np.zeros(clusters, dtype=np.intp)
    for label in labels:
        sizes[label] += 1
    moved = []
    for p in range(clusters):
        if sizes[p] == 0:
            worst = -1
            for line in range(len(labels)):
                if sizes[labels[line]] > 1 and (worst < 0 or misfits[line] > misfits[worst]):
                    worst = line
            sizes[labels[worst]] -= 1
            labels[worst], sizes[p] = p, 1
            moved.append(worst)
    return moved
