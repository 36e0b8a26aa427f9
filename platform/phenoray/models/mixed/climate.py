"""A season's weather as a few numbers, by which trials resemble each other."""

import numpy as np
import pandas as pd

from phenoray.data.dataset import Environments
from phenoray.data.season_weather import season_weather
from phenoray.models.kriging import CLIMATE_PREFIX

MONTHS, MONTH_DAYS = 4, 30


def monthly_weather(environments: Environments, names: list[str]) -> pd.DataFrame:
    """Means over each 30 days from planting; NaN for those after the season's end."""
    weather = season_weather(environments, names, open_season_days=MONTHS * MONTH_DAYS)
    daily = {
        "temperature_c": weather.temperature_c.mean(axis=2),
        "radiation_mj_m2": weather.radiation_mj_m2.sum(axis=2),
        "vapour_deficit_kpa": weather.vapour_deficit_kpa.mean(axis=2),
        "rain_mm": weather.rain_mm,
    }
    day = np.arange(weather.rain_mm.shape[1])
    columns = {"day_length_h": weather.day_length_h[:, : 2 * MONTH_DAYS].mean(axis=1)}
    for month in range(MONTHS):
        within = (day // MONTH_DAYS == month) & (day < weather.days[:, None])
        for name, values in daily.items():
            columns[f"{name}_{month}"] = pd.DataFrame(values).where(within).mean(axis=1).to_numpy()
    return pd.DataFrame(columns, index=names, dtype=float).add_prefix(CLIMATE_PREFIX)
