"""Made-up hourly weather and soil readings for a continental summer, with droughts and storms."""

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.signal import lfilter

Values = NDArray[np.float64]

FIRST_DAY, DAYS = "04-20", 205
SOIL_TEMPERATURE_DEPTHS_CM, SOIL_MOISTURE_DEPTHS_CM = (10, 30, 60, 125), (30, 60, 125)
WILTING_PCT, FIELD_CAPACITY_PCT, SOIL_STORE_MM = 15.0, 35.0, 220.0
GALES_PER_YEAR = 0.6


def hourly_weather(year: int, latitude: float, random: np.random.Generator) -> pd.DataFrame:
    """The 13 variables of Ni et al. (2025), from late April to early November."""
    time = pd.date_range(f"{year}-{FIRST_DAY}", periods=24 * DAYS, freq="h")
    day_of_year, hour = time.day_of_year.to_numpy(), time.hour.to_numpy() + 0.5

    wet_day = random.random(DAYS) < random.uniform(0.16, 0.36)
    daily_rain_mm = wet_day * random.gamma(0.8, 14.0, DAYS)
    shower = random.dirichlet(np.full(24, 0.08), DAYS)
    clearness = _through_the_day(np.where(wet_day, 0.4, 0.68) + random.normal(0, 0.05, DAYS))

    declination = 0.409 * np.sin(2 * np.pi * day_of_year / 365 - 1.39)
    sun_height = np.sin(np.radians(latitude)) * np.sin(declination) + np.cos(
        np.radians(latitude)
    ) * np.cos(declination) * np.cos((hour - 12) * np.pi / 12)
    radiation_mj_m2 = 4.8 * clearness * sun_height.clip(0)

    normal_c = 9.5 - 0.8 * (latitude - 42) + 14.5 * np.cos(2 * np.pi * (day_of_year - 200) / 365)
    spells_c = random.normal(0, 0.9) + _through_the_day(_persistent(random.normal(0, 2, DAYS), 0.7))
    swing_c = 9 * clearness
    temperature_c = normal_c + spells_c + swing_c * np.cos((hour - 15) * np.pi / 12)
    humidity_pct = 100 * np.exp(0.06 * (normal_c + spells_c - swing_c - 0.5 - temperature_c))

    breeze_m_s = _through_the_day(random.gamma(6, 0.45, DAYS))
    wind_m_s = breeze_m_s * (1 + 0.3 * np.cos((hour - 14) * np.pi / 12))
    for start in random.integers(80 * 24, 150 * 24, random.poisson(GALES_PER_YEAR)):
        wind_m_s[start : start + 5] += random.uniform(12, 20) * np.array([0.5, 1, 1, 0.8, 0.4])

    evapotranspiration_mm = radiation_mj_m2 * (0.1 + 0.005 * temperature_c.clip(0))
    wetness = _wetness(daily_rain_mm, evapotranspiration_mm.reshape(DAYS, 24).sum(axis=1))
    moisture_pct = WILTING_PCT + (FIELD_CAPACITY_PCT - WILTING_PCT) * _through_the_day(wetness)
    columns = {
        "temperature_c": temperature_c,
        "humidity_pct": humidity_pct,
        "radiation_mj_m2": radiation_mj_m2,
        "rain_mm": (daily_rain_mm[:, None] * shower).ravel(),
        "wind_m_s": wind_m_s,
        "evapotranspiration_mm": evapotranspiration_mm,
    }
    for depth_cm in SOIL_TEMPERATURE_DEPTHS_CM:
        columns[f"soil_temperature_{depth_cm}cm_c"] = _damped(temperature_c, 0.1 * depth_cm**1.8)
    for depth_cm in SOIL_MOISTURE_DEPTHS_CM:
        columns[f"soil_moisture_{depth_cm}cm_pct"] = _damped(moisture_pct, depth_cm)
    return pd.DataFrame(columns, index=time.rename("time")).round(3).reset_index()


def _through_the_day(daily: Values) -> Values:
    hourly: Values = np.interp(np.arange(24 * DAYS) / 24 - 0.5, np.arange(DAYS), daily)
    return hourly


def _persistent(shocks: Values, memory: float) -> Values:
    series: Values = lfilter([1.0], [1.0, -memory], shocks)
    return series


def _damped(hourly: Values, lag_h: float) -> Values:
    start = float(hourly[:24].mean())
    return start + _persistent((hourly - start) / lag_h, 1 - 1 / lag_h)


def _wetness(rain_mm: Values, reference_et_mm: Values) -> Values:
    """Under a generic crop, as a station's probes would see it."""
    cover = np.interp(np.arange(DAYS), [20, 80, 150, 190], [0.3, 1.3, 1.3, 0.3])
    wetness, level = np.empty(DAYS), 1.0
    for day in range(DAYS):
        used_mm = cover[day] * reference_et_mm[day] * min(1.0, 2.5 * level)
        level = wetness[day] = min(1.0, level + (rain_mm[day] - used_mm) / SOIL_STORE_MM)
    return wetness
