"""Standard methods for the weather that was not measured.

Daily values are (environments, days) and hourly ones (environments, days, 24), in solar time.
FAO-56 is Allen et al. (1998), Crop evapotranspiration, FAO Irrigation and Drainage Paper 56.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.floating]  # results have the precision of the arguments

DEFAULT_WIND_M_S = 2.0  # FAO-56's stand-in: the mean of 2,000 stations
_HOURS = np.arange(24, dtype=np.float32) + 0.5
_COS_HOUR_ANGLE = np.cos(np.pi * (_HOURS - 12) / 12)
_WIND_SHAPE = 1 + 0.3 * np.cos(np.pi * (_HOURS - 14) / 12)


@dataclass(frozen=True)
class Sun:
    """The sine of the sun's elevation is `offset + amplitude * cos(hour angle)`."""

    offset: Floats
    amplitude: Floats
    nearness: Floats  # the inverse square of its relative distance

    @classmethod
    def at(cls, latitude: Floats, day_of_year: Floats) -> "Sun":
        """FAO-56 equations 23 and 24, with the latitude in degrees."""
        year_angle = 2 * np.pi * day_of_year / 365
        declination = 0.409 * np.sin(year_angle - 1.39)
        latitude = np.radians(np.clip(latitude, -89.9, 89.9))
        return cls(
            offset=np.sin(latitude) * np.sin(declination),
            amplitude=np.cos(latitude) * np.cos(declination),
            nearness=1 + 0.033 * np.cos(year_angle),
        )

    def hours_above(self, elevation_degrees: float) -> Floats:
        cosine = (float(np.sin(np.radians(elevation_degrees))) - self.offset) / self.amplitude
        hours: Floats = 24 / np.pi * np.arccos(np.clip(cosine, -1, 1))
        return hours

    def extraterrestrial_mj_m2(self) -> Floats:
        """FAO-56 equation 21."""
        sunset = self.hours_above(0.0) * (np.pi / 24)
        height = sunset * self.offset + self.amplitude * np.sin(sunset)
        radiation: Floats = np.maximum(24 * 60 / np.pi * 0.082 * self.nearness * height, 0)
        return radiation


def saturation_kpa(temperature_c: Floats) -> Floats:
    """FAO-56 equation 11."""
    pressure: Floats = 0.6108 * np.exp(17.27 * temperature_c / (temperature_c + 237.3))
    return pressure


def daily_radiation_mj_m2(tmin_c: Floats, tmax_c: Floats, sun: Sun) -> Floats:
    """Hargreaves' formula for an inland site (FAO-56 equation 50), at most a clear sky."""
    share: Floats = np.minimum(0.16 * np.sqrt(tmax_c - tmin_c), 0.75)
    return share * sun.extraterrestrial_mj_m2()


def hourly_temperature_c(tmin_c: Floats, tmax_c: Floats, sun: Sun) -> Floats:
    """A sine from the morning's minimum to sunset, then a decay to the next morning's.

    Reference: Parton and Logan (1981), Agric. Meteorol. 23, 205-216.
    """
    peak_lag_h, decay, minimum_lag_h = 2.0, 2.2, 1.0
    light_h = np.clip(sun.hours_above(0.0), 6, 20)[..., None]  # polar days still have a cycle
    low, high = tmin_c[..., None], tmax_c[..., None]
    coldest_h, sunset_h = 12 - light_h / 2 + minimum_lag_h, 12 + light_h / 2

    def by_day(hour: Floats) -> Floats:
        phase = (hour - coldest_h) * (np.pi / (light_h + 2 * peak_lag_h))
        return low + (high - low) * np.sin(phase)

    at_sunset = by_day(sunset_h)
    last_sunset = np.concatenate([at_sunset[:, :1], at_sunset[:, :-1]], axis=1)
    next_low = np.concatenate([low[:, 1:], low[:, -1:]], axis=1)
    morning = coldest_h > _HOURS
    start, end = np.where(morning, last_sunset, at_sunset), np.where(morning, low, next_low)
    night_share = ((_HOURS - sunset_h) % 24) / (24 - sunset_h + coldest_h)
    # Scaled so that the decay arrives at the minimum, which the plain exponential never does.
    floor = float(np.exp(-decay))
    by_night = end + (start - end) * (np.exp(-decay * night_share) - floor) / (1 - floor)
    return np.where(morning | (sunset_h < _HOURS), by_night, by_day(_HOURS))


def hourly_radiation_mj_m2(daily_mj_m2: Floats, sun: Sun) -> Floats:
    """Reference: Spitters et al. (1986), Agric. For. Meteorol. 38, 217-229."""
    sine = np.maximum(sun.offset[..., None] + sun.amplitude[..., None] * _COS_HOUR_ANGLE, 0)
    weight = sine * (1 + 0.4 * sine)
    weight[..., 11:13] += 1e-9  # the twilight of a polar night falls at noon
    hourly: Floats = weight * (daily_mj_m2 / weight.sum(axis=-1))[..., None]
    return hourly


def hourly_wind_m_s(daily_m_s: Floats) -> Floats:
    """Strongest in the early afternoon, when the air mixes most, and with the same daily mean."""
    hourly: Floats = daily_m_s[..., None] * _WIND_SHAPE
    return hourly


def reference_et_mm(
    tmin_c: Floats,
    tmax_c: Floats,
    radiation_mj_m2: Floats,
    vapour_kpa: Floats,
    wind_m_s: Floats,
    sun: Sun,
) -> Floats:
    """Penman-Monteith for short grass at sea level: FAO-56 equations 6, 13 and 37 to 40."""
    psychrometric_kpa_c = 0.0674
    mean_c = (tmin_c + tmax_c) / 2
    slope_kpa_c = 4098 * saturation_kpa(mean_c) / (mean_c + 237.3) ** 2
    deficit_kpa = np.maximum((saturation_kpa(tmin_c) + saturation_kpa(tmax_c)) / 2 - vapour_kpa, 0)
    clear_mj_m2 = np.maximum(0.75 * sun.extraterrestrial_mj_m2(), 0.01)
    clearness = 1.35 * np.clip(radiation_mj_m2 / clear_mj_m2, 0.3, 1) - 0.35
    emitted_mj_m2 = 4.903e-9 * ((tmin_c + 273.16) ** 4 + (tmax_c + 273.16) ** 4) / 2
    net_mj_m2 = 0.77 * radiation_mj_m2 - emitted_mj_m2 * clearness * (
        0.34 - 0.14 * np.sqrt(vapour_kpa)
    )
    drying = psychrometric_kpa_c * 900 / (mean_c + 273) * wind_m_s * deficit_kpa
    resistance = slope_kpa_c + psychrometric_kpa_c * (1 + 0.34 * wind_m_s)
    et_mm: Floats = np.maximum((0.408 * slope_kpa_c * net_mj_m2 + drying) / resistance, 0)
    return et_mm


def seed_bed_temperature_c(air_c: Floats) -> Floats:
    """The mean air temperature of the day and the two before: the top soil lags a little."""
    padded = np.pad(air_c, ((0, 0), (2, 0)), mode="edge")
    return (padded[:, 2:] + padded[:, 1:-1] + padded[:, :-2]) / 3
