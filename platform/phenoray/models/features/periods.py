"""A season as its mean day length and temperature in each 20 days, and regressions on those."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from phenoray.data.dataset import Environments
from phenoray.models.features.weather import daily_factors
from phenoray.models.interface import State

Values = NDArray[np.float64]

PERIOD_DAYS = 20
LEAST_TRIALS = 3  # to choose a penalty by leaving one out


def period_means(environments: Environments, names: Sequence[str], periods: int) -> Values:
    """(environments, 2, periods), over the days that were measured."""
    days = daily_factors(environments, names, range(periods * PERIOD_DAYS))
    both = np.stack([days[:, 0], (days[:, 1] + days[:, 2]) / 2], axis=1)
    by_period = np.ma.masked_invalid(both.reshape(len(names), 2, periods, PERIOD_DAYS))
    means: Values = by_period.mean(axis=-1, dtype=np.float64).filled(np.nan)
    return means


def period_scaling(means: Values) -> State:
    """One scale for all of a factor's periods, so that a steady period is not blown up."""
    masked = np.ma.masked_invalid(means)
    mean = masked.mean(axis=0)
    spread = (masked - mean).std(axis=(0, 2))[:, None] * np.sqrt(mean.size)
    return {"mean": mean.filled(np.nan), "scale": np.maximum(spread.filled(1.0), 1e-3)}


def scaled_periods(means: Values, scaling: State) -> NDArray[np.float32]:
    """(environments, columns), of total variance 1. What was not measured is average."""
    scaled = np.nan_to_num((means - scaling["mean"]) / scaling["scale"])
    return np.asarray(scaled.reshape(len(means), scaling["mean"].size), dtype=np.float32)


def ridge(weather: NDArray[np.float32], targets: Values, *, one_penalty: bool = False) -> Values:
    """(1 + weather columns, targets). A penalty is the best when each trial is left out in turn."""
    from sklearn.linear_model import RidgeCV

    if len(targets) < LEAST_TRIALS:
        return np.vstack([targets.mean(axis=0), np.zeros((weather.shape[1], targets.shape[1]))])
    search = RidgeCV(np.geomspace(0.1, 100, 7), alpha_per_target=not one_penalty)
    search.fit(weather.astype(float), targets)
    return np.vstack([search.intercept_, search.coef_.reshape(targets.shape[1], -1).T])
