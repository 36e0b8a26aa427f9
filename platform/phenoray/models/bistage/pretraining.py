"""Pretraining by type: each type's average plant, fitted to its mean in every environment.

No field factors help here, so the crop itself has to explain why environments differ. That is
what carries over to a new season.
"""

import numpy as np
import pandas as pd
import torch

from phenoray.crop.fields import Fields
from phenoray.crop.phenotypes import product_table
from phenoray.crop.season import Plants, Seasons
from phenoray.crop.trenotypes import Bounds
from phenoray.data.dataset import positions_in
from phenoray.models.bistage.descent import Descent
from phenoray.models.bistage.network import Weights
from phenoray.models.bistage.observations import Terms, measured_traits
from phenoray.models.bistage.plants import Population, type_centres

CROP_SHIFT_SD = 0.7  # of a trenotype's score, about the preset
TYPE_SPREADS = 2.0  # types differ from the preset by this many of the genotypes' spreads
RATE = 0.1


def pretrain(
    population: Population, seasons: pd.DataFrame, fields: Fields, steps: int
) -> tuple[Weights, Weights]:
    """The fixed and the learnt weights of `type_centres`. `seasons` has a `field` column."""
    traits = measured_traits(seasons)
    means = seasons.groupby(["type", "field", "day"], as_index=False)[traits].mean()
    terms = Terms.of(means.assign(weight=1.0))
    counts = terms.counts()
    grown = Seasons(
        fields,
        positions_in(population.types, means["type"]),
        means["field"].to_numpy(),
        means["day"].to_numpy(dtype=np.int64),
    )
    bounds, products = Bounds(population.crop), product_table(population.products)
    centres = torch.stack([bounds.typical_scores(name) for name in population.types])
    fixed = {"preset_centres": centres, "type_spread": TYPE_SPREADS * bounds.score_spreads()}
    start = {"crop_shift": torch.zeros_like(centres[0]), "type_shift": torch.zeros_like(centres)}
    descent = Descent(start, dict.fromkeys(start, 1.0))
    for step in range(steps):
        weights = descent.weights()
        predicted = grown.grow(Plants(bounds(type_centres(fixed | weights)), products), traits)
        errors = terms.squared_errors(predicted)
        misfit = errors @ terms.slopes(errors.detach(), counts, equal=False)
        prior = (weights["crop_shift"] / CROP_SHIFT_SD).square().sum()
        prior = prior + weights["type_shift"].square().sum()
        (slope,) = torch.autograd.grad(misfit + prior / 2, descent.vector)
        descent.step(slope, RATE * (1 - step / steps), step + 1)
    return fixed, {name: value.detach().float() for name, value in descent.weights().items()}
