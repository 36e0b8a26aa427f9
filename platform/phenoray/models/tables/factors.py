"""Interaction as a few products of a genotype's score and an environment's loading.

Both models are fitted by Gibbs sampling and predict with the mean over draws. That averages over
what sparse trials leave uncertain, the number of factors that matter included.

References: Gauch (1988), Biometrics 44, 705-715; Smith, Cullis and Thompson (2001), Biometrics
57, 1138-1147.
"""

from itertools import islice
from typing import Annotated

import numpy as np
from pydantic import Field

from phenoray.models.interface import ModelSettings, State
from phenoray.models.tables.cells import Cells, Values
from phenoray.models.tables.effects import Effects, standardise
from phenoray.models.tables.model import TableModel
from phenoray.models.tables.regression import regress
from phenoray.models.tables.surface import Surface, mean_surface, thinning

Rank = Annotated[int, Field(ge=1, le=30)]

# A small table leaves more in doubt, and its sweeps cost less.
CELL_VISITS, FEWEST_SWEEPS, MOST_SWEEPS = 2_000_000, 50, 400
BURN_IN_SHARE = 0.3
# Priors, for values in units of the additive model's residual standard deviation.
LOADING_VARIANCE, LOADING_PRIOR_COUNT = 0.1, 2.0
NOISE_PRIOR_CELLS = 10.0
LEVEL_PRECISION, FIXED_PRECISION = 0.5, 1e3
TAIL_DEGREES = 12.0
LEAST_VARIANCE = 1e-6


class AmmiSettings(ModelSettings):
    rank: Rank = 2


class FactorSettings(ModelSettings):
    rank: Rank = 8


class Ammi(TableModel[AmmiSettings]):
    """Additive main effects, `rank` multiplicative terms and one residual variance."""

    settings_class = AmmiSettings

    def fit_table(self, cells: Cells, additive: Effects) -> tuple[Surface, State]:
        return _posterior_mean(cells, additive, self.settings.rank + 1, self.seed, False), {}


class FactorAnalytic(TableModel[FactorSettings]):
    """Up to `rank` factors, and a residual variance of its own for each environment."""

    settings_class = FactorSettings

    def fit_table(self, cells: Cells, additive: Effects) -> tuple[Surface, State]:
        return _posterior_mean(cells, additive, self.settings.rank, self.seed, True), {}


def _posterior_mean(
    cells: Cells, additive: Effects, rank: int, seed: int, environments_differ: bool
) -> Surface:
    scaled, spread, level = standardise(cells, additive)
    rank = min(rank, *cells.shape)
    chain = _Chain(scaled, rank, seed, environments_differ)
    sweeps = int(np.clip(CELL_VISITS // len(cells), FEWEST_SWEEPS, MOST_SWEEPS))
    burn_in = int(BURN_IN_SHARE * sweeps)
    step = thinning(sweeps - burn_in, rank * cells.shape[0])
    draws = list(islice(iter(chain.sweep, None), burn_in, sweeps, step))
    return mean_surface(draws).rescaled(spread, level)


class _Chain:
    """The first factor is the genotypes' main effect: its loadings share a mean."""

    def __init__(self, cells: Cells, rank: int, seed: int, differ: bool) -> None:
        self.cells, self.differ = cells, differ
        self.random = np.random.default_rng(seed)
        self.column_order = np.argsort(cells.column, kind="stable")
        columns = cells.shape[1]
        self.loadings = np.sqrt(LOADING_VARIANCE) * self.random.normal(size=(columns, rank))
        self.loadings[:, 0] = np.sqrt(max(cells.value.var() - 1, LOADING_VARIANCE))
        self.offsets = np.zeros(columns)
        self.weights = np.ones(len(cells))
        self.precisions = np.ones(columns)
        self.typical_noise = 1.0

    def sweep(self) -> Surface:
        cells, random = self.cells, self.random
        (rows, columns), rank = cells.shape, self.loadings.shape[1]
        means, scores = regress(
            cells.by_row,
            self.loadings,
            self.offsets,
            self.weights,
            np.zeros((rows, rank)),
            np.ones(rank),
            random.standard_normal((rows, rank)),
        )
        expected = Surface(means, self.loadings).rescaled(1.0, self.offsets)
        design = np.column_stack([scores, np.ones(rows)])
        _, drawn = regress(
            cells.by_column,
            design,
            np.zeros(rows),
            self.weights[self.column_order],
            *self._loading_prior(),
            random.standard_normal((columns, rank + 1)),
        )
        self.loadings, self.offsets = drawn[:, :-1].copy(), drawn[:, -1].copy()
        self._draw_noise(cells.value - Surface(design, drawn).at(cells.row, cells.column))
        return expected

    def _loading_prior(self) -> tuple[Values, Values]:
        """Each factor has a variance of its own, which dwindles if the table does not need it."""
        columns, rank = self.loadings.shape
        mean = np.zeros((columns, rank + 1))
        mean[:, 0] = self.loadings[:, 0].mean()
        squares = ((np.column_stack([self.loadings, self.offsets]) - mean) ** 2).sum(axis=0)
        squares += LOADING_PRIOR_COUNT * LOADING_VARIANCE
        precision = self.random.chisquare(columns + LOADING_PRIOR_COUNT, rank + 1) / squares
        precision[-1] = LEVEL_PRECISION
        if not self.differ:
            precision[0] = FIXED_PRECISION
        return mean, precision

    def _draw_noise(self, errors: Values) -> None:
        cells, random = self.cells, self.random
        squares = errors**2
        if not self.differ:
            self.weights[:] = random.chisquare(len(cells)) / (squares.sum() + LEAST_VARIANCE)
            return
        # Student's t errors, so that one wild plot does not bend a genotype's other cells.
        trust = random.chisquare(TAIL_DEGREES + 1, len(cells))
        trust /= TAIL_DEGREES + self.precisions[cells.column] * squares
        scatter = cells.column_sums(trust * squares) + NOISE_PRIOR_CELLS * self.typical_noise
        self.precisions = random.chisquare(cells.column_counts + NOISE_PRIOR_CELLS) / scatter
        self.typical_noise = max(1 / self.precisions.mean(), LEAST_VARIANCE)
        self.weights = trust * self.precisions[cells.column]
