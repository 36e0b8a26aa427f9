"""Field factors for a trial that has not been run.

Several factors move the same trait, so the data pins down what they do together far better than
any one of them. That joint effect on each trait is what is carried over from nearby trials.
"""

import numpy as np
import pandas as pd
import torch
from numpy.typing import NDArray

from phenoray.crop.fusion import LANES
from phenoray.crop.season import Seasons
from phenoray.models.bistage.network import Weights
from phenoray.models.bistage.objective import Problem, log_factors
from phenoray.models.bistage.observations import measured_traits
from phenoray.models.bistage.plants import Genotypes
from phenoray.models.interface import State
from phenoray.models.kriging import fit_kriging, krige

Values = NDArray[np.float64]

NUDGE = 0.5  # of a factor, in prior standard deviations
LEAST_EFFECT = 0.002  # on a trait's level; traits that factors barely move are left alone


@torch.no_grad()
def learn_field_effects(problem: Problem, weights: Weights, places: pd.DataFrame) -> State:
    sample = problem.seasons.sample(frac=1, random_state=problem.seed).groupby("field").head(LANES)
    genotypes, field = Genotypes(problem.population, sample), sample["field"].to_numpy()
    plants, traits = genotypes.plants(weights), measured_traits(problem.seasons)
    seasons = Seasons(problem.fields, genotypes.rows, field)

    def field_means(factors: Values) -> Values:
        everywhere = torch.tensor(factors).float().expand(len(places), -1)
        grown = seasons.grow(plants, traits, log_factors(everywhere)).T.double().numpy()
        means: Values = pd.DataFrame(grown).groupby(field).mean().to_numpy()
        return means

    own = weights["field_factors"].double().numpy()
    usual = own.mean(axis=0)
    usual_means = field_means(usual)
    offset = usual_means.mean(axis=0) + 1e-9  # keeps a failed trial from dominating the logarithm

    def effects(factors: Values) -> Values:
        ratios: Values = (field_means(factors) + offset) / (usual_means + offset)
        return np.log(ratios)

    slopes = np.stack(
        [effects(usual + NUDGE * one).mean(axis=0) / NUDGE for one in np.eye(len(usual))]
    )
    damped = slopes.T @ slopes + LEAST_EFFECT**2 * np.eye(len(traits))
    return {
        "usual_factors": usual,
        "effect_to_factors": np.linalg.solve(damped, slopes.T),
        "kriging": np.stack([fit_kriging(places, effect) for effect in effects(own).T]),
    }


def expected_factors(learnt: State, places: pd.DataFrame, new_places: pd.DataFrame) -> Values:
    """(new places, factors), in prior standard deviations."""
    effects = np.column_stack([krige(each, places, new_places) for each in learnt["kriging"]])
    factors: Values = learnt["usual_factors"] + effects @ learnt["effect_to_factors"]
    return factors
