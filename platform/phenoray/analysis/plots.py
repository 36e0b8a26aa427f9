"""One genotype in one field, taken out of the fitted crop model so that it can be altered."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
import torch
from numpy.typing import NDArray
from torch import Tensor

from phenoray.crop.fields import Fields
from phenoray.crop.hours import hourly_curves
from phenoray.crop.phenotypes import product_table
from phenoray.crop.preset import Crop
from phenoray.crop.season import Curves, Plants, Seasons
from phenoray.crop.tables import weather_tables
from phenoray.crop.trenotypes import TRENOTYPES
from phenoray.data.dataset import Environments
from phenoray.data.season_weather import season_weather
from phenoray.data.seasons import SeasonWeather
from phenoray.models.bistage.model import Bistage


@dataclass(frozen=True)
class Plots:
    """A genotype in some environments, a season each, with the fields' factors applied."""

    names: list[str]
    crop: Crop
    weather: SeasonWeather
    curves: Curves
    fields: Fields
    trenotypes: Tensor  # (environments, `TRENOTYPES`)
    product: Tensor  # (3, 1)

    @classmethod
    def of(
        cls, model: Bistage, genotype: pd.Series, environments: Environments, names: Sequence[str]
    ) -> "Plots":
        population = model.population
        crop, records = population.crop, pd.DataFrame({"environment": names, **genotype})
        weather = season_weather(environments, names, open_season_days=crop.open_season_days)
        curves = model.curves(records, environments)
        trenotypes, management = (
            torch.stack(curves.plant, dim=1).cpu().tensor_split([len(TRENOTYPES)], 1)
        )
        fields = Fields(weather_tables(weather, crop), management, weather.days)
        product = product_table([population.products[population.types.get_loc(genotype["type"])]])
        return cls(list(names), crop, weather, curves, fields, trenotypes, product)

    def hours(self, planting: pd.Series) -> pd.DataFrame:
        """Biomass and height at the end of each hour, in the weather's local time."""
        curves = hourly_curves(self.curves, self.weather, np.arange(len(self.names)), self.crop)
        tables = []
        for place, (name, days) in enumerate(zip(self.names, self.fields.days, strict=True)):
            times = planting[name] + pd.to_timedelta(np.arange(24 * days) + 1, "h")
            values = {key: each[: 24 * days, place].cpu().numpy() for key, each in curves.items()}
            tables.append(pd.DataFrame({"environment": name, "time": times, **values}))
        return pd.concat(tables, ignore_index=True)

    @torch.no_grad()
    def grow(
        self,
        outputs: Sequence[str],
        scales: NDArray[np.float64],
        places: NDArray[np.intp],
        days: NDArray[np.int64] | None = None,
    ) -> NDArray[np.float64]:
        """(outputs, places, variants), with the trenotypes times each row of `scales`."""
        trenotypes = self.trenotypes[places, None] * torch.tensor(scales, dtype=torch.float32)
        count = len(places) * len(scales)
        plants = Plants(trenotypes.flatten(0, 1), self.product.expand(-1, count))
        until = None if days is None else days.repeat(len(scales))
        seasons = Seasons(self.fields, np.arange(count), places.repeat(len(scales)), until)
        values = seasons.grow(plants, outputs).view(len(outputs), len(places), -1)
        return values.double().numpy()

    @torch.no_grad()
    def grow_in(self, output: str, place: int, tables: Tensor) -> NDArray[np.float64]:
        """One value for each of these variants of a place's weather tables."""
        count = len(tables)
        management = self.fields.management[place].expand(count, -1)
        fields = Fields(tables, management, self.fields.days[place].repeat(count))
        seasons = Seasons(fields, np.zeros(count, dtype=np.intp), np.arange(count))
        return (
            seasons.grow(Plants(self.trenotypes[[place]], self.product), [output])[0]
            .double()
            .numpy()
        )
