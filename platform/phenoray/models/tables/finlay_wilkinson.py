"""Each genotype as a straight line against how good the environment is.

Reference: Finlay and Wilkinson (1963), Aust. J. Agric. Res. 14, 742-754.
"""

import numpy as np

from phenoray.models.interface import ModelSettings, State
from phenoray.models.tables.cells import Cells, Values
from phenoray.models.tables.effects import Effects
from phenoray.models.tables.model import TableModel
from phenoray.models.tables.surface import Surface

ROUNDS = 12
PRIOR_LINES = 2  # keeps the covariance of the lines from collapsing in a small table


class FinlayWilkinson(TableModel[ModelSettings]):
    """Intercepts and slopes are random effects, with their covariance estimated by EM."""

    def fit_table(self, cells: Cells, additive: Effects) -> tuple[Surface, State]:
        level = additive.mean + additive.columns
        index = (level - level.mean()) / (level.std() or 1.0)
        design = np.column_stack([np.ones_like(index), index])
        rest = cells.holding(cells.value - level[cells.column])
        products = (design[:, :, None] * design[:, None]).reshape(-1, 4)[cells.column]
        information = np.column_stack([cells.row_sums(p) for p in products.T]).reshape(-1, 2, 2)
        evidence = np.column_stack([cells.row_sums(rest.value * x) for x in design[cells.column].T])
        noise = float(additive.residuals(cells).var())
        covariance = prior = np.diag([rest.value.var() / 2, noise / 4])
        for _ in range(ROUNDS):
            doubt = _inverse(information / noise + np.linalg.inv(covariance))
            lines = np.einsum("ikl,il->ik", doubt, evidence) / noise
            scatter = lines.T @ lines + doubt.sum(axis=0) + PRIOR_LINES * prior
            covariance = scatter / (len(lines) + PRIOR_LINES)
            errors = rest.value - Surface(lines, design).at(cells.row, cells.column)
            noise = float(errors @ errors + np.vdot(doubt, information)) / len(cells)
        return Surface(lines, design).rescaled(1.0, level), {}


def _inverse(matrices: Values) -> Values:
    """Of many symmetric 2 x 2 matrices, far faster than one call to LAPACK for each."""
    determinants = matrices[:, 0, 0] * matrices[:, 1, 1] - matrices[:, 0, 1] ** 2
    inverses: Values = matrices[:, ::-1, ::-1] * [[1, -1], [-1, 1]] / determinants[:, None, None]
    return inverses
