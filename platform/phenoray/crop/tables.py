"""Hourly weather summed into one row per day, once for all the hybrids of an environment.

Responses that depend on a trenotype are summed at four of its values, and the cubic through those
is stored. A season then evaluates the cubic at its own value, and never visits an hour.
"""

import numpy as np
import torch
from torch import Tensor

from phenoray.crop.day import Weather
from phenoray.crop.preset import Crop, Trenotype
from phenoray.data.seasons import SeasonWeather

ACTIVE_SHARE = 0.5  # of solar radiation that is photosynthetically active
HALF_SATURATION_MJ_M2 = 3.0  # active radiation in an hour that halves a canopy's efficiency
REFERENCE_LIGHT_MJ_M2 = 1.0  # active radiation in an hour at which radiation use is as stated
COLD_WIDTH_C, HOT_WIDTH_C = 16.0, 14.0  # from the optimum to half the rate of photosynthesis
FROST_START_C, FROST_KILL_C = -1.0, -4.0
CALM_M_S, GALE_M_S = 3.0, 8.0
STILL_AIR_LOAD = 0.003  # stalks also rot and break without wind
RUNOFF_RETENTION_MM = 100.0  # of the SCS curve number method: a number of about 72
SURFACE_DRYING_PER_DAY, SURFACE_WET_MM = 0.4, 8.0
DRY_SURFACE_EVAPORATION = 0.15  # as a share of that from a wet surface


def hourly_thermal_time_c_day(temperature_c: Tensor, base_c: Tensor, crop: Crop) -> Tensor:
    """Reference: Hammer et al. (2010), J. Exp. Bot. 61, 2185-2202."""
    optimum_c, maximum_c = crop.development_optimum_c, crop.development_maximum_c
    falling_c = (maximum_c - temperature_c) * ((optimum_c - base_c) / (maximum_c - optimum_c))
    return torch.minimum(temperature_c - base_c, falling_c).relu_().div_(24)


def hourly_light_mj_m2(radiation_mj_m2: Tensor, temperature_c: Tensor, optimum_c: Tensor) -> Tensor:
    """The light that a full canopy can use: less in cold, in heat and in glare."""
    active_mj_m2 = ACTIVE_SHARE * radiation_mj_m2
    unsaturated = (HALF_SATURATION_MJ_M2 + REFERENCE_LIGHT_MJ_M2) / (
        HALF_SATURATION_MJ_M2 + active_mj_m2
    )
    excess_c = temperature_c - optimum_c
    distance = torch.maximum(excess_c / HOT_WIDTH_C, excess_c / -COLD_WIDTH_C)
    return active_mj_m2 * unsaturated / distance.square_().square_().add_(1)


def weather_tables(weather: SeasonWeather, crop: Crop) -> Tensor:
    """(environments, days, the fields of `Weather`)."""
    temperature_c = torch.as_tensor(weather.temperature_c)
    base = _Cubic(crop.trenotypes["base_temperature_c"])
    optimum = _Cubic(crop.trenotypes["optimum_temperature_c"])
    thermal_time = [
        hourly_thermal_time_c_day(temperature_c, node, crop).sum(-1) for node in base.nodes
    ]
    radiation_mj_m2 = torch.as_tensor(weather.radiation_mj_m2)
    deficit_kpa = torch.as_tensor(weather.vapour_deficit_kpa)
    light = [hourly_light_mj_m2(radiation_mj_m2, temperature_c, node) for node in optimum.nodes]

    rain_mm = torch.as_tensor(weather.rain_mm)
    storm_mm = (rain_mm - 0.2 * RUNOFF_RETENTION_MM).relu()
    surface_mm = np.array(weather.rain_mm, dtype=np.float64)
    for day in range(1, surface_mm.shape[1]):  # `scipy.signal` takes half a second to import
        surface_mm[:, day] += (1 - SURFACE_DRYING_PER_DAY) * surface_mm[:, day - 1]
    wet_surface = (torch.as_tensor(surface_mm).float() / SURFACE_WET_MM).clamp(
        DRY_SURFACE_EVAPORATION, 1
    )
    reference_et_mm = torch.as_tensor(weather.reference_et_mm)
    gust = (torch.as_tensor(weather.wind_m_s) - CALM_M_S).relu_().div_(GALE_M_S)
    frost = (FROST_START_C - temperature_c.amin(-1)) / (FROST_START_C - FROST_KILL_C)

    columns = Weather(
        torch.full_like(rain_mm, base.centre),
        *base.through(thermal_time),
        torch.full_like(rain_mm, optimum.centre),
        *optimum.through([hours.sum(-1) for hours in light]),
        *optimum.through([(hours * deficit_kpa).sum(-1) for hours in light]),
        warmth=((temperature_c - 25) * (np.log(2) / 10)).exp_().mean(-1),
        heat_c_day=(temperature_c - crop.heat_threshold_c).relu_().mean(-1),
        frost=frost.clamp(0, 1),
        gale=STILL_AIR_LOAD + gust.square_().square_().mean(-1),
        day_length_h=torch.as_tensor(weather.day_length_h),
        soil_temperature_c=torch.as_tensor(weather.soil_temperature_c),
        infiltration_mm=rain_mm - storm_mm**2 / (storm_mm + RUNOFF_RETENTION_MM),
        reference_et_mm=reference_et_mm,
        bare_soil_evaporation_mm=reference_et_mm * wet_surface,
        measured_wetness=torch.as_tensor(weather.soil_wetness).nan_to_num(-1.0),
    )
    return torch.stack(columns, dim=-1)


class _Cubic:
    """Interpolation over a trenotype's range, at Chebyshev's nodes."""

    def __init__(self, trenotype: Trenotype) -> None:
        self.centre = (trenotype.low + trenotype.high) / 2
        offsets = np.polynomial.chebyshev.chebpts1(4) * (trenotype.high - self.centre)
        self.nodes = torch.tensor(self.centre + offsets, dtype=torch.float32)
        self._solver = torch.tensor(np.linalg.inv(np.vander(offsets, increasing=True))).float()

    def through(self, values: list[Tensor]) -> tuple[Tensor, Tensor, Tensor, Tensor]:
        constant, linear, square, cube = torch.tensordot(self._solver, torch.stack(values), 1)
        return constant, linear, square, cube
