"""Joins the two stages: weights and genotypes in, plants for the crop model out."""

from dataclasses import dataclass

import pandas as pd
import torch
from torch import Tensor

from phenoray.crop.phenotypes import product_table
from phenoray.crop.preset import Crop
from phenoray.crop.season import Plants
from phenoray.crop.trenotypes import Bounds
from phenoray.data.dataset import Product, distinct_genotypes, positions_in
from phenoray.models.bistage.network import Pedigrees, Weights, trenotype_scores


@dataclass(frozen=True)
class Population:
    """The crop, and the lines and plant types that a fit knows."""

    crop: Crop
    lines: pd.Index
    types: pd.Index
    products: list[Product]  # by type


class Genotypes:
    """The distinct plants among some records. `rows` gives each record's."""

    def __init__(self, population: Population, records: pd.DataFrame, device: str = "cpu") -> None:
        genotypes, self.rows = distinct_genotypes(records)
        types = positions_in(population.types, genotypes["type"])
        self._pedigrees = Pedigrees.of(genotypes, population.lines, device)
        self._types = torch.as_tensor(types, device=device)
        self._products = product_table(population.products).to(device)[:, self._types]
        self._bounds = Bounds(population.crop).to(device)
        spreads = self._bounds.score_spreads().to(device)
        self._spreads = torch.diag(spreads)[spreads > 0]

    def plants(
        self, weights: Weights, ancestry: Tensor | None = None, centres: Tensor | None = None
    ) -> Plants:
        """`ancestry` and each genotype's `centres` default to those fitted."""
        ancestry = weights["ancestry"] if ancestry is None else ancestry
        if centres is None:
            centres = type_centres(weights)[self._types]
        departures = trenotype_scores(weights, ancestry, self._pedigrees)
        departures = departures * weights["log_spread"].exp()
        return Plants(
            self._bounds(centres + departures @ self._spreads.to(departures)), self._products
        )


def type_centres(weights: Weights) -> Tensor:
    """(types, trenotypes): the scores of each type's average plant."""
    shifts = weights["crop_shift"] + weights["type_shift"] * weights["type_spread"]
    return weights["preset_centres"] + shifts
