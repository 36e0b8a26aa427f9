"""Six daily weather factors around planting, with NaN for whatever was not measured."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from phenoray.data.dataset import Environments
from phenoray.data.weather.methods import Sun

FACTORS = ["day_length_h", "tmin_c", "tmax_c", "rain_mm", "humidity_pct", "radiation_mj_m2"]
_FILLED = {"tmin_c": "temperature_filled", "tmax_c": "temperature_filled", "rain_mm": "rain_filled"}
_FROM_HOURS = {
    "tmin_c": ("temperature_c", "min"),
    "tmax_c": ("temperature_c", "max"),
    "rain_mm": ("rain_mm", "sum"),
    "humidity_pct": ("humidity_pct", "mean"),
    "radiation_mj_m2": ("radiation_mj_m2", "sum"),
    "temperature_filled": ("temperature_filled", "mean"),
    "rain_filled": ("rain_filled", "mean"),
}


def daily_factors(
    environments: Environments, names: Sequence[str], days: range
) -> NDArray[np.float32]:
    """(environments, `FACTORS`, days), where day 0 is the day of planting.

    Day length, from sunrise to sunset, needs only the latitude and the date.
    """
    table = environments.table.reindex(list(names))
    dates = table["planting_date"].to_numpy("datetime64[D]")[:, None] + np.array(days)
    day_of_year = (dates - dates.astype("datetime64[Y]")) / np.timedelta64(1, "D") + 1
    factors = np.full((len(table), len(FACTORS), len(days)), np.nan, dtype=np.float32)
    factors[:, 0] = Sun.at(table[["latitude"]].to_numpy(np.float64), day_of_year).hours_above(0.0)
    if (weather := environments.weather) is not None:
        key = "environment" if "environment" in weather else "site"
        places = table["site"] if key == "site" else table.index
        daily = _by_day(weather[weather[key].isin(places)], key)
        wanted = pd.MultiIndex.from_arrays([np.repeat(places, len(days)), dates.ravel()])
        values = daily.reindex(wanted).to_numpy(np.float32)
        factors[:, 1:] = values.reshape(len(table), len(days), len(FACTORS) - 1).transpose(0, 2, 1)
    return factors


def missing_weather(
    factors: NDArray[np.float32], names: Sequence[str], days: range
) -> pd.DataFrame:
    """A row per environment and factor with days missing: how many, the first and the last."""
    place, factor, day = np.nonzero(np.isnan(factors))
    cells = pd.DataFrame(
        {
            "environment": pd.Index(names)[place],
            "factor": pd.Index(FACTORS)[factor],
            "day": np.array(days)[day],
        }
    )
    by_factor = cells.groupby(["environment", "factor"], sort=False)["day"]
    return by_factor.agg(days="size", first_day="min", last_day="max").reset_index()


def _by_day(weather: pd.DataFrame, key: str) -> pd.DataFrame:
    """A day that was mostly filled in on reading counts as missing."""
    if "time" in weather and "date" in weather:  # some places have hours, and others days
        hourly = _by_day(weather.dropna(subset="time").drop(columns="date"), key)
        return hourly.combine_first(
            _by_day(weather.dropna(subset="date").drop(columns="time"), key)
        )
    if "time" in weather:
        days = weather.groupby([weather[key].astype(str), weather["time"].dt.normalize()])
        daily = pd.DataFrame(
            {
                name: days[column].agg(how).where(days[column].count() == 24)
                for name, (column, how) in _FROM_HOURS.items()
                if column in weather
            }
        )
    else:
        daily = weather.astype({key: str}).set_index([key, "date"])
    daily = daily.reindex(columns=list(_FROM_HOURS)).astype(np.float32)
    for factor, filled in _FILLED.items():
        daily[factor] = daily[factor].mask(daily[filled] > 0.5)
    return daily[FACTORS[1:]]
