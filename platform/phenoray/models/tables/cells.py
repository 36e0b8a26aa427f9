"""A table of genotypes (rows) by environments (columns), held as its observed cells alone."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import sparse
from scipy.sparse.csgraph import connected_components

Values = NDArray[np.float64]
Positions = NDArray[np.intp]


class Lines(NamedTuple):
    """The cells row by row, or column by column: a kernel treats both sides alike."""

    start: NDArray[np.uint32]  # line i has the cells from start[i] up to start[i + 1]
    across: NDArray[np.uint32]  # each cell's line on the other side; unsigned indexes faster
    value: Values


@dataclass(frozen=True)
class Cells:
    row: Positions
    column: Positions
    value: Values
    shape: tuple[int, int]

    def __len__(self) -> int:
        return len(self.value)

    def holding(self, value: Values) -> "Cells":
        return replace(self, value=value)

    def subset(self, keep: NDArray[np.bool_]) -> "Cells":
        """Rows and columns keep their numbers, even if they are left empty."""
        return Cells(self.row[keep], self.column[keep], self.value[keep], self.shape)

    @cached_property
    def row_counts(self) -> Positions:
        return np.bincount(self.row, minlength=self.shape[0])

    @cached_property
    def column_counts(self) -> Positions:
        return np.bincount(self.column, minlength=self.shape[1])

    def row_sums(self, value: Values | NDArray[np.bool_]) -> Values:
        return np.bincount(self.row, value, self.shape[0]).astype(np.float64, copy=False)

    def column_sums(self, value: Values) -> Values:
        return np.bincount(self.column, value, self.shape[1]).astype(np.float64, copy=False)

    def row_means(self) -> Values:
        means: Values = self.row_sums(self.value) / self.row_counts.clip(1)
        return means

    def column_means(self) -> Values:
        means: Values = self.column_sums(self.value) / self.column_counts.clip(1)
        return means

    @cached_property
    def by_row(self) -> Lines:
        return self._lines(self.row, self.column, self.row_counts)

    @cached_property
    def by_column(self) -> Lines:
        return self._lines(self.column, self.row, self.column_counts)

    def _lines(self, line: Positions, across: Positions, counts: Positions) -> Lines:
        order = np.argsort(line, kind="stable")
        start = np.append(0, counts.cumsum())
        return Lines(start.astype(np.uint32), across[order].astype(np.uint32), self.value[order])


def connected_parts(cells: Cells) -> tuple[Positions, Positions]:
    """The part of each row and of each column. No chain of shared genotypes joins two parts."""
    rows, size = cells.shape[0], sum(cells.shape)
    links = sparse.coo_array((np.ones(len(cells)), (cells.row, rows + cells.column)), (size, size))
    _, part = connected_components(links, directed=False)
    return part[:rows], part[rows:]


def trial_cells(trials: pd.DataFrame, trait: str) -> tuple[Cells, pd.Index, pd.Index]:
    """The trait's table, its genotypes and its environments, whatever the order of the trials."""
    measured = trials[trials[trait].notna()]
    row, genotypes = pd.factorize(measured["genotype"], sort=True)
    column, environments = pd.factorize(measured["environment"], sort=True)
    order = np.lexsort((column, row))
    value = measured[trait].to_numpy(dtype=np.float64)[order]
    shape = (len(genotypes), len(environments))
    return Cells(row[order], column[order], value, shape), genotypes, environments
