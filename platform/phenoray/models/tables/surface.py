"""A fitted value for every cell of a table, without the memory that the table would take."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from phenoray.models.tables.cells import Positions, Values
from phenoray.models.tables.kernels import kernel

MOST_DIMENSIONS = 48
MOST_SCORES = 4_000_000


class Surface(NamedTuple):
    """A cell's value is its genotype's scores times its environment's loadings."""

    scores: Values  # (genotypes, dimensions)
    loadings: Values  # (environments, dimensions)

    def at(self, row: Positions, column: Positions) -> Values:
        scores, loadings = map(np.ascontiguousarray, self)
        return _products(scores, loadings, row, column)

    def rescaled(self, scale: float | Values, offset: float | Values) -> "Surface":
        """Each environment's values times `scale`, plus `offset`."""
        scores = np.column_stack([self.scores, np.ones(len(self.scores))])
        offsets = np.broadcast_to(offset, len(self.loadings))
        return Surface(scores, np.column_stack([(self.loadings.T * scale).T, offsets]))


def thinning(draws: int, scores_each: int) -> int:
    """Keeping one draw in this many bounds the memory that their mean takes."""
    return 1 + draws * scores_each // MOST_SCORES


def mean_surface(surfaces: Sequence[Surface]) -> Surface:
    """Their mean: exact up to `MOST_DIMENSIONS` environments, and its leading axes beyond."""
    basis, mixing = np.linalg.qr(np.hstack([surface.loadings for surface in surfaces]))
    scores = np.hstack([surface.scores for surface in surfaces]) @ (mixing.T / len(surfaces))
    axes = np.linalg.eigh(scores.T @ scores)[1][:, -MOST_DIMENSIONS:]
    return Surface(scores @ axes, basis @ axes)


@kernel
def _products(scores: Values, loadings: Values, row: Positions, column: Positions) -> Values:
    values = np.empty(len(row))
    for cell in range(len(row)):
        own, across, total = scores[row[cell]], loadings[column[cell]], 0.0
        for k in range(len(own)):
            total += own[k] * across[k]
        values[cell] = total
    return values
