"""The loss of one worker's share of the records, and its slope summed over all workers."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
import torch
from numpy.typing import NDArray
from torch import Tensor

from phenoray.crop.fields import FIELD_FACTORS, Fields
from phenoray.crop.season import Seasons
from phenoray.models.bistage.network import Weights
from phenoray.models.bistage.observations import Terms, measured_traits
from phenoray.models.bistage.plants import Genotypes, Population
from phenoray.models.bistage.settings import BistageSettings
from phenoray.models.executor import Worker

# For each learnt weight: its prior standard deviation about its starting value, and its
# learning rate as a multiple of the setting. Ancestry has its own prior, below.
PRIORS_AND_RATES = {
    "ancestry": (np.inf, 1.0),
    "ancestry_information": (np.inf, 1.0),
    "qtl_selector": (np.inf, 0.003),
    "dominance_selector": (np.inf, 0.01),
    "epistasis_selector": (np.inf, 0.01),
    "additive": (1.0, 0.2),
    "dominance": (1.0, 0.3),
    "epistasis": (1.0, 0.3),
    "polypeptide_to_protein": (0.1, 0.03),
    "folding": (0.2, 0.1),
    "log_spread": (0.3, 0.3),
    "crop_shift": (0.05, 0.03),
    "type_shift": (0.3, 0.1),
    "field_factors": (1.0, 1.0),
}


@dataclass(frozen=True)
class Problem:
    """All that a worker needs."""

    population: Population
    seasons: pd.DataFrame  # from `observed_seasons`, with each one's row in `fields` as `field`
    terms: Terms
    held_out: NDArray[np.bool_]  # for early stopping
    fields: Fields
    fixed: Weights
    start: Weights
    settings: BistageSettings
    seed: int


class Objective:
    def __init__(self, problem: Problem, included: NDArray[np.bool_], worker: Worker) -> None:
        self._worker, self._settings, self._seed = worker, problem.settings, problem.seed
        device = worker.device
        self._fixed = {
            name: value.to(device, torch.float64 if value.is_floating_point() else value.dtype)
            for name, value in problem.fixed.items()
        }
        self._start = {name: value.to(device) for name, value in problem.start.items()}
        # Neighbours by name share parents, so no two workers repeat much of the network.
        by_name = np.flatnonzero(included)[
            problem.seasons["genotype"][included].argsort(kind="stable")
        ]
        rows = np.array_split(by_name, worker.count)[worker.rank]
        seasons = problem.seasons.iloc[rows]
        self._traits = measured_traits(seasons)
        self._genotypes = Genotypes(problem.population, seasons, device)
        self._seasons = Seasons(
            problem.fields.to(device),
            self._genotypes.rows,
            seasons["field"].to_numpy(),
            seasons["day"].to_numpy(dtype=np.int64),
        )
        self._terms = problem.terms.part(rows, device)
        self.counts = worker.sum(self._terms.counts())

    @torch.no_grad()
    def rrmse(self, learnt: Weights) -> Tensor:
        """By term, over all workers."""
        errors = self._squared_errors(self._fixed | learnt, learnt["ancestry"])
        return self._terms.rrmse(self._worker.sum(errors), self.counts)

    def slope(self, learnt: Weights, vector: Tensor, step: int) -> tuple[Tensor, Tensor]:
        """The loss's slope by `vector`, and the RRMSE by term, both over all workers.

        Each line's ancestry is drawn from its posterior (variational inference). Noise that the
        data cannot pay for shrinks the genetic spread, and a line with few records with it.
        """
        weights = self._fixed | learnt
        information = weights["line_records"][:, None] * learnt["ancestry_information"].exp()
        variance = 1 / (1 + information)
        # Steps come in pairs with opposite noise, which cancels most of it.
        generator = torch.Generator().manual_seed(self._seed * 100_003 + step // 2)
        noise = torch.randn(variance.shape, generator=generator).to(variance) * (-1) ** step
        errors = self._squared_errors(weights, learnt["ancestry"] + variance.sqrt() * noise)
        totals = self._worker.sum(errors.detach().clone())
        equal = self._settings.trait_weights == "equal"
        loss = errors @ self._terms.slopes(totals, self.counts, equal=equal)

        if self._worker.rank == 0:
            divergence = (learnt["ancestry"].square() + variance - variance.log()).sum()
            for name, value in learnt.items():
                if np.isfinite(deviation := PRIORS_AND_RATES[name][0]):
                    divergence = (
                        divergence + (value - self._start[name]).square().sum() / deviation**2
                    )
            loss = loss + self._settings.shrinkage * divergence / 2
        (slope,) = torch.autograd.grad(loss, vector)
        return self._worker.sum(slope), self._terms.rrmse(totals, self.counts)

    def _squared_errors(self, weights: Weights, ancestry: Tensor) -> Tensor:
        plants = self._genotypes.plants(weights, ancestry)
        factors = log_factors(weights["field_factors"])
        return self._terms.squared_errors(self._seasons.grow(plants, self._traits, factors))


def log_factors(field_factors: Tensor) -> Tensor:
    """From standard deviations of the prior to natural logarithms."""
    return field_factors * field_factors.new_tensor(
        [each.spread for each in FIELD_FACTORS.values()]
    )
