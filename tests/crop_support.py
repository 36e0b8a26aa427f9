"""Made-up weather and plants for the crop model's tests."""

import numpy as np
import pandas as pd
import torch

from phenoray.crop.fields import Fields
from phenoray.crop.phenotypes import product_table
from phenoray.crop.preset import load_crop
from phenoray.crop.season import Plants, Seasons
from phenoray.crop.trenotypes import TRENOTYPES, Bounds
from phenoray.data.seasons import SeasonWeather

SORGHUM = load_crop("sorghum")
CLIMATES = {
    "mild": {},
    "drought": {"rain_mm": 0.3, "mean_c": 26},
    "heat": {"mean_c": 32},
    "cold": {"mean_c": 14},
    "flood": {"rain_mm": 25.0},
    "gales": {"wind_m_s": 8.0},
    "measured soil": {"wetness": 0.35},
}


def weather(
    days=150, mean_c=23, rain_mm=4.0, wind_m_s=2.5, day_length_h=14.0, wetness=np.nan, sun=1.0
):
    """One season, with showers, warm and cool spells, and an autumn."""
    random = np.random.default_rng(3)
    hour = np.arange(24)
    autumn_c = 14 * np.linspace(0, 1, days) ** 6
    daily_c = mean_c - autumn_c + random.normal(0, 3, days)
    temperature_c = daily_c[:, None] + 6 * np.cos((hour - 15) * np.pi / 12)
    daylight = np.cos((hour - 12) * np.pi / 14).clip(0) * (abs(hour - 12) < 7)
    arrays = {
        "temperature_c": temperature_c,
        "radiation_mj_m2": sun * 2.8 * daylight * random.uniform(0.4, 1, (days, 1)),
        "vapour_deficit_kpa": 0.25 * np.exp(0.065 * temperature_c),
        "wind_m_s": wind_m_s * random.weibull(2, (days, 24)),
        "rain_mm": rain_mm * 4 * random.exponential(1, days) * (random.random(days) < 0.25),
        "reference_et_mm": (0.2 * daily_c).clip(0.5),
        "day_length_h": np.full(days, day_length_h),
        "soil_temperature_c": daily_c - 1,
        "soil_wetness": np.full(days, wetness),
    }
    return SeasonWeather(
        np.array([days]), **{name: each[None].astype(np.float32) for name, each in arrays.items()}
    )


def fields(season_weather, crop=SORGHUM, **management):
    return Fields.from_weather(season_weather, pd.DataFrame([management]), crop)


def plants(types=("grain",), crop=SORGHUM, scatter=0.0, **trenotypes):
    bounds = Bounds(crop)
    scores = torch.stack([bounds.typical_scores(name) for name in types])
    noise = torch.randn(scores.shape, generator=torch.Generator().manual_seed(1))
    values = bounds(scores + scatter * noise)
    for name, value in trenotypes.items():
        values[:, TRENOTYPES.index(name)] = value
    return Plants(
        values, product_table([(crop.plant_type(name) or crop).product for name in types])
    )


def seasons(field, count, days=None):
    return Seasons(field, np.arange(count), np.zeros(count, dtype=int), days)
