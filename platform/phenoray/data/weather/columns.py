"""A weather table's columns to variables in standard units."""

from dataclasses import replace

import numpy as np
import pandas as pd

from phenoray.data.table import Table, some
from phenoray.data.units import Conversion, spellings
from phenoray.data.weather.formats import WeatherFile
from phenoray.data.weather.methods import saturation_kpa
from phenoray.data.weather.variables import DEW_POINT, Variable, expected_variables

_MOST_IMPOSSIBLE = 0.05  # a larger share of one place's values points to a wrong unit
_STILL_HOURS = 48  # no wind at all for longer than this is a stuck anemometer
_NO_UNITS = ("direction", "dir", "gust", "min", "max", "flag", "qc", "code", "source")


def read_variables(file: WeatherFile, places: pd.Series, hours: pd.Series) -> pd.DataFrame:
    """For the rows of `places`, which are all daily or all shorter: each lasts its `hours`."""
    table, hourly = file.table, bool(hours.max() < 24)
    variables = expected_variables(table.keys(), hourly=hourly)

    def read(variable: Variable) -> pd.Series:
        return _read_variable(table, variable, places, hours)

    values = pd.DataFrame({variable.name: read(variable) for variable in variables})
    air = variables[: 1 if hourly else 2]
    if hourly and values["temperature_c"].isna().all():
        low, high = map(read, expected_variables([], hourly=False)[:2])
        values["temperature_c"] = (low + high) / 2
    for variable in air:
        if values[variable.name].isna().all() and not table.problems:
            if not any(key in table for key in _names(variable)):
                table.require(*list(_names(variable))[:2])
            table.problems.append(
                f"{table.file} has no values for '{variable.name}'. Fill them in."
            )
    if values["humidity_pct"].isna().all():
        saturation = saturation_kpa(values[[variable.name for variable in air]].to_numpy())
        vapour_kpa = _vapour_kpa(table, read(DEW_POINT), places.index)
        values["humidity_pct"] = (100 * vapour_kpa * (1 / saturation).mean(axis=1)).clip(0, 100)

    wind, height_m = values["wind_m_s"], file.wind_height_m
    if wind.isna().all():
        (variable,) = (variable for variable in variables if variable.stem == "wind")
        high = replace(variable, stem="wind_10m", also_called=("wind_speed_10m",))
        wind, height_m = read(high), 10.0
    if height_m != 2.0:
        table.note("", f"wind speeds at {height_m:g} m, brought down to 2 m", wind.notna())
        wind = wind * 4.87 / np.log(67.8 * height_m - 5.42)  # FAO-56 equation 47
    if wind.min() == 0:
        stuck = wind.groupby(places).transform("max") == 0
        stuck &= hours.groupby(places).transform("sum") > _STILL_HOURS
        table.note("", "wind that is always 0, taken as not measured", stuck)
        wind = wind.mask(stuck)
    return values.assign(wind_m_s=wind)


def _vapour_kpa(table: Table, dew_point_c: pd.Series, rows: pd.Index) -> pd.Series:
    """From the dew point, the vapour pressure or the specific humidity, whichever is there."""
    if dew_point_c.notna().any():
        return pd.Series(saturation_kpa(dew_point_c.to_numpy()), index=rows)
    if "specific_humidity_g_kg" in table:
        share = table.numbers("specific_humidity_g_kg", 0, 50) / 1000
        pressure_kpa = table.numbers("pressure_kpa", 40, 110).fillna(101.3)
        return (share * pressure_kpa / (0.622 + 0.378 * share))[rows]
    return table.numbers("vapour_pressure_hpa", 0, 100)[rows] / 10


def _names(variable: Variable) -> dict[str, Conversion]:
    stems = (variable.stem, *variable.also_called)
    known = spellings(stems, variable.unit)
    if variable.stem == "humidity":  # its size shows its unit
        known |= dict.fromkeys(stems, Conversion())
    return known


def _read_variable(
    table: Table, variable: Variable, places: pd.Series, hours: pd.Series
) -> pd.Series:
    """In the standard unit, with NaN in place of what is impossible."""
    stems, known = (variable.stem, *variable.also_called), _names(variable)
    key = next((key for key in known if key in table), None)
    if key is None:
        for other in table.unused():
            stem, _, ending = other.rpartition("_")
            if other in stems or (stem in stems and ending not in _NO_UNITS):
                table.problems.append(
                    f"{table.file}, column '{table.heading(other)}': its unit is not known. Name "
                    "it, or map it under `columns` in data.yaml, as one of "
                    f"{some(list(known)[:4])}."
                )
        return pd.Series(np.nan, index=places.index)
    conversion = known[key]
    given = table.numbers(key)[places.index]
    table.take_for(key, variable.name if key == variable.name else f"{variable.name}, from {key}")
    marks = (given <= -99) | given.isin([999, 999.9, 9999]) & (conversion.factor >= 0.1)
    table.note(key, "a mark such as -99, taken as missing", marks)
    factor = conversion.factor * (hours if conversion.per_hour else 1.0)
    if conversion.per_hour and variable.stem == "radiation" and "dayl_s" in table:
        factor = conversion.factor * table.numbers("dayl_s")[places.index] / 3600  # as in Daymet
    values = given.mask(marks) * factor + conversion.offset
    if variable.unit == "pct" and values.min() <= 1.05:
        fractions = (values.groupby(places).transform("max") <= 1.05) & (values > 0)
        table.note(key, "fractions, read as percentages", fractions)
        values = values.mask(fractions, values * 100)

    low, (daily, high) = variable.low, variable.high
    if hours.max() > 1:
        high = daily if hours.max() == 24 else min(daily, high * hours.max())
    impossible = (values < low - variable.slack) | (values > high + variable.slack)
    if impossible.any():
        count = impossible.groupby(places).transform("sum")
        share = count / values.groupby(places).transform("count")
        table.refuse(
            impossible & (count > 3) & (share > _MOST_IMPOSSIBLE),
            key,
            f"{variable.name} lies between {low:g} and {high:g}. If the values are in another "
            f"unit, name the column for it: {some(list(known)[:4])}.",
        )
    table.note(key, "impossible values, taken as missing", impossible)
    values = values.mask(impossible)
    table.note(key, "just past a physical limit, set to it", (values < low) | (values > high))
    return values.clip(low, high)
