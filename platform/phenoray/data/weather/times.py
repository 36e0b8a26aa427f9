"""When each row of weather was recorded, in its place's standard time."""

import pandas as pd

from phenoray.data.table import Table
from phenoray.data.weather.formats import WeatherFile

HOUR, DAY = pd.Timedelta(hours=1), pd.Timedelta(days=1)
_TIME_OF_DAY = r"^(\d{1,2}):(\d\d)(?::(\d\d))?(?:\.\d+)? ?([ap])?\.?m?\.?$"


def read_times(table: Table) -> tuple[str, pd.Series, pd.Series]:
    """The column to blame, each row's time as written, and its hours ahead of UTC if given."""
    key = next((key for key in ("date", "doy", "day") if key in table), "time")
    offsets = pd.Series(float("nan"), index=table.rows)
    of_day = key != "time" and table.words("time").str.match(_TIME_OF_DAY).any()
    if "time" in table and not of_day:
        key = "time"
    if key in ("doy", "day") and "year" in table:
        times = _from_parts(table, key)
    else:
        table.require(*(["year"] if key == "doy" else ["date", "time", "day"]))
        times, offsets = table.dates_and_offsets(key)
    if of_day:
        parts = table.words("time").str.extract(_TIME_OF_DAY)
        table.refuse(parts[0].isna(), "time", "it has to be a time of day, such as 14:30.")
        hours, minutes = (parts[part].astype(float) for part in (0, 1))
        hours = hours.mask(parts[3].notna(), hours % 12 + 12 * (parts[3] == "p"))
        times = times.dt.normalize() + pd.to_timedelta(hours * 60 + minutes, unit="min")
    elif "hour" in table and key != "time":
        hours = table.numbers("hour", 0, 2400)
        if hours.max() > 24:  # as loggers write it: 1430
            hours = hours // 100 + hours % 100 / 60
        minutes = (hours * 60 + table.numbers("minute", 0, 59).fillna(0)).round()
        times = times.dt.normalize() + pd.to_timedelta(minutes, unit="min")
    table.skip("date", "year", "month", "day", "doy", "hour", "minute", "time_zone_offset")
    table.refuse(times.isna(), key, "every row needs its date. Fill it in or delete the row.")
    return key, times.astype("datetime64[us]"), offsets


def _from_parts(table: Table, key: str) -> pd.Series:
    year = table.numbers("year", 1800, 2200)
    by_month = key == "day" and "month" in table
    month = table.numbers("month", 1, 12) if by_month else pd.Series(1.0, index=table.rows)
    day = table.numbers(key, 1, 366)
    start = pd.to_datetime(pd.DataFrame({"year": year, "month": month, "day": 1}), errors="coerce")
    dates = start + pd.to_timedelta(day - 1, unit="D")
    beyond = dates.notna() & ((dates.dt.year != year) | (by_month & (dates.dt.month != month)))
    table.refuse(beyond, key, f"that {'month' if by_month else 'year'} has no such day.")
    return dates.mask(beyond)


def usual_steps(times: pd.Series, places: pd.Series, *, alone: pd.Timedelta) -> pd.Series:
    """The commonest step between the rows of each row's place, and at most a day."""
    codes = pd.Series(pd.factorize(places)[0])
    steps = times.sort_values().groupby(codes).diff().dt.round("min")
    counts = pd.DataFrame({"place": codes, "step": steps})[steps.sort_index() > pd.Timedelta(0)]
    ranked = counts.groupby(["place", "step"]).size().sort_values(ascending=False, kind="stable")
    usual = ranked.reset_index().drop_duplicates("place").set_index("place")["step"]
    steps = usual.reindex(codes).set_axis(times.index).astype("timedelta64[us]")
    return steps.fillna(usual.median() if len(usual) else alone).clip(upper=DAY)


def to_standard_time(
    file: WeatherFile,
    key: str,
    times: pd.Series,
    offsets: pd.Series,
    place: pd.Series,
    given_zone: str | None,
) -> pd.Series:
    """One place's times without summer time, which keeps noon near the sun's.

    `place` has its `latitude` and `longitude`, and `given_zone` is from data.yaml.
    """
    table = file.table
    clock = file.zone if file.zone is not None else given_zone or file.usual_zone
    own_zone = next((zone for zone in (given_zone, clock) if zone and zone != "UTC"), None)
    if offsets.notna().all():
        utc = times - pd.to_timedelta(offsets, unit="h")
    elif offsets.notna().any():
        table.refuse(offsets.isna(), key, "other times here give their zone. Add it to all.")
        return times
    elif clock:
        utc = _in_utc(times, clock)
        problem = f"clocks in {clock} skip that hour. Correct `timezone` in data.yaml."
        table.refuse(utc.isna(), key, problem)
    elif clock is None and _breaks(times) and (own_zone := _zone_at(place)):
        # A logger on summer time shows it, by a missing hour in spring or a double one in autumn.
        utc = _in_utc(times, own_zone)
        if utc.isna().any() or _breaks(utc) >= _breaks(times):
            return times
    else:
        return times
    if zone := own_zone or _zone_at(place):
        year = int(times.dt.year.median())
        ahead = min(pd.Timestamp(year, month, 15, tz=zone).utcoffset() for month in (1, 7))
    elif offsets.abs().max() > 0:
        ahead = offsets.min() * HOUR
    else:
        problem = "times in UTC need the site's longitude and latitude. Add them to `environments`."
        table.refuse(pd.Series(True, index=times.index[:1]), key, problem)
        return times
    standard = (utc + ahead).astype("datetime64[us]")
    table.note(key, f"times moved to standard time, UTC{ahead / HOUR:+g}", standard != times)
    return standard


def _in_utc(times: pd.Series, zone: str) -> pd.Series:
    summer = ~times.duplicated().to_numpy()  # of an hour that comes twice, the first
    return times.dt.tz_localize(zone, ambiguous=summer, nonexistent="NaT").dt.tz_convert(None)


def _breaks(times: pd.Series) -> int:
    steps = times.sort_values().diff().dropna()
    return int((steps != steps.median()).sum())


def _zone_at(place: pd.Series) -> str | None:
    if place[["latitude", "longitude"]].isna().any():
        return None
    import tzfpy

    return tzfpy.get_tz((place["longitude"] + 180) % 360 - 180, place["latitude"]) or None
