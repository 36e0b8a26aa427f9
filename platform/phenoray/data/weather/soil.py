"""Soil probes at several depths to one seed-bed temperature and one root-zone moisture."""

import numpy as np
import pandas as pd

from phenoray.data.weather.variables import depths_cm

_ROOT_ZONE_CM = 150.0
_AVAILABLE_PCT = 15.0  # between wilting point and field capacity, in a loam or a clay
_DRIEST_WILTING_PCT = 5.0  # of a sand


def with_soil_summaries(weather: pd.DataFrame) -> pd.DataFrame:
    """Add `soil_temperature_c` from the shallowest probe, and `soil_moisture_pct` from all."""
    columns = list(weather.columns)
    if (layers := depths_cm(columns, "soil_temperature")) and "soil_temperature_c" not in weather:
        weather = weather.assign(soil_temperature_c=weather[next(iter(layers))])
    if (layers := depths_cm(columns, "soil_moisture")) and "soil_moisture_pct" not in weather:
        depths = np.array(list(layers.values()), dtype=float)
        bounds = np.r_[0.0, (depths[1:] + depths[:-1]) / 2, np.inf].clip(max=_ROOT_ZONE_CM)
        # Root density falls linearly to nothing at the bottom of the root zone.
        shares = -np.diff((1 - bounds / _ROOT_ZONE_CM) ** 2)
        probes = weather[list(layers)]
        moisture = (probes.fillna(0.0) @ shares) / (probes.notna().astype(float) @ shares)
        weather = weather.assign(soil_moisture_pct=moisture)
    return weather


def with_water_limits(
    environments: pd.DataFrame, moisture_pct: pd.Series, site: pd.Series
) -> pd.DataFrame:
    """Estimate field capacity and wilting point where they are not given, from each site's record.

    A soil drains to field capacity within days, so that is near the top of what probes read. The
    bottom says little, since a wet site never dries: the wilting point is a typical range lower.
    """
    by_site = moisture_pct.groupby(site)
    wettest, driest = (environments["site"].map(by_site.quantile(q)) for q in (0.95, 0.01))
    given = environments["wilting_point_pct"]
    estimate = wettest.clip(lower=given.fillna(_DRIEST_WILTING_PCT) + _AVAILABLE_PCT)
    capacity = environments["field_capacity_pct"].fillna(estimate)
    wilting = given.fillna(np.minimum(driest, (capacity - _AVAILABLE_PCT).clip(lower=capacity / 4)))
    return environments.assign(field_capacity_pct=capacity, wilting_point_pct=wilting)
