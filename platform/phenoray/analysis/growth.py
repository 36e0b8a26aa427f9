"""The crop model's growth curves, as tables."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from phenoray.crop.season import Curves
from phenoray.data.dataset import RECORD_COLUMNS, Dataset
from phenoray.models.bistage.model import Bistage
from phenoray.models.bistage.observations import AT_HARVEST, measured_traits, observed_seasons

SEASONS_PER_TYPE = 100
FEWEST_SAMPLED = 8  # records of a type, for its curve to be that of the sampled ones alone


def daily_table(curves: Curves, outputs: Sequence[str]) -> pd.DataFrame:
    """By `season` and `day` after planting, in standard units. Past harvest they stand still."""
    values = {name: getattr(curves.phenotypes, name).T.cpu().numpy() for name in outputs}
    seasons, days = next(iter(values.values())).shape
    index = pd.MultiIndex.from_product(
        [range(seasons), range(1, days + 1)], names=["season", "day"]
    )
    return pd.DataFrame({name: each.ravel() for name, each in values.items()}, index)


@dataclass(frozen=True)
class TypeCurves:
    bands: pd.DataFrame  # `type`, `output`, `day`, and `mean`, `25%` and `75%` over seasons
    samples: pd.DataFrame  # `type`, `output`, `day`, and the `mean` and `size` of the samples

    @classmethod
    def of(cls, model: Bistage, data: Dataset) -> "TypeCurves":
        """After figure 7 of Ni et al. (2025): biomass and height in the trials, by type."""
        observed = observed_seasons(data)
        samples = observed[observed["day"] < AT_HARVEST].dropna(axis=1, how="all")
        sampled = measured_traits(samples)
        weighed = "leaf_stem_dry_mg_ha" if "leaf_stem_dry_mg_ha" in sampled else "biomass_dry_mg_ha"
        outputs = [weighed, "height_cm"]

        # Where there are samples, the curves are of the same plots, so that the two compare.
        records = observed.assign(sampled=observed["day"] < AT_HARVEST)
        records = records.groupby(RECORD_COLUMNS, as_index=False)["sampled"].any()
        few = records.groupby("type")["sampled"].transform("sum") < FEWEST_SAMPLED
        records = records[records["sampled"] | few].sample(frac=1, random_state=0)
        records = records.groupby("type").head(SEASONS_PER_TYPE).reset_index(drop=True)

        curves = model.curves(records, data.environments)
        tables = []
        for name in outputs:
            values = getattr(curves.phenotypes, name).cpu().numpy()
            for kind, seasons in records.groupby("type").indices.items():
                low, high = np.quantile(values[:, seasons], [0.25, 0.75], axis=1)
                band = {"mean": values[:, seasons].mean(axis=1), "25%": low, "75%": high}
                days = np.arange(len(values)) + 1
                tables.append(pd.DataFrame({"type": kind, "output": name, "day": days, **band}))
        long = samples.reindex(columns=["type", "day", *outputs]).melt(
            ["type", "day"], var_name="output"
        )
        means = long.dropna().groupby(["type", "output", "day"])["value"].agg(["mean", "size"])
        return cls(pd.concat(tables), means.reset_index())
