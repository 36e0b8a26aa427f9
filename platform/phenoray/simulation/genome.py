"""Sorghum parents with known genes, and the true trenotypes of their crosses.

Nothing here has the form of the fitted network. Lines are mosaics of founder chromosomes. Three
dwarfing genes and two complementary maturity genes set the type. A few dozen loci with
heavy-tailed effects multiply each trenotype, and heterozygosity adds vigour.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd
import torch
from numpy.typing import NDArray

from phenoray.crop.phenotypes import product_table
from phenoray.crop.preset import Crop
from phenoray.crop.season import Plants
from phenoray.crop.trenotypes import TRENOTYPES, Bounds

TYPES = ["grain", "dual-purpose", "forage", "photoperiod-sensitive"]
CHROMOSOMES, LOCI_PER_CHROMOSOME, FOUNDERS = 10, 60, 12
CROSSOVER_PER_LOCUS = 0.06
QTL_PER_TRENOTYPE = 30
# Frequency of the dominant allele among females and among males.
TALL_FREQUENCY, MATURITY_5_FREQUENCY, MATURITY_6_FREQUENCY = (0.12, 0.5), (0.6, 0.05), (0.03, 0.35)
HETEROSIS = 0.6  # gain in radiation use between no heterozygous loci and all


@dataclass(frozen=True)
class Genome:
    """Arrays have a row per line, females first."""

    lines: pd.Index
    alleles: NDArray[np.bool_]
    tall: NDArray[np.bool_]
    maturity: NDArray[np.bool_]
    effects: NDArray[np.float64]  # (lines, trenotypes), summing to a cross's log departure

    @classmethod
    def draw(cls, females: int, males: int, crop: Crop, random: np.random.Generator) -> "Genome":
        names = [f"SIM-F{n + 1:03}" for n in range(females)]
        names += [f"SIM-M{n + 1:03}" for n in range(males)]
        pool = np.repeat([0, 1], [females, males])
        loci = CHROMOSOMES * LOCI_PER_CHROMOSOME
        founders = random.random((2, FOUNDERS, loci)) < random.beta(1.5, 1.5, (2, 1, loci))
        breaks = random.random((len(pool), loci)) < CROSSOVER_PER_LOCUS
        breaks[:, ::LOCI_PER_CHROMOSOME] = True
        source = (breaks * random.integers(FOUNDERS, size=breaks.shape)).cumsum(axis=1) % FOUNDERS
        alleles = founders[pool[:, None], source, np.arange(loci)]

        def major_genes(*frequencies: tuple[float, float]) -> NDArray[np.bool_]:
            carried: NDArray[np.bool_] = (
                random.random((len(pool), len(frequencies))) < np.array(frequencies).T[pool]
            )
            return carried

        effects = np.column_stack(
            [
                alleles[:, random.choice(loci, QTL_PER_TRENOTYPE, replace=False)]
                @ random.laplace(size=QTL_PER_TRENOTYPE)
                for _ in TRENOTYPES
            ]
        )
        effects -= np.stack([effects[pool == each].mean(axis=0) for each in (0, 1)])[pool]
        spreads = np.array([crop.trenotypes[name].spread for name in TRENOTYPES])
        return cls(
            pd.Index(names),
            alleles,
            major_genes(*[TALL_FREQUENCY] * 3),
            major_genes(MATURITY_5_FREQUENCY, MATURITY_6_FREQUENCY),
            effects * spreads / (2**0.5 * effects.std(axis=0) + 1e-12),
        )

    def types(self, female: NDArray[np.intp], male: NDArray[np.intp]) -> NDArray[np.intp]:
        """Positions in `TYPES`."""
        tall_genes = (self.tall[female] | self.tall[male]).sum(axis=1)
        sensitive = (self.maturity[female] | self.maturity[male]).all(axis=1)
        return np.where(sensitive, 3, (tall_genes - 1).clip(0))

    def plants(self, female: NDArray[np.intp], male: NDArray[np.intp], crop: Crop) -> Plants:
        bounds, types = Bounds(crop), self.types(female, male)
        typical = bounds(torch.stack([bounds.typical_scores(name) for name in TYPES])).numpy()
        values = typical[types] * np.exp(self.effects[female] + self.effects[male])
        signs = 2.0 * self.alleles - 1
        heterozygous = (1 - signs @ signs.T / signs.shape[1]) / 2
        vigour = HETEROSIS * (heterozygous[female, male] - 0.5)
        values[:, TRENOTYPES.index("radiation_use_g_mj")] *= 1 + vigour
        low, high = bounds(torch.tensor([[-np.inf], [np.inf]])).numpy()
        products = product_table([crop.types[name].product for name in TYPES])
        return Plants(torch.tensor(values.clip(low, high)).float(), products[:, types])

    def markers(self) -> pd.DataFrame:
        names = [
            f"S{chromosome + 1}_{(locus + 1) * 1_000_000}"
            for chromosome in range(CHROMOSOMES)
            for locus in range(LOCI_PER_CHROMOSOME)
        ]
        return pd.DataFrame(2 * self.alleles, self.lines.rename("genotype"), names).reset_index()
