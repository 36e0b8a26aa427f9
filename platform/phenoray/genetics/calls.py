"""The marker calls of genotypes, whether lines or crosses, and which markers are fit to use."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from phenoray.data.dataset import Markers, parent_lines, positions_in

Columns = NDArray[np.intp]  # markers, by their place in `Markers.names`
Dosages = NDArray[np.float32]

BLOCK_CELLS = 4_000_000  # of calls held as floats at a time


def parent_rows(lines: pd.Index, genotypes: pd.DataFrame) -> NDArray[np.intp]:
    """(2, genotypes): places in `lines`, or -1. A cross that was genotyped stands for itself."""
    own = positions_in(lines, genotypes["genotype"])
    return np.where(own >= 0, own, [positions_in(lines, each) for each in parent_lines(genotypes)])


def evenly_spaced(markers: Markers, most: int) -> Columns:
    count = len(markers.names)
    return np.linspace(0, count - 1, min(count, most)).round().astype(np.intp)


def filled_dosages(dosage: NDArray[np.int8]) -> Dosages:
    """(lines, markers), with each marker's mean for its missing calls."""
    called = dosage >= 0
    mean = dosage.sum(axis=0, where=called) / np.maximum(called.sum(axis=0), 1)
    return np.where(called, dosage, mean.astype(np.float32))


@dataclass(frozen=True)
class Calls:
    """A cross has the mean of its parents' dosages. Calls are made a few columns at a time."""

    dosage: NDArray[np.int8]  # of lines
    female: NDArray[np.intp]  # a row of `dosage` per genotype, or -1
    male: NDArray[np.intp]

    @classmethod
    def of(cls, markers: Markers, genotypes: pd.DataFrame) -> "Calls":
        return cls(markers.dosage, *parent_rows(markers.lines, genotypes))

    def __len__(self) -> int:
        return len(self.female)

    @property
    def genotyped(self) -> NDArray[np.bool_]:
        return np.asarray(np.minimum(self.female, self.male) >= 0)

    def subset(self, rows: NDArray[np.intp] | NDArray[np.bool_]) -> "Calls":
        return replace(self, female=self.female[rows], male=self.male[rows])

    def at(self, columns: Columns, fill: Dosages | float = np.nan) -> Dosages:
        """(genotypes, columns), with `fill` for each parent's missing calls."""
        lines = self.dosage.take(columns, axis=1)

        def parent(rows: NDArray[np.intp]) -> Dosages:
            calls = lines[rows]
            calls[rows < 0] = -1
            return np.where(calls < 0, np.float32(fill), calls)

        if np.array_equal(self.female, self.male):
            return parent(self.female)
        return (parent(self.female) + parent(self.male)) / 2

    def blocks(self, columns: Columns) -> Iterator[Columns]:
        width = max(BLOCK_CELLS // max(len(self), len(self.dosage)), 1)
        return (columns[start : start + width] for start in range(0, len(columns), width))


def marker_quality(calls: Calls) -> pd.DataFrame:
    """A row per marker: `missing_share`, `mean_dosage`, `minor_allele_frequency`, `varies`."""
    tables = []
    for block in calls.blocks(np.arange(calls.dosage.shape[1])):
        dosages = calls.at(block)
        called = ~np.isnan(dosages)
        count = called.sum(axis=0)
        mean = dosages.sum(axis=0, where=called) / np.maximum(count, 1)
        table = {
            "missing_share": 1 - count / len(calls),
            "mean_dosage": mean,
            "minor_allele_frequency": np.minimum(mean, 2 - mean) / 2,
            "varies": np.fmax.reduce(dosages) > np.fmin.reduce(dosages),
        }
        tables.append(pd.DataFrame(table))
    return pd.concat(tables, ignore_index=True)
