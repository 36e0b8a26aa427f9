"""Which rows of the weather make up each season, and whether they are enough."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from phenoray.data.dataset import Environments, positions_in
from phenoray.data.seasons import Values
from phenoray.data.table import some
from phenoray.data.weather.repair import LONGEST_GAP_DAYS
from phenoray.errors import InputError

MOST_FILLED = 0.2  # of a season's temperatures, or of its rain
SHORTEST_OPEN_SEASON_DAYS = 45  # hardly any crop flowers sooner
COLDEST_SEASON_C = 8.0  # 46 °C taken for °F is still below it


@dataclass(frozen=True)
class Calendar:
    """Seasons side by side. Past its own `days`, a season repeats its last day."""

    table: pd.DataFrame  # the environments, in the order asked for
    weather: pd.DataFrame
    days: NDArray[np.int64]
    dates: NDArray[np.datetime64]  # (environments, days)
    rows: NDArray[np.intp]  # (environments, days, 1 or 24), in `weather`; -1 where it has none

    @property
    def hourly(self) -> bool:
        return bool(self.rows.shape[2] > 1)

    def values(self, column: str) -> Values:
        """Shaped as `rows`, with NaN where the variable was not measured."""
        if column not in self.weather:
            return np.full(self.rows.shape, np.nan, dtype=np.float32)
        return np.append(self.weather[column].to_numpy(np.float32), np.float32("nan"))[self.rows]

    def too_often_filled(self, column: str) -> NDArray[np.bool_]:
        """The days with filled values, in the seasons that have more than `MOST_FILLED`."""
        share = np.nan_to_num(self.values(column)).mean(axis=2) * self.in_season()
        days: NDArray[np.bool_] = (share > 0) & (share.sum(axis=1) > MOST_FILLED * self.days)[
            :, None
        ]
        return days

    def in_season(self) -> NDArray[np.bool_]:
        return np.arange(self.dates.shape[1]) < self.days[:, None]

    def refuse(self, missing: NDArray[np.bool_], what: str, remedy: str) -> None:
        """Stop if any of these (environments, days) are missing, and say which."""
        missing = missing & self.in_season()
        short = np.flatnonzero(missing.any(axis=1))
        if not short.size:
            return
        first = short[0]
        edges = np.flatnonzero(np.diff(missing[first], prepend=False, append=False)).reshape(-1, 2)
        dates = self.dates[first]
        spans = ", ".join(f"{dates[start]} to {dates[stop - 1]}" for start, stop in edges[:3])
        others = f" Also incomplete: {some(self.table.index[short[1:]])}." if short[1:].size else ""
        raise InputError(
            f"The weather of environment '{self.table.index[first]}' lacks {what} on "
            f"{missing[first].sum()} of the {self.days[first]} days of its season: "
            f"{spans}{' and more' if len(edges) > 3 else ''}. {remedy}{others}"
        )


def by_step(
    environments: Environments, names: Sequence[str], open_season_days: int
) -> list[tuple[Environments, NDArray[np.intp]]]:
    """Daily and hourly weather apart, each with the positions in `names` that it serves.

    A season takes the hourly weather unless the daily covers more of it.
    """
    weather = environments.weather
    if weather is None or "date" not in weather or "time" not in weather:
        return [(environments, np.arange(len(names)))]
    parts = [
        replace(environments, weather=weather.dropna(subset=own).drop(columns=other))
        for own, other in (("time", "date"), ("date", "time"))
    ]
    table = _described(environments, names)
    hourly, daily = (_recorded(part, table, open_season_days)[2].sum(axis=1) for part in parts)
    chosen = [np.flatnonzero(hourly >= daily), np.flatnonzero(hourly < daily)]
    return [(part, served) for part, served in zip(parts, chosen, strict=True) if served.size]


def measured_days(
    environments: Environments, names: Sequence[str], open_season_days: int
) -> pd.DataFrame:
    """By environment: its `step`, its season's `days`, and how many have each variable."""
    tables = []
    for part, served in by_step(environments, names, open_season_days):
        table = _described(part, [names[at] for at in served])
        days, rows, known = _recorded(part, table, open_season_days)
        calendar = Calendar(table, part.weather, days, np.empty(known.shape, "datetime64[D]"), rows)
        counts = {"step": "hour" if calendar.hourly else "day", "days": days}
        counts["temperature"] = (
            known & ~(calendar.values("temperature_filled") > 0).any(axis=2)
        ).sum(axis=1)
        for name in ("rain_mm", "radiation_mj_m2", "humidity_pct", "wind_m_s", "soil_moisture_pct"):
            there = np.isfinite(calendar.values(name)).all(axis=2) & calendar.in_season()
            counts[name] = there.sum(axis=1)
        tables.append(pd.DataFrame(counts, index=table.index))
    return pd.concat(tables).loc[list(names)]


def _recorded(
    environments: Environments, table: pd.DataFrame, open_season_days: int
) -> tuple[NDArray[np.int64], NDArray[np.intp], NDArray[np.bool_]]:
    """Each season's planned days, its rows of the weather, and the days that have temperatures."""
    weather = environments.weather
    assert weather is not None
    planned = (table["harvest_date"] - table["planting_date"]).dt.days
    days = planned.fillna(open_season_days).to_numpy(np.int64)
    day = np.arange(days.max(initial=1))
    planting = table["planting_date"].to_numpy("datetime64[D]")
    rows = _find_rows(weather, table, planting[:, None] + day)
    air = weather[["temperature_c"] if "time" in weather else ["tmin_c", "tmax_c"]]
    known = np.asarray(np.append(air.notna().all(axis="columns"), False)[rows].all(axis=2))
    return days, rows, known & (day < days[:, None])


def season_calendar(
    environments: Environments, names: Sequence[str], open_season_days: int
) -> Calendar:
    """Raises `InputError` unless every season has its place, its date and its temperatures."""
    table, weather = _described(environments, names), environments.weather
    if weather is None:
        raise InputError(f"There is no weather for {some(names)}. Add weather.csv to the data.")
    planting = table["planting_date"].to_numpy("datetime64[D]")
    days, rows, known = _recorded(environments, table, open_season_days)
    recorded_days = np.where(known, np.arange(known.shape[1]) + 1, 0).max(axis=1)
    is_open = table["harvest_date"].isna().to_numpy()
    ends_early = is_open & (recorded_days >= SHORTEST_OPEN_SEASON_DAYS)
    days = np.where(ends_early, recorded_days, days)
    held = np.minimum(np.arange(days.max(initial=1)), days[:, None] - 1)
    season = np.arange(len(table))[:, None]
    calendar = Calendar(table, weather, days, planting[:, None] + held, rows[season, held])

    remedy = "Add those days to the weather, correct the dates, or exclude the environment"
    calendar.refuse(
        ~known[season, held],
        "temperatures",
        f"{remedy}: only gaps of up to {LONGEST_GAP_DAYS} days are filled.",
    )
    calendar.refuse(
        calendar.too_often_filled("temperature_filled"),
        "measured temperatures",
        f"{remedy}: at most {MOST_FILLED:.0%} of a season is filled.",
    )
    warmest_c = calendar.values("temperature_c" if calendar.hourly else "tmax_c").max(axis=(1, 2))
    if (cold := warmest_c < COLDEST_SEASON_C).any():
        raise InputError(
            f"The season of environment {some(table.index[cold])} never reaches "
            f"{COLDEST_SEASON_C:g} °C. Check its dates, and whether a column named for °F is in °C."
        )
    return calendar


def _described(environments: Environments, names: Sequence[str]) -> pd.DataFrame:
    table = environments.table.reindex(list(names))
    for column in ("planting_date", "latitude"):
        if (absent := table[column].isna()).any():
            raise InputError(
                f"There is no {column} for environment {some(table.index[absent])}. "
                "Add it to the environments file, or check the name."
            )
    return table


def _find_rows(
    weather: pd.DataFrame, table: pd.DataFrame, dates: NDArray[np.datetime64]
) -> NDArray[np.intp]:
    key = "environment" if "environment" in weather else "site"
    wanted_places = table["site"] if key == "site" else table.index.to_series()
    codes, places = pd.factorize(wanted_places)
    column, unit, per_day = ("time", "h", 24) if "time" in weather else ("date", "D", 1)
    # A place and a step make one sortable number; other places' rows sort below all of them.
    steps = weather[column].to_numpy(f"datetime64[{unit}]").astype(np.int64)
    have = (positions_in(pd.Index(places), weather[key]) << 32) + steps
    order = np.argsort(have, kind="stable")
    first_steps = (codes[:, None] << 32) + dates.astype(np.int64) * per_day
    wanted = first_steps[..., None] + np.arange(per_day)
    # The hours of a day follow one another, so only its first is searched for.
    found = np.searchsorted(have[order], first_steps)[..., None] + np.arange(per_day)
    rows = order[np.minimum(found, len(order) - 1)]
    return np.where(have[rows] == wanted, rows, -1)
