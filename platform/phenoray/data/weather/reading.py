"""A weather table to standard units at a regular step, checked and repaired once."""

import numpy as np
import pandas as pd

from phenoray.data.dataset import Environments
from phenoray.data.settings import DataSettings
from phenoray.data.table import Table, some
from phenoray.data.units import Conversion, spellings
from phenoray.data.weather.methods import Sun
from phenoray.data.weather.repair import LONGEST_GAP_DAYS, Rows, find_faults, impute
from phenoray.data.weather.soil import with_soil_summaries, with_water_limits
from phenoray.data.weather.variables import Variable, expected_variables
from phenoray.errors import InputError

_HOUR, _DAY = pd.Timedelta(hours=1), pd.Timedelta(days=1)
_DIM_SKY = 0.45  # of the radiation above the atmosphere; a clear sky lets 0.75 through
_MOST_IMPOSSIBLE = 0.05  # a larger share of one place's values points to a wrong unit


def read_weather(table: Table, environments: pd.DataFrame, settings: DataSettings) -> Environments:
    """The weather has the file's key (`environment` or `site`), `date` or `time`, the variables
    that were measured, and the marks `temperature_filled` and `rain_filled`.
    """
    table.require("environment", "site")
    key = "environment" if "environment" in table else "site"
    places = table.required_names(key, settings.aliases.environments)
    table.skip("site", "date")
    times, step = _read_times(table, places)
    hourly = step < _DAY
    variables = expected_variables(table.unused(), hourly=hourly)
    air = [variable.name for variable in variables[: 1 if hourly else 2]]
    columns = {v.name: _read_variable(table, v, places, step, v.name in air) for v in variables}
    table.note_unused()
    values = pd.DataFrame(columns).dropna(axis="columns", how="all")
    if absent := [name for name in air if name not in values]:
        raise InputError(f"{table.file} has no values for {some(absent)}. Fill them in.")
    measured = [variable for variable in variables if variable.name in values]

    seasons = environments.reset_index()
    unknown = ~places.isin([*seasons[key], *settings.exclusions.environments])
    table.note(key, f"rows for a place without a trial: {some(places[unknown].unique())}", unknown)
    values = _one_row_per_step(table, values, places, times, measured, hourly)
    values, run = _regular(values, seasons, key, hourly)
    weather = _repair(table, values, run, measured, air, hourly)
    for variable in variables:
        if variable.if_absent:
            gaps = weather[variable.name].isna() if variable in measured else len(weather)
            table.note(variable.name, f"not measured: {variable.if_absent}", gaps)

    weather = with_soil_summaries(weather).rename_axis([key, "time" if hourly else "date"])
    weather = weather.reset_index()
    if "radiation_mj_m2" in weather:
        _note_dim_radiation(table, weather, seasons.groupby(key)["latitude"].mean())
    if "soil_moisture_pct" in weather:
        site = weather[key] if key == "site" else weather[key].map(environments["site"])
        before = environments[["field_capacity_pct", "wilting_point_pct"]].count().sum()
        environments = with_water_limits(environments, weather["soil_moisture_pct"], site)
        after = environments[["field_capacity_pct", "wilting_point_pct"]].count().sum()
        message = "field capacities and wilting points estimated from the site's soil moisture"
        table.note("", message, after - before)
    return Environments(environments, weather)


def _note_dim_radiation(table: Table, weather: pd.DataFrame, latitude: pd.Series) -> None:
    """A place whose brightest days are all dim was probably given as PAR, or in another unit."""
    key, time = weather.columns[:2]
    days = weather.groupby([key, weather[time].dt.normalize()])["radiation_mj_m2"].sum(min_count=1)
    place, date = (days.index.get_level_values(level) for level in (0, 1))
    sun = Sun.at(latitude.reindex(place).to_numpy(), date.day_of_year.to_numpy())
    clearness = (days / np.maximum(sun.extraterrestrial_mj_m2(), 1)).groupby(level=0)
    dim = clearness.quantile(0.95).loc[lambda share: share < _DIM_SKY].index
    message = f"far below a clear sky even on the best days, so check the unit: {some(dim)}"
    table.note("radiation_mj_m2", message, place.isin(dim))


def _read_times(table: Table, places: pd.Series) -> tuple[pd.Series, pd.Timedelta]:
    """Each row's time, and the usual step between rows."""
    table.require("date", "time")
    key = "time" if "time" in table else "date"
    times = table.dates(key)
    table.refuse(times.isna(), key, "every row needs its date. Fill it in or delete the row.")
    steps = times.sort_values().groupby(places).diff()
    step = min(steps[steps > pd.Timedelta(0)].mode().tolist(), default=_DAY)
    if _HOUR < step < _DAY:
        raise InputError(
            f"{table.file}, column '{table.heading(key)}': the rows are {step / _HOUR:g} hours "
            "apart. Give hourly weather, or a row per day with tmin_c and tmax_c."
        )
    return times, min(step, _DAY)


def _read_variable(
    table: Table, variable: Variable, places: pd.Series, step: pd.Timedelta, required: bool
) -> pd.Series:
    """In the standard unit, with NaN in place of what is impossible."""
    stems = (variable.stem, *variable.also_called)
    known: dict[str, Conversion] = {}
    for stem in stems:
        known |= spellings(stem, variable.unit)
        if variable.unit == "mj_m2":
            known[f"{stem}_w_m2"] = Conversion(step.total_seconds() / 1e6)
    key = next((key for key in known if key in table), None)
    if key is None:
        if required:
            table.require(*list(known)[:2])
        for other in table.unused():
            if other in stems or other.rpartition("_")[0] in stems:
                raise InputError(
                    f"{table.file}, column '{table.heading(other)}': its unit is not known. "
                    f"Name it one of {some(list(known)[:6], 6)}."
                )
        return pd.Series(np.nan, index=table.rows)
    given = table.numbers(key)
    marks = (given <= -99) | given.isin([999, 999.9, 9999]) & (known[key].factor >= 0.1)
    table.note(key, "a mark such as -99, taken as missing", marks)
    values = given.mask(marks) * known[key].factor + known[key].offset
    if variable.unit == "pct":
        fractions = (values.groupby(places).transform("max") <= 1.05) & (values > 0)
        table.note(key, "fractions, read as percentages", fractions)
        values = values.mask(fractions, values * 100)

    low, high = variable.low, variable.high[step < _DAY]
    impossible = (values < low - variable.slack) | (values > high + variable.slack)
    if impossible.any():
        count = impossible.groupby(places).transform("sum")
        share = count / values.groupby(places).transform("count")
        table.refuse(
            impossible & (count > 3) & (share > _MOST_IMPOSSIBLE),
            key,
            f"{variable.name} lies between {low:g} and {high:g}. If the values are in another "
            f"unit, name the column for it: {some(list(known)[:6], 6)}.",
        )
    table.note(key, "impossible values, taken as missing", impossible)
    values = values.mask(impossible)
    table.note(key, "just past a physical limit, set to it", (values < low) | (values > high))
    return values.clip(low, high)


def _one_row_per_step(
    table: Table,
    values: pd.DataFrame,
    places: pd.Series,
    times: pd.Series,
    variables: list[Variable],
    hourly: bool,
) -> pd.DataFrame:
    """Indexed by place and by the day, or the hour, that each row falls in."""
    if not hourly:
        times = times.dt.normalize()
    index = pd.MultiIndex.from_arrays([places, times])
    repeated = pd.Series(index.duplicated(), index=table.rows)
    if repeated.any():
        # An hour comes twice when the clocks go back; anything more is two records mixed up.
        differs = repeated & ~values.assign(place=places, time=times).duplicated()
        if hourly:
            differs &= differs.groupby([places, times.dt.year]).transform("sum") > 2
        key = "time" if "time" in table else "date"
        table.refuse(differs, key, "an earlier row has other weather for it. Delete one.")
        table.note("", "rows for a time already given, merged", repeated)
    values = values.set_axis(index)
    if repeated.any():
        values = values.groupby(level=[0, 1]).mean()
    steps = [values.index.get_level_values(0), values.index.get_level_values(1).floor("h")]
    values = values.set_axis(pd.MultiIndex.from_arrays(steps))
    if not values.index.has_duplicates:
        return values
    table.note("", "rows merged into their hour", values.index.duplicated())
    by_hour = values.groupby(level=[0, 1])
    amounts = [variable.name for variable in variables if variable.is_amount]
    return by_hour.mean().assign(**by_hour[amounts].sum(min_count=1))


def _regular(
    values: pd.DataFrame, seasons: pd.DataFrame, key: str, hourly: bool
) -> tuple[pd.DataFrame, Rows]:
    """Add empty rows for short gaps, also between a season's ends and the nearest weather.

    Returns the rows in order, in whole days, and the unbroken run that each belongs to.
    """
    place, time = (values.index.get_level_values(level) for level in (0, 1))
    days = pd.DataFrame({"place": place, "day": time.normalize(), "recorded": True})
    ends = [
        pd.DataFrame({"place": seasons[key], "day": day, "recorded": False}).dropna()
        for day in (seasons["planting_date"], seasons["harvest_date"] - _DAY)
    ]
    days = pd.concat([days, *ends]).drop_duplicates(["place", "day"]).sort_values(["place", "day"])
    joined = days.groupby("place")["day"].diff() <= (LONGEST_GAP_DAYS + 1) * _DAY
    runs = days.groupby((~joined).cumsum().to_numpy()).agg(
        place=("place", "first"),
        first=("day", "first"),
        last=("day", "last"),
        recorded=("recorded", "any"),
    )
    runs = runs[runs["recorded"]]
    step = _HOUR if hourly else _DAY
    lengths = ((runs["last"] + _DAY - runs["first"]) // step).to_numpy()
    run = np.repeat(np.arange(len(runs)), lengths)
    offsets = np.arange(len(run)) - (np.cumsum(lengths) - lengths)[run]
    times = (runs["first"].to_numpy()[run] + offsets * step.to_numpy()).astype("datetime64[us]")
    return values.reindex(pd.MultiIndex.from_arrays([runs["place"].take(run), times])), run


def _repair(
    table: Table,
    values: pd.DataFrame,
    run: Rows,
    variables: list[Variable],
    air: list[str],
    hourly: bool,
) -> pd.DataFrame:
    for variable in variables:
        if variable.spike:
            faults = find_faults(values[variable.name].to_numpy(), run, variable.spike[hourly])
            table.note(variable.name, "sensor faults, taken as missing", faults)
            values[variable.name] = values[variable.name].mask(faults)
    if not hourly:
        swapped = values["tmax_c"] < values["tmin_c"]
        table.note("tmax_c", "below the day's minimum, so the two were swapped", swapped)
    memory_days = [variable.memory_days for variable in variables]
    estimates = impute(values.to_numpy(), run, 24 if hourly else 1, memory_days)
    limits = np.array([(variable.low, variable.high[hourly]) for variable in variables])
    weather = pd.DataFrame(estimates.clip(*limits.T), values.index, values.columns)
    filled = values.isna() & weather.notna()
    for name in weather:
        table.note(name, "gaps filled from the nearest similar days", filled[name])
    if not hourly:
        known = weather[air].notna().all(axis="columns")
        weather.loc[known, air] = np.sort(weather.loc[known, air].to_numpy(), axis=1)
    return weather.assign(
        temperature_filled=filled[air].any(axis="columns"), rain_filled=filled.get("rain_mm", False)
    )
