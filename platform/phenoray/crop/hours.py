"""Hourly biomass and height: each day's growth, shared among its hours."""

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from phenoray.crop.day import TINY, at_planting
from phenoray.crop.phenotypes import MG_HA_PER_G_M2, SEEDLING_HEIGHT_CM
from phenoray.crop.preset import Crop
from phenoray.crop.season import Curves
from phenoray.crop.tables import hourly_light_mj_m2, hourly_thermal_time_c_day
from phenoray.data.seasons import SeasonWeather


def hourly_curves(
    curves: Curves, weather: SeasonWeather, environment: NDArray[np.intp], crop: Crop
) -> dict[str, Tensor]:
    """(hours, seasons). Biomass grows with usable light, and height with thermal time."""
    phenotypes, plant = curves.phenotypes, curves.plant
    days = len(phenotypes.height_cm)

    def by_hour(values: NDArray[np.float32]) -> Tensor:
        return torch.as_tensor(values[environment, :days]).permute(1, 2, 0).to(plant.plants_m2)

    temperature_c = by_hour(weather.temperature_c)
    light = hourly_light_mj_m2(
        by_hour(weather.radiation_mj_m2), temperature_c, plant.optimum_temperature_c
    )
    warmth = hourly_thermal_time_c_day(temperature_c, plant.base_temperature_c, crop)
    seedling_mg_ha = MG_HA_PER_G_M2 * at_planting(plant).leaf_g_m2
    seedling_cm = torch.full_like(seedling_mg_ha, SEEDLING_HEIGHT_CM)
    return {
        "biomass_dry_mg_ha": _spread(seedling_mg_ha, phenotypes.biomass_dry_mg_ha, light),
        "height_cm": _spread(seedling_cm, phenotypes.height_cm, warmth),
    }


def _spread(start: Tensor, daily: Tensor, hourly_weights: Tensor) -> Tensor:
    elapsed = (hourly_weights + TINY).cumsum(dim=1)
    mornings = torch.cat([start[None], daily[:-1]])
    return torch.lerp(mornings[:, None], daily[:, None], elapsed / elapsed[:, -1:]).flatten(0, 1)
