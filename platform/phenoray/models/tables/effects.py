"""The additive fit of an incomplete table: a value is a row effect plus a column effect."""

from dataclasses import dataclass

import numpy as np

from phenoray.models.tables.cells import Cells, Positions, Values
from phenoray.models.tables.kernels import kernel
from phenoray.models.tables.surface import Surface

TOLERANCE = 1e-20  # on the squared gradient, relative to the table's sum of squares
VARIANCE_ROUNDS = 8
SPREAD_PRIOR_CELLS = 10.0
LEAST_RIDGE, MOST_RIDGE = 1e-6, 1e3


@dataclass(frozen=True)
class Effects:
    mean: float
    rows: Values
    columns: Values

    def at(self, row: Positions, column: Positions) -> Values:
        return self.mean + self.rows[row] + self.columns[column]

    def residuals(self, cells: Cells) -> Values:
        return cells.value - self.at(cells.row, cells.column)

    def surface(self) -> Surface:
        main_effect = Surface(self.rows[:, None], np.ones((len(self.columns), 1)))
        return main_effect.rescaled(1.0, self.mean + self.columns)


def fit_effects(cells: Cells, row_ridge: float = 0.0, column_ridge: float = 0.0) -> Effects:
    """Least squares; a ridge shrinks an effect as that many more cells of no effect would."""
    mean = float(cells.value.mean())
    rows, columns = _solve(
        cells.row,
        cells.column,
        cells.value - mean,
        1 / np.maximum(cells.row_counts + row_ridge, LEAST_RIDGE),
        cells.column_counts.astype(np.float64) + column_ridge,
    )
    return Effects(mean, rows, columns)


def shrunken_effects(cells: Cells) -> Effects:
    """Best linear unbiased predictions, with the variances estimated from the table."""
    ridges = [1.0, 1.0]
    for _ in range(VARIANCE_ROUNDS):
        effects = fit_effects(cells, *ridges)
        sides = [(effects.rows, cells.row_counts), (effects.columns, cells.column_counts)]
        # Each side's effective number of parameters (MacKay's update of the variances).
        used = [(n / (n + ridge)).sum() for (_, n), ridge in zip(sides, ridges, strict=True)]
        residuals = effects.residuals(cells)
        noise = residuals @ residuals / max(len(cells) - sum(used) + 1, 1.0)
        if noise == 0:
            break
        ridges = [
            np.clip(noise * count / max(side @ side, noise * LEAST_RIDGE), LEAST_RIDGE, MOST_RIDGE)
            for (side, _), count in zip(sides, used, strict=True)
        ]
    return effects


def standardise(cells: Cells, additive: Effects) -> tuple[Cells, Values, Values]:
    """The table with each environment's level and spread taken out; that spread, and that level.

    Genotypes differ more where crops grow well, so effects carry over better on this scale.
    The unit is such that what the additive model leaves has a variance near 1.
    """
    level = additive.mean + additive.columns
    centred = cells.value - level[cells.column]
    squares = cells.column_sums(centred**2) / np.mean(centred**2)
    spread = np.sqrt((squares + SPREAD_PRIOR_CELLS) / (cells.column_counts + SPREAD_PRIOR_CELLS))
    spread *= additive.residuals(cells).std()
    return cells.holding(centred / spread[cells.column]), spread, level


@kernel
def _solve(
    row: Positions, column: Positions, value: Values, row_share: Values, column_weight: Values
) -> tuple[Values, Values]:
    """Conjugate gradients for the columns, with the rows eliminated.

    Fitting the two sides in turn would crawl where trials share few genotypes.
    """
    rows, columns = np.zeros(len(row_share)), np.zeros(len(column_weight))
    gradient, direction = np.zeros_like(columns), np.zeros_like(columns)
    enough = 0.0
    for cell in range(len(value)):
        rows[row[cell]] += value[cell] * row_share[row[cell]]
        enough += TOLERANCE * value[cell] ** 2
    for cell in range(len(value)):
        gradient[column[cell]] += value[cell] - rows[row[cell]]
    echo, change = np.empty_like(rows), np.empty_like(columns)
    last_size = np.inf
    for _ in range(4 * len(columns) + 20):
        size = 0.0
        for j in range(len(columns)):
            size += gradient[j] ** 2 / max(column_weight[j], LEAST_RIDGE)
        if size <= enough:
            break
        for j in range(len(columns)):
            direction[j] *= size / last_size
            direction[j] += gradient[j] / max(column_weight[j], LEAST_RIDGE)
            change[j] = column_weight[j] * direction[j]
        echo[:] = 0.0
        for cell in range(len(value)):
            echo[row[cell]] += direction[column[cell]] * row_share[row[cell]]
        for cell in range(len(value)):
            change[column[cell]] -= echo[row[cell]]
        curvature = 0.0
        for j in range(len(columns)):
            curvature += direction[j] * change[j]
        if curvature <= 0:
            break
        for j in range(len(columns)):
            columns[j] += size / curvature * direction[j]
            gradient[j] -= size / curvature * change[j]
        for i in range(len(rows)):
            rows[i] -= size / curvature * echo[i]
        last_size = size
    return rows, columns
