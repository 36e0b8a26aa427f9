"""What heat, drought and wind cost a crop on each day of its season.

A day's cost is what the crop gains when its relief from the stress starts on that day, and not on
the next. So the days add up exactly to the cost of the whole season.
"""

from dataclasses import replace

import numpy as np
import pandas as pd
import torch
from torch import Tensor

from phenoray.analysis.plots import Plots
from phenoray.crop.day import INITIAL_WETNESS, Weather
from phenoray.crop.tables import STILL_AIR_LOAD, weather_tables

STRESSES = ["heat", "drought", "wind"]
_SPARED_HEAT = ("light_", "dry_light_", "warmth", "heat_c_day")  # development keeps its pace
_WETNESS, _GALE = (Weather._fields.index(name) for name in ("measured_wetness", "gale"))


def daily_costs(plots: Plots, output: str) -> pd.DataFrame:
    """By `season` and `day`: how much more of `output` each stress's relief gives."""
    actual, relieved, tables = plots.fields.tables, _relieved(plots), []
    for place, days in enumerate(plots.fields.days):
        from_day = (torch.arange(days) >= torch.arange(days + 1)[:, None])[..., None]
        costs = {}
        for stress, spared in relieved.items():
            variants = torch.where(from_day, spared[place, :days], actual[place, :days])
            costs[stress] = -np.diff(plots.grow_in(output, place, variants))
        tables.append(pd.DataFrame(costs, np.arange(days) + 1))
    return pd.concat(tables, keys=range(len(tables)), names=["season", "day"]) + 0.0  # no -0


def _relieved(plots: Plots) -> dict[str, Tensor]:
    actual, crop, flows = plots.fields.tables, plots.crop, plots.curves.flows
    mild_c = np.minimum(plots.weather.temperature_c, crop.heat_threshold_c)
    mild = weather_tables(replace(plots.weather, temperature_c=mild_c), crop)
    spared = torch.tensor([name.startswith(_SPARED_HEAT) for name in Weather._fields])

    # The soil is topped up only on days of thirst, so that waterlogging stays as it was.
    thirsty, watered = (flows.water_comfort.T < 0.999).cpu(), actual.clone()
    capacity_mm, water_mm = (
        plots.curves.plant.soil_water_capacity_mm,
        plots.curves.phenotypes.state.soil_water_mm,
    )
    evenings = torch.cat([INITIAL_WETNESS * capacity_mm[None], water_mm[:-1]])
    wetness = ((evenings + flows.measured_correction_mm) / capacity_mm).T.cpu()
    watered[..., _WETNESS] = torch.where(thirsty, wetness.clamp(min=INITIAL_WETNESS), wetness)

    calm = actual.clone()
    calm[..., _GALE] = STILL_AIR_LOAD
    return dict(zip(STRESSES, [torch.where(spared, mild, actual), watered, calm], strict=True))
