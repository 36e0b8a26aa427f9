"""Rows at any step to one row per place and day, or per place and hour."""

import numpy as np
import pandas as pd

from phenoray.data.table import Table
from phenoray.data.weather.times import DAY, HOUR
from phenoray.data.weather.variables import expected_variables
from phenoray.errors import InputError


def one_row_per_step(
    table: Table,
    key: str,
    values: pd.DataFrame,
    places: pd.Series,
    times: pd.Series,
    steps: pd.Series,
) -> pd.DataFrame:
    """Indexed by place and by the day, or the hour, that each row falls in."""
    hourly = steps.max() < DAY
    variables = expected_variables(list(values), hourly=hourly)
    amounts = [variable.name for variable in variables if variable.is_amount]
    if not hourly:
        times = times.dt.normalize()
    index = pd.MultiIndex.from_arrays([places, times])
    repeated = pd.Series(index.duplicated(), index=values.index)
    if repeated.any():
        # An hour comes twice when the clocks go back; anything more is two records mixed up.
        differs = repeated & ~values.assign(place=places, time=times).duplicated()
        if hourly:
            differs &= differs.groupby([places, times.dt.year]).transform("sum") > 2 * (
                HOUR / steps
            )
        table.refuse(differs, key, "an earlier row has other weather for it. Delete one.")
        table.note("", "rows for a time already given, merged", repeated)
    values = values.assign(hours=steps / HOUR).set_axis(index)
    if repeated.any():
        values = values.groupby(level=[0, 1]).mean()
    if not hourly:
        return values.drop(columns="hours")
    if (long := values["hours"] > 1).any():
        table.note("", "rows more than an hour apart, with the hours between interpolated", long)
        values = pd.concat([values[~long], _subdivided(values[long], amounts)])
    place, time = (values.index.get_level_values(level) for level in (0, 1))
    values = values.set_axis(pd.MultiIndex.from_arrays([place, time.floor("h")]))
    # An hour with a reading absent has had its sun all the same, though not its rain.
    steady = [name for name in amounts if name != "rain_mm"]
    values[steady] = values[steady].div(values.pop("hours"), axis=0)
    if not values.index.has_duplicates:
        return values
    table.note("", "rows merged into their hour", values.index.duplicated())
    by_hour = values.groupby(level=[0, 1])
    return by_hour.mean().assign(rain_mm=by_hour["rain_mm"].sum(min_count=1))


def _subdivided(values: pd.DataFrame, amounts: list[str]) -> pd.DataFrame:
    """Long steps cut into parts that fit an hour: amounts are shared, and the rest interpolated."""
    minutes = (values["hours"] * 60).round().to_numpy(np.int64)
    part_minutes = np.gcd(minutes, 60)
    parts = minutes // part_minutes
    row = np.repeat(np.arange(len(values)), parts)
    part = np.arange(len(row)) - (np.cumsum(parts) - parts)[row]
    place, time = (values.index.get_level_values(level) for level in (0, 1))
    later = pd.MultiIndex.from_arrays([place, time + minutes.astype("timedelta64[m]")])
    change = (values.reindex(later).set_axis(values.index) - values).fillna(0.0)
    cut = values.take(row) + change.to_numpy()[row] * (part / parts[row])[:, None]
    shared = [*amounts, "hours"]
    cut[shared] = values[shared].to_numpy()[row] / parts[row, None]
    times = time[row] + (part * part_minutes[row]).astype("timedelta64[m]")
    return cut.set_axis(pd.MultiIndex.from_arrays([place[row], times]))


def join_files(named: list[tuple[str, pd.DataFrame]]) -> pd.DataFrame:
    """Files may overlap, as long as they agree where they do."""
    values = pd.concat([rows for _, rows in named])
    if not values.index.has_duplicates:
        return values
    by_step = values.groupby(level=[0, 1])
    differs = ((by_step.max() - by_step.min()) > 1e-6).any(axis="columns")
    if differs.any():
        place, time = differs.idxmax()
        files = " and ".join(file for file, rows in named if (place, time) in rows.index)
        raise InputError(
            f"{files} have different weather for '{place}' on {time:%Y-%m-%d}. Keep one of them."
        )
    return by_step.first()
