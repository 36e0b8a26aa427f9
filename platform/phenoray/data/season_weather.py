"""Checked weather to the dense arrays of whole seasons, deriving whatever was not measured."""

from collections.abc import Sequence

import numpy as np

from phenoray.data.dataset import Environments
from phenoray.data.seasons import SeasonWeather, Values
from phenoray.data.weather import methods
from phenoray.data.weather.calendar import Calendar, by_step, season_calendar
from phenoray.data.weather.methods import Floats

_TWILIGHT_DEGREES = -6.0


def season_weather(
    environments: Environments, names: Sequence[str], *, open_season_days: int
) -> SeasonWeather:
    """The seasons of these environments, in this order, from planting to harvest.

    Without a harvest date a season lasts `open_season_days`, or until its weather ends.
    Raises `InputError`, naming the environment and the dates, if much of a season is missing.
    """
    parts = by_step(environments, names, open_season_days)
    listed = np.array(names, dtype=object)
    seasons = [
        _season_weather(season_calendar(part, listed[served].tolist(), open_season_days))
        for part, served in parts
    ]
    if len(seasons) == 1:
        return seasons[0]
    order = np.argsort(np.concatenate([served for _, served in parts]))
    longest = max(season.rain_mm.shape[1] for season in seasons)

    def padded(values: np.ndarray) -> np.ndarray:
        if values.ndim == 1:
            return values
        return values[:, np.minimum(np.arange(longest), values.shape[1] - 1)]

    fields = zip(*(vars(season).values() for season in seasons), strict=True)
    return SeasonWeather(*(np.concatenate(list(map(padded, field)))[order] for field in fields))


def _season_weather(calendar: Calendar) -> SeasonWeather:
    day_of_year = (calendar.dates - calendar.dates.astype("datetime64[Y]")).astype(np.float32) + 1
    sun = methods.Sun.at(_by_environment(calendar, "latitude"), day_of_year)

    if calendar.hourly:
        temperature_c = calendar.values("temperature_c")
        tmin_c, tmax_c = temperature_c.min(axis=2), temperature_c.max(axis=2)
    else:
        tmin_c, tmax_c = calendar.values("tmin_c")[..., 0], calendar.values("tmax_c")[..., 0]
        temperature_c = methods.hourly_temperature_c(tmin_c, tmax_c, sun)
    saturation_kpa = methods.saturation_kpa(temperature_c)
    vapour_kpa = _vapour_kpa(calendar, saturation_kpa, tmin_c)

    radiation, wind = calendar.values("radiation_mj_m2"), calendar.values("wind_m_s")
    radiation_mj_m2 = _or(radiation.sum(axis=2), methods.daily_radiation_mj_m2(tmin_c, tmax_c, sun))
    wind_m_s = _or(wind.mean(axis=2), methods.DEFAULT_WIND_M_S)
    hourly_radiation = methods.hourly_radiation_mj_m2(radiation_mj_m2, sun)
    hourly_wind = methods.hourly_wind_m_s(wind_m_s)
    if calendar.hourly:
        hourly_radiation, hourly_wind = _or(radiation, hourly_radiation), _or(wind, hourly_wind)

    rain_mm, soil_wetness = _water(calendar)
    return SeasonWeather(
        days=calendar.days,
        temperature_c=temperature_c,
        radiation_mj_m2=hourly_radiation,
        vapour_deficit_kpa=np.maximum(saturation_kpa - vapour_kpa, 0),
        wind_m_s=hourly_wind,
        rain_mm=rain_mm,
        reference_et_mm=_or(
            calendar.values("evapotranspiration_mm").sum(axis=2),
            methods.reference_et_mm(
                tmin_c, tmax_c, radiation_mj_m2, vapour_kpa.mean(axis=2), wind_m_s, sun
            ),
        ),
        day_length_h=sun.hours_above(_TWILIGHT_DEGREES),
        soil_temperature_c=_or(
            calendar.values("soil_temperature_c").mean(axis=2),
            methods.seed_bed_temperature_c(temperature_c.mean(axis=2)),
        ),
        soil_wetness=soil_wetness,
    )


def _vapour_kpa(calendar: Calendar, saturation_kpa: Floats, tmin_c: Floats) -> Values:
    """(environments, days, 24 or 1). Without hourly humidity, it is steady through the day."""
    humidity = calendar.values("humidity_pct") / 100
    if not calendar.hourly:
        # The pressure at which the hours' relative humidities average to the day's.
        saturation_kpa = 1 / (1 / saturation_kpa).mean(axis=2, keepdims=True)
    return _or(humidity * saturation_kpa, methods.saturation_kpa(tmin_c)[..., None])


def _water(calendar: Calendar) -> tuple[Values, Values]:
    """Rain and soil wetness. A season with no record of either is well watered, not a drought."""
    rain_mm = calendar.values("rain_mm").sum(axis=2)
    wilting = _by_environment(calendar, "wilting_point_pct")
    available = _by_environment(calendar, "field_capacity_pct") - wilting
    moisture_pct = calendar.values("soil_moisture_pct").mean(axis=2)
    wetness = np.clip((moisture_pct - wilting) / available, 0, 1)
    unknown = np.isnan(rain_mm) & np.isnan(wetness)
    never_known = unknown.all(axis=1, keepdims=True)
    calendar.refuse(
        (unknown & ~never_known) | (calendar.too_often_filled("rain_filled") & np.isnan(wetness)),
        "rain",
        "Add it, with 0 for a dry day, or leave the whole season's rain empty to have the crop "
        "taken as well watered.",
    )
    return _or(rain_mm, 0.0), np.where(never_known, np.float32(1), wetness)


def _by_environment(calendar: Calendar, column: str) -> Values:
    values: Values = calendar.table.reindex(columns=[column]).to_numpy(np.float32)
    return values


def _or(measured: Floats, derived: Floats | float) -> Values:
    return np.where(np.isnan(measured), derived, measured)
