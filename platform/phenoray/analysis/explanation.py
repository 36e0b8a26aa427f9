"""Why a cross does well: its parents' shares and, with a crop model, its physiology."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from phenoray.analysis.parents import parent_shares, peers
from phenoray.data.dataset import Environments, Trait
from phenoray.models.predictor import Predictor

CURVES = [
    "biomass_dry_mg_ha",
    "leaf_stem_dry_mg_ha",
    "grain_dry_mg_ha",
    "leaf_area_index",
    "height_cm",
    "lodging_pct",
]
PEERS_GROWN = 60


@dataclass(frozen=True)
class Physiology:
    """What the crop model says. Effects and costs are in the unit of the trait."""

    trenotypes: pd.DataFrame  # `parent_shares`, `effect`, `known_pct` and `pinned_down`
    days: pd.DataFrame  # `environment`, `day`, `date`, `CURVES`, and each stress's cost
    typical: str  # the environment with the median biomass
    peer_curves: pd.DataFrame  # by day, the quartiles of `CURVES` there
    windless: int  # environments in which wind was not measured
    hours: pd.DataFrame | None


@dataclass(frozen=True)
class Explanation:
    genotype: pd.Series  # `genotype`, `female`, `male` and `type`
    trait: str
    weights: pd.Series  # by environment
    peers: int
    traits: pd.DataFrame  # `parent_shares` of each fitted trait
    physiology: Physiology | None

    @classmethod
    def of(
        cls,
        predictor: Predictor,
        genotype: pd.Series,
        trait: Trait,
        environments: Environments,
        weights: pd.Series,
        *,
        hourly: bool,
    ) -> "Explanation":
        population = peers(predictor.data.trials, genotype)

        def mean_predictions(genotypes: pd.DataFrame) -> pd.DataFrame:
            records = genotypes.merge(pd.DataFrame({"environment": weights.index}), how="cross")
            values = predictor.predict(records, environments)["predicted"].to_numpy()
            means = values.reshape(-1, len(genotypes), len(weights)) @ weights.to_numpy()
            return pd.DataFrame(means.T, columns=predictor.model.traits)

        traits = parent_shares(genotype, population, mean_predictions)
        model = predictor.model.crop_model()
        physiology = None
        if model is not None and trait.name in model.traits:
            physiology = _physiology(
                predictor, genotype, population, trait, environments, weights, hourly
            )
        return cls(genotype, trait.name, weights, len(population), traits, physiology)


def _physiology(
    predictor: Predictor,
    genotype: pd.Series,
    population: pd.DataFrame,
    trait: Trait,
    environments: Environments,
    weights: pd.Series,
    hourly: bool,
) -> Physiology:
    from phenoray.analysis.growth import daily_table
    from phenoray.analysis.plots import Plots
    from phenoray.analysis.stress import daily_costs
    from phenoray.analysis.trenotypes import pinned_down, trenotype_effects

    model, output = predictor.model.crop_model(), trait.standard
    assert model is not None and output is not None
    plots = Plots.of(model, genotype, environments, list(weights.index))
    table = parent_shares(genotype, population, lambda each: model.trenotypes(each).astype(float))
    effects = trenotype_effects(plots, output, table["population"] / table["value"], weights)
    table["effect"] = effects / trait.to_standard
    table = table.join(pinned_down(model, predictor.data, genotype))
    table["percentile"] = table["percentile"].where(table["known_pct"].notna())

    planting = environments.table.loc[plots.names, "planting_date"]
    costs = (daily_costs(plots, output) / trait.to_standard).add_suffix("_cost")
    days = daily_table(plots.curves, CURVES).join(costs, how="inner").reset_index()
    season = days.pop("season")
    days.insert(0, "environment", planting.index[season])
    days.insert(2, "date", planting.to_numpy()[season] + pd.to_timedelta(days["day"] - 1, "D"))

    by_biomass = days.groupby("environment")["biomass_dry_mg_ha"].last().sort_values()
    typical = by_biomass.index[len(by_biomass) // 2]
    grown = population.head(PEERS_GROWN).assign(environment=typical)
    others = daily_table(model.curves(grown, environments), CURVES)
    quartiles = others.groupby("day").quantile(np.array([0.25, 0.75])).unstack()
    windless = int((np.ptp(plots.weather.wind_m_s, axis=1) == 0).all(axis=1).sum())
    hours = plots.hours(planting) if hourly else None
    return Physiology(table, days, typical, quartiles, windless, hours)
