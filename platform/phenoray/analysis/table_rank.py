"""Degrees of freedom on an incomplete table, counted as the rank of each model."""

import numpy as np
from scipy import sparse
from scipy.linalg.lapack import dpstrf

from phenoray.models.tables.cells import Cells, Positions, Values, connected_parts

NEGLIGIBLE = 1e-10  # of a sum of squares, beside what it was before others were projected out


def additive_rank(cells: Cells) -> int:
    """An effect per row and per column, less one for each part; an empty line is its own part."""
    return sum(cells.shape) - len(np.unique(np.concatenate(connected_parts(cells))))


def multiplicative_rank(cells: Cells, terms: int) -> int:
    """That of main effects and `terms` products: the rank of their Jacobian at a random point."""
    random = np.random.default_rng(0)
    scores, loadings = (
        np.column_stack([np.ones(size), random.normal(size=(size, terms))]) for size in cells.shape
    )
    return Regressions(cells, loadings, scores).rank()


class Regressions:
    """Least squares with a regression in each row and another in each column.

    `row_design` has an entry per column, and `column_design` one per row. The rows' coefficients
    are projected out, which leaves a system as small as the columns are few.
    """

    def __init__(self, cells: Cells, row_design: Values, column_design: Values) -> None:
        bases: list[Values] = []
        self._row_rank = 0
        for regressor in row_design[cells.column].T:  # Gram-Schmidt, in all rows at once
            before = cells.row_sums(regressor**2)
            for basis in bases:
                regressor = regressor - basis * cells.row_sums(basis * regressor)[cells.row]
            after = cells.row_sums(regressor**2)
            adds = after > NEGLIGIBLE * before
            bases.append(regressor / np.sqrt(np.where(adds, after, np.inf))[cells.row])
            self._row_rank += int(adds.sum())
        self._rows = _by_line(cells.row, np.column_stack(bases), cells.shape[0])
        self._columns = _by_line(cells.column, column_design[cells.row], cells.shape[1])
        whole, shared = (self._columns.T @ self._columns).toarray(), self._rows.T @ self._columns
        self._normal = whole - (shared.T @ shared).toarray()
        self._least = NEGLIGIBLE * whole.diagonal().max()

    def rank(self) -> int:
        if self._normal.diagonal().max() <= self._least:
            return self._row_rank
        return self._row_rank + int(dpstrf(self._normal, tol=self._least)[2])

    def column_terms(self, value: Values) -> Values:
        """What the columns' regressions, with the smallest coefficients, give in each cell."""
        sizes, axes = np.linalg.eigh(self._normal)
        axes, sizes = axes[:, sizes > self._least], sizes[sizes > self._least]
        evidence = self._columns.T @ self.beyond_rows(value)
        terms: Values = self._columns @ (axes @ (evidence @ axes / sizes))
        return terms

    def beyond_rows(self, value: Values) -> Values:
        """What the rows' regressions leave."""
        rest: Values = value - self._rows @ (self._rows.T @ value)
        return rest


def _by_line(line: Positions, regressors: Values, lines: int) -> sparse.csr_array:
    """(cells, lines x regressors): the design in which each line has its own coefficients."""
    count, width = regressors.shape
    columns = (line[:, None] * width + np.arange(width)).astype(np.int32)
    starts = np.arange(count + 1, dtype=np.int32) * width
    return sparse.csr_array((regressors.ravel(), columns.ravel(), starts), (count, lines * width))
