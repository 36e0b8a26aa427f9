"""Environments as the crop model sees them: weather tables, management and unexplained factors."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd
import torch
from numpy.typing import NDArray
from torch import Tensor

from phenoray.crop.day import Parameters
from phenoray.crop.preset import Crop
from phenoray.crop.tables import weather_tables
from phenoray.data.dataset import Environments
from phenoray.data.season_weather import season_weather
from phenoray.data.seasons import SeasonWeather

SOIL_WATER_CAPACITY_MM = 200.0  # where none is given: about 1.2 m of loam


class FieldFactor(NamedTuple):
    parameter: str  # that it multiplies
    spread: float  # prior standard deviation of its logarithm among fields


# What weather cannot explain about a field. Left out, it would be mistaken for genetics.
FIELD_FACTORS = {
    "fertility": FieldFactor("radiation_use_g_mj", 0.12),
    "soil_depth": FieldFactor("soil_water_capacity_mm", 0.15),
    "lateness": FieldFactor("flowering_c_day", 0.05),
    "leafiness": FieldFactor("plant_leaf_area_m2", 0.08),
    "grain_set": FieldFactor("harvest_index", 0.12),
    "stature": FieldFactor("stem_height_cm", 0.08),
    "shelter": FieldFactor("stem_strength", 0.8),
    "slow_ripening": FieldFactor("grain_fill_c_day", 0.06),
    "drying": FieldFactor("dry_down_per_mm", 0.3),
}


@dataclass(frozen=True)
class Fields:
    tables: Tensor  # (environments, days, the fields of `Weather`)
    management: Tensor  # (environments, 3): density, irrigation and soil water capacity
    days: NDArray[np.int64]

    @classmethod
    def of(cls, environments: Environments, names: Sequence[str], crop: Crop) -> "Fields":
        weather = season_weather(environments, names, open_season_days=crop.open_season_days)
        return cls.from_weather(weather, environments.table.loc[list(names)], crop)

    @classmethod
    def from_weather(cls, weather: SeasonWeather, table: pd.DataFrame, crop: Crop) -> "Fields":
        usual = {
            "plants_m2": crop.plants_m2,
            "irrigated": 0.0,
            "soil_water_capacity_mm": SOIL_WATER_CAPACITY_MM,
        }
        management = table.reindex(columns=list(usual)).astype(np.float32).fillna(usual)
        return cls(weather_tables(weather, crop), torch.tensor(management.to_numpy()), weather.days)

    def to(self, target: str | torch.device | torch.dtype) -> "Fields":
        return Fields(self.tables.to(target), self.management.to(target), self.days)


def factor_targets() -> Tensor:
    """(factors, parameters): 1 where a field factor multiplies a parameter."""
    return torch.tensor(
        [
            [float(name == factor.parameter) for name in Parameters._fields]
            for factor in FIELD_FACTORS.values()
        ]
    )
