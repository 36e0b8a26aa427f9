"""A simulated sorghum breeding programme: its data folder, and the truth behind it."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
import torch
from numpy.typing import NDArray

from phenoray.crop.fields import FIELD_FACTORS, Fields
from phenoray.crop.preset import load_crop
from phenoray.crop.season import Seasons
from phenoray.crop.trenotypes import TRENOTYPES
from phenoray.data.folder import dataset_from_frames
from phenoray.simulation.climate import hourly_weather
from phenoray.simulation.genome import TYPES, Genome
from phenoray.simulation.size import ProgrammeSize

SETTINGS = {"crop": "sorghum", "simulated": True}
FIRST_YEAR = 2015
SAMPLE_DAYS = [35, 55, 75, 95, 115]
# Each trait's error in a record, as a share of its value.
PLOT_NOISE = {"yield_mg_ha": 0.12, "height_cm": 0.06, "flowering_days": 0.025, "lodging_pct": 0.4}
HARVEST_SAMPLE_NOISE = dict.fromkeys(
    ["grain_dry_mg_ha", "leaf_stem_dry_mg_ha", "biomass_dry_mg_ha"], 0.12
)
GROWTH_NOISE = {"leaf_stem_dry_mg_ha": 0.18, "height_cm": 0.08}
TRAITS = [*PLOT_NOISE, *HARVEST_SAMPLE_NOISE]
FIELD_SCATTER = 0.5  # sites, and years within them, each have this share of a factor's spread


@dataclass(frozen=True)
class Programme:
    tables: dict[str, pd.DataFrame]  # the data folder's files, by name
    true_records: pd.DataFrame  # the trials without their noise
    true_crosses: pd.DataFrame  # every cross: type, traits averaged over environments, trenotypes


@torch.no_grad()
def simulate_programme(size: ProgrammeSize, seed: int) -> Programme:
    random, crop = np.random.default_rng(seed), load_crop("sorghum")
    genome = Genome.draw(size.females, size.males, crop, random)
    female, male = np.divmod(np.arange(size.females * size.males), size.males)
    male += size.females
    plants = genome.plants(female, male, crop)
    crosses = pd.DataFrame(
        {
            "female": genome.lines[female],
            "male": genome.lines[male],
            "type": np.array(TYPES)[genome.types(female, male)],
        }
    )
    environments, weather = _environments(size, random)
    cross, field = _trial_design(size, random)
    records = crosses.iloc[cross].reset_index(drop=True)
    records.insert(0, "environment", environments["environment"].to_numpy()[field])

    # The crop grows in the weather as a user's run will read it.
    read = dataset_from_frames(records.assign(yield_mg_ha=1.0), environments, weather).environments
    fields = Fields.of(read, list(environments["environment"]), crop)
    by_site = random.normal(size=(size.sites, len(FIELD_FACTORS))).repeat(size.years, axis=0)
    spreads = FIELD_SCATTER * np.array([factor.spread for factor in FIELD_FACTORS.values()])
    factors = torch.tensor(spreads * (by_site + random.normal(size=by_site.shape))).float()

    def grow(seasons: Seasons, traits: list[str]) -> pd.DataFrame:
        return pd.DataFrame(
            seasons.grow(plants, traits, factors).T.double().numpy(), columns=traits
        )

    true_records = grow(Seasons(fields, cross, field), TRAITS)
    measured = _with_noise(true_records, PLOT_NOISE | HARVEST_SAMPLE_NOISE, random)
    measured["lodging_pct"] = measured["lodging_pct"].clip(upper=100)
    measured.loc[true_records["flowering_days"] >= fields.days[field], "flowering_days"] = np.nan
    sampled = np.sort(random.choice(size.records, size.sampled_records, replace=False))
    measured.loc[~measured.index.isin(sampled), list(HARVEST_SAMPLE_NOISE)] = np.nan

    rows, days = sampled.repeat(len(SAMPLE_DAYS)), np.tile(SAMPLE_DAYS, len(sampled))
    true_growth = grow(Seasons(fields, cross[rows], field[rows], days), list(GROWTH_NOISE))
    dates = environments["planting_date"].to_numpy()[field[rows]] + days.astype("timedelta64[D]")
    growth = records.iloc[rows].reset_index(drop=True).assign(date=dates)

    everywhere = np.arange(len(crosses))
    totals = sum(
        grow(Seasons(fields, everywhere, np.full_like(everywhere, each)), TRAITS)
        for each in range(len(environments))
    )
    roles = np.repeat(["female", "male"], [size.females, size.males])
    tables = {
        "trials": records.join(measured),
        "growth": growth.join(_with_noise(true_growth, GROWTH_NOISE, random)),
        "environments": environments,
        "weather": weather,
        "parents": pd.DataFrame({"line": genome.lines, "group": roles + " pool", "role": roles}),
    }
    if size.markers:
        tables["markers"] = genome.markers()
    if not size.sampled_records:
        tables["trials"] = tables["trials"].drop(columns=list(HARVEST_SAMPLE_NOISE))
        del tables["growth"]
    trenotypes = pd.DataFrame(plants.trenotypes.numpy(), columns=TRENOTYPES)
    true_crosses = crosses.join([totals / len(environments), trenotypes])
    return Programme(tables, records.join(true_records), true_crosses)


def _environments(
    size: ProgrammeSize, random: np.random.Generator
) -> tuple[pd.DataFrame, pd.DataFrame]:
    rows, weather = [], []
    for number, latitude in enumerate(np.linspace(41.2, 42.9, size.sites).round(2)):
        site = f"SIM-{number + 1}"
        for year in range(FIRST_YEAR, FIRST_YEAR + size.years):
            planting = pd.Timestamp(year, 5, 12) + pd.Timedelta(days=random.integers(25))
            rows.append(
                {
                    "environment": f"{site}_{year}",
                    "site": site,
                    "year": year,
                    "latitude": latitude,
                    "longitude": -94.0,
                    "planting_date": planting,
                    "harvest_date": planting + pd.Timedelta(days=random.integers(140, 156)),
                    "plants_m2": round(random.uniform(10, 18), 1),
                }
            )
            weather.append(hourly_weather(year, latitude, random).assign(site=site))
    table = pd.concat(weather, ignore_index=True)
    return pd.DataFrame(rows), table[["site", *table.columns[:-1]]]


def _trial_design(
    size: ProgrammeSize, random: np.random.Generator
) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
    """Each record's cross and environment. Every parent is tested, and a few females often."""
    count = max(size.females, size.males)
    covering = np.resize(random.permutation(size.females), count) * size.males + np.resize(
        random.permutation(size.males), count
    )
    popularity = random.lognormal(0, 1.2, size.females).repeat(size.males)
    hybrids = _top_up(covering, popularity, size.hybrids, random)

    # A hybrid is mostly grown in and around the year in which it entered trials.
    years = np.tile(np.arange(size.years), size.sites)
    entry = random.integers(len(years), size=size.hybrids)
    nearness = np.exp(-1.5 * abs(years - years[entry][:, None])).ravel()
    first_trials = np.arange(size.hybrids) * len(years) + entry
    hybrid, field = np.divmod(_top_up(first_trials, nearness, size.records, random), len(years))
    order = np.lexsort((hybrids[hybrid], field))
    return hybrids[hybrid][order], field[order]


def _top_up(
    chosen: NDArray[np.intp], weights: NDArray[np.float64], count: int, random: np.random.Generator
) -> NDArray[np.intp]:
    """`chosen`, and a weighted draw from the rest that brings it up to `count`."""
    waits = random.exponential(size=len(weights)) / weights
    waits[chosen] = -1
    return np.argsort(waits, kind="stable")[:count]


def _with_noise(
    truth: pd.DataFrame, noise: dict[str, float], random: np.random.Generator
) -> pd.DataFrame:
    shares = np.array([noise[trait] for trait in truth])
    return (truth * random.lognormal(-(shares**2) / 2, shares, truth.shape)).round(3)
