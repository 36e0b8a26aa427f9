"""Carries what was learnt about each trial over to new ones, by place, year and weather."""

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.linalg import cho_factor, cho_solve
from scipy.optimize import minimize
from scipy.spatial.distance import cdist

Values = NDArray[np.float64]

PLACE_COLUMNS = ["site", "year", "latitude", "longitude"]
CLIMATE_PREFIX = "climate_"  # of further columns, if the weather is to count
EARTH_RADIUS_KM = 6371.0
NEIGHBOURHOOD_KM, REGION_KM = 30.0, 500.0
# Each source starts with this share of the variance, and the last is the trial's own.
PRIOR_SHARES = np.array([0.12, 0.12, 0.12, 0.08, 0.3, 0.5])
SOURCES = len(PRIOR_SHARES) - 1
PRIOR_LOG_SD = 1.0


def similarities(first: pd.DataFrame, second: pd.DataFrame) -> Values:
    """(`SOURCES`, first, second): the same site, neighbours, region, region that year, weather."""

    def same(column: str) -> NDArray[np.bool_]:
        equal: NDArray[np.bool_] = first[column].to_numpy()[:, None] == second[column].to_numpy()
        return equal

    distance_km = np.linalg.norm(_position_km(first)[:, None] - _position_km(second), axis=-1)
    # Without coordinates, a site is close to itself alone.
    distance_km = np.where(np.isnan(distance_km), np.where(same("site"), 0, np.inf), distance_km)
    region = np.exp(-distance_km / REGION_KM)
    near = np.exp(-distance_km / NEIGHBOURHOOD_KM)
    return np.stack(
        [same("site"), near, region, region * same("year"), _like_weather(first, second)]
    )


def fit_kriging(places: pd.DataFrame, values: Values) -> Values:
    """The mean, the sources' variances, then a weight per place, for `krige`."""
    centred = values - values.mean()
    if not centred.any():
        return np.concatenate([[values.mean()], np.zeros(SOURCES + len(values))])
    sources = np.concatenate([similarities(places, places), np.eye(len(values))[None]])
    prior = np.log(PRIOR_SHARES * centred.var())

    def solve(log_variances: Values) -> tuple[Values, Values]:
        factor = cho_factor(np.tensordot(np.exp(log_variances), sources, 1))
        return cho_solve(factor, np.eye(len(values))), np.log(np.diag(factor[0]))

    def surprise(log_variances: Values) -> tuple[float, Values]:
        inverse, log_diagonal = solve(log_variances)
        weights = inverse @ centred
        pull = (log_variances - prior) / PRIOR_LOG_SD
        slopes = np.tensordot(sources, inverse - np.outer(weights, weights), 2)
        return (
            weights @ centred / 2 + log_diagonal.sum() + pull @ pull / 2,
            np.exp(log_variances) * slopes / 2 + pull / PRIOR_LOG_SD,
        )

    best = minimize(surprise, prior, jac=True, bounds=[(p - 8, p + 4) for p in prior]).x
    return np.concatenate([[values.mean()], np.exp(best[:-1]), solve(best)[0] @ centred])


def krige(fitted: Values, places: pd.DataFrame, new_places: pd.DataFrame) -> Values:
    """The expected value in a trial that has not been run."""
    mean, variances, weights = np.split(fitted, [1, 1 + SOURCES])
    expected: Values = mean + np.tensordot(variances, similarities(new_places, places), 1) @ weights
    return expected


def _position_km(places: pd.DataFrame) -> Values:
    latitude, longitude = np.radians(places[["latitude", "longitude"]].to_numpy(dtype=float)).T
    across = np.cos(latitude)
    axes = [across * np.cos(longitude), across * np.sin(longitude), np.sin(latitude)]
    position_km: Values = EARTH_RADIUS_KM * np.column_stack(axes)
    return position_km


def _like_weather(first: pd.DataFrame, second: pd.DataFrame) -> Values:
    """On the scale of `second`. What is not known counts as usual."""
    known = second.filter(like=CLIMATE_PREFIX)
    if known.empty:
        return np.zeros((len(first), len(second)))
    one, other = (
        ((each.reindex(columns=known.columns) - known.mean()) / (known.std() + 1e-6)).fillna(0.0)
        for each in (first, second)
    )
    likeness: Values = np.exp(-cdist(one, other, "sqeuclidean") / (2 * known.shape[1]))
    return likeness
