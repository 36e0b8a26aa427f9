"""What each trenotype does for a cross, and whether the trials can tell it from the others."""

import numpy as np
import pandas as pd

from phenoray.analysis.plots import Plots
from phenoray.crop.trenotypes import TRENOTYPES
from phenoray.data.dataset import Dataset, parent_lines
from phenoray.models.bistage.model import Bistage
from phenoray.models.bistage.observations import measured_traits, observed_seasons

# The least share of the prior variance that the trials must remove, for each verdict.
VERDICTS = {"no": 0.0, "partly": 0.2, "yes": 0.5}
LEAST_NOISE = 0.02  # of a trait's mean: a trial without any lodging has no spread
FIXED = "same for all"


def trenotype_effects(
    plots: Plots, output: str, to_population: pd.Series, weights: pd.Series
) -> pd.Series:
    """What `output` would lose if one trenotype alone were multiplied by `to_population`."""
    ratios = to_population[list(TRENOTYPES)].to_numpy(dtype=float)
    scales = np.vstack([np.ones(len(ratios)), 1 + np.diag(ratios - 1)])
    values = (
        weights[plots.names].to_numpy()
        @ plots.grow([output], scales, np.arange(len(plots.names)))[0]
    )
    return pd.Series(values[0] - values[1:], TRENOTYPES)


def pinned_down(model: Bistage, data: Dataset, genotype: pd.Series) -> pd.DataFrame:
    """By trenotype: `known_pct` of its prior variance that the trials remove, and a verdict.

    This is the Laplace approximation. Each parent gives half of the variance, and learns from its
    own records, whose noise is taken to be the spread of their trial. Trenotypes that move the
    measured traits alike cannot be told apart, however many records there are.
    """
    observed = observed_seasons(data)
    traits = measured_traits(observed)
    noise = observed.groupby(["environment", "type", "day"])[traits].transform("std")
    noise = noise.clip(lower=LEAST_NOISE * observed[traits].abs().mean(), axis=1)
    precision = (observed[traits].notna() / noise**2).fillna(0.0).mul(observed["weight"], axis=0)

    spreads = np.array([model.population.crop.trenotypes[name].spread for name in TRENOTYPES])
    scales = np.exp(np.vstack([np.diag(spreads), -np.diag(spreads)]) / 2)
    female, male = parent_lines(observed)
    lines = list(dict.fromkeys(line.item() for line in parent_lines(pd.DataFrame([genotype]))))
    plots = Plots.of(model, genotype, data.environments, list(observed["environment"].unique()))
    variance = np.zeros(len(TRENOTYPES))
    for line in lines:
        own = (female == line) | (male == line)
        totals = precision[own].groupby([observed["environment"], observed["day"]]).sum()
        information = len(lines) * np.eye(len(TRENOTYPES))
        if own.any():
            places = pd.Index(plots.names).get_indexer(totals.index.get_level_values("environment"))
            days = totals.index.get_level_values("day").to_numpy(np.int64)
            slopes = np.subtract(*np.split(plots.grow(traits, scales, places, days), 2, axis=-1))
            information += np.einsum("tsi,st,tsj->ij", slopes, totals.to_numpy(), slopes)
        variance += np.diag(np.linalg.inv(information))
    known = pd.Series(1 - variance, TRENOTYPES).clip(lower=0.0).where(spreads > 0)
    verdict = pd.cut(known, [*VERDICTS.values(), np.inf], right=False, labels=list(VERDICTS))
    return pd.DataFrame(
        {"known_pct": 100 * known, "pinned_down": verdict.astype(str).fillna(FIXED)}
    )
