"""Genotypes with a trait value and usable markers, corrected for trials and for structure."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from phenoray.data.dataset import Dataset
from phenoray.errors import InputError
from phenoray.genetics.calls import Calls, Columns, Dosages, marker_quality
from phenoray.genetics.settings import SelectionSettings
from phenoray.genetics.structure import Structure, find_structure

LEAST_GENOTYPES = 20
BACKFITTING_SWEEPS = 30


class TooLittleData(InputError):
    """There is nothing to select markers from."""


@dataclass(frozen=True)
class Panel:
    genotypes: pd.Index
    calls: Calls
    values: NDArray[np.float64]  # of the trait, less its environments' means
    quality: pd.DataFrame  # of all markers
    usable: Columns
    structure: Structure

    @classmethod
    def of(cls, data: Dataset, trait: str, settings: SelectionSettings) -> "Panel":
        assert data.markers is not None
        genotypes = genotype_values(data.trials, trait)
        calls = Calls.of(data.markers, genotypes)
        genotypes, calls = genotypes[calls.genotyped], calls.subset(calls.genotyped)
        if len(genotypes) < LEAST_GENOTYPES:
            raise TooLittleData(
                f"{len(genotypes)} genotypes have both '{trait}' and markers, their own or their "
                f"parents', and at least {LEAST_GENOTYPES} are needed. Check that the markers "
                "and the trials spell the names alike."
            )
        if genotypes["value"].abs().max() <= 1e-9 * data.trials[trait].abs().max():
            raise TooLittleData(f"No two genotypes in one environment differ in '{trait}'.")
        quality = marker_quality(calls)
        usable = np.flatnonzero(
            quality["varies"]
            & (quality["missing_share"].round(9) <= settings.max_missing)
            & (quality["minor_allele_frequency"].round(9) >= settings.min_allele_frequency)
        )
        if not usable.size:
            raise TooLittleData(
                f"None of the {len(quality):,} markers varies, has at most "
                f"{settings.max_missing:.0%} of its calls missing and a minor allele of at least "
                f"{settings.min_allele_frequency:.0%}. Ease max_missing or min_allele_frequency."
            )
        structure = find_structure(calls, usable, settings.groups, settings.seed)
        names, values = pd.Index(genotypes["genotype"]), genotypes["value"].to_numpy()
        return cls(names, calls, values, quality, usable, structure)

    def subset(self, rows: NDArray[np.intp]) -> "Panel":
        structure = self.structure
        return replace(
            self,
            genotypes=self.genotypes[rows],
            calls=self.calls.subset(rows),
            values=self.values[rows],
            structure=replace(
                structure, coordinates=structure.coordinates[rows], groups=structure.groups[rows]
            ),
        )

    @cached_property
    def target(self) -> Dosages:
        """The trait, less what structure explains."""
        return self._residuals(self.values.astype(np.float32))

    def dosages(self, columns: Columns) -> Dosages:
        """With the mean for missing calls."""
        return self.calls.at(columns, self.quality["mean_dosage"].to_numpy(np.float32)[columns])

    def corrected(self, columns: Columns) -> Dosages:
        """Dosages, less what structure explains. In quarters, so that trees split between calls."""
        quarters: Dosages = np.rint(4 * self._residuals(self.dosages(columns)))
        return quarters / np.float32(4)

    def associations(self, targets: Dosages) -> Dosages:
        """(targets, usable markers): in proportion to the size of their correlations."""
        sizes = []
        for block in self.calls.blocks(self.usable):
            corrected = self.corrected(block)
            sizes.append(np.abs(targets @ corrected) / (np.linalg.norm(corrected, axis=0) + 1e-3))
        return np.concatenate(sizes, axis=-1)

    @cached_property
    def _basis(self) -> Dosages:
        return self.structure.basis()

    def _residuals(self, values: Dosages) -> Dosages:
        return values - self._basis @ (self._basis.T @ values)


def genotype_values(trials: pd.DataFrame, trait: str) -> pd.DataFrame:
    """`genotype`, `female`, `male` and `value`: its departure from its trials' levels.

    The two are fitted together, so that a trial of late lines is not taken for a late trial.
    """
    measured = trials[trials[trait].notna()]
    trial = measured.groupby(["environment", "type"]).ngroup().to_numpy()
    genotype, names = pd.factorize(measured["genotype"])
    values, effect = measured[trait].to_numpy(), np.zeros(len(names))
    for _ in range(BACKFITTING_SWEEPS):
        level = np.bincount(trial, values - effect[genotype]) / np.bincount(trial)
        effect = np.bincount(genotype, values - level[trial]) / np.bincount(genotype)
    genotypes = measured.drop_duplicates("genotype")[["genotype", "female", "male"]]
    return genotypes.assign(value=effect).reset_index(drop=True)
