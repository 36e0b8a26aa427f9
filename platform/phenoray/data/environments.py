"""The table of environments: where each is, and how it is managed."""

import numpy as np
import pandas as pd

from phenoray.data.dataset import NO_NAME
from phenoray.data.headings import ENVIRONMENTS
from phenoray.data.settings import DataSettings
from phenoray.data.table import Table

LONGEST_SEASON_DAYS = 730


def read_density(table: Table, *, low: float) -> pd.Series:
    stems = ("plants", "density_plants", "plant_density", "population_plants", "stand_plants")
    return table.quantity(stems, "m2", low, 2000.0)


def can_name_environments(table: Table) -> bool:
    return any(key in table for key in ("environment", "site", "trial", "year"))


def environment_names(table: Table, settings: DataSettings) -> pd.Series:
    """From a column of their own, or else such as `Ames_2020`, from location, year and season."""
    aliases = settings.aliases.environments
    if "environment" in table or not can_name_environments(table):
        names = table.required_names("environment", aliases)
        if "year" in table and table.text("year").groupby(names).nunique().max() > 1:
            years = table.text("year")
            table.refuse(
                (years != "")
                & (years != years.mask(years == "").groupby(names).transform("first")),
                "year",
                "an earlier row has this environment in another year. Give each year's its own "
                "name, or call the column `location` to have the year added.",
            )
        return names
    keys = [
        key for key in ("site" if "site" in table else "trial", "year", "season") if key in table
    ]
    names, *others = (table.required_names(key, aliases) for key in keys)
    for other in others:
        names = names + "_" + other.str.removesuffix(".0")
    for key in keys:
        table.take_for(key, f"{key}, which names the environment")
    return table.aliased("", names, aliases) if others else names


def read_places(table: Table, settings: DataSettings) -> pd.DataFrame:
    """Where and when each row's crop grew. Exports of trials repeat this on every plot."""
    planting, harvest = (
        table.dates(key).dt.normalize() for key in ("planting_date", "harvest_date")
    )
    days = (harvest - planting).dt.days
    wrong = (days <= 0) | (days > LONGEST_SEASON_DAYS)
    problem = f"it has to be after planting_date, by at most {LONGEST_SEASON_DAYS} days."
    table.refuse(wrong, "harvest_date", f"{problem} Correct one.")
    site = table.names("site", settings.aliases.environments)
    # A winter crop's 2019-20 is no number, and the year of planting stands in.
    spans_years = "year" in table and table.is_text("year")
    year = pd.Series(np.nan, table.rows) if spans_years else table.numbers("year", 1800, 2200)
    return pd.DataFrame(
        {
            "site": site.mask(site == NO_NAME),
            "year": year.fillna(planting.dt.year),
            "latitude": table.numbers("latitude", -90, 90),
            "longitude": table.numbers("longitude", -180, 360),
            "planting_date": planting,
            "harvest_date": harvest.mask(wrong),
        }
    )


def read_environment_table(table: Table, settings: DataSettings) -> pd.DataFrame:
    """As `Environments.table`. Only the name is required here: what a model lacks, it says."""
    table.recognise(ENVIRONMENTS)
    names = environment_names(table, settings)
    places = read_places(table, settings)
    environments = pd.DataFrame(
        {
            "environment": names,
            **places.assign(site=places["site"].fillna(names)),
            "plants_m2": read_density(table, low=0.01),
            "irrigated": table.yes_no("irrigated"),
            "soil_water_capacity_mm": table.quantity(["soil_water_capacity"], "mm", 5.0, 1000.0),
            "field_capacity_pct": table.quantity(["field_capacity"], "pct", 2.0, 80.0),
            "wilting_point_pct": table.quantity(["wilting_point"], "pct", 0.5, 60.0),
        }
    )
    table.refuse(
        environments["wilting_point_pct"] >= environments["field_capacity_pct"],
        "wilting_point_pct",
        "it has to be below the field capacity.",
    )
    table.note_unused()
    repeated = environments.duplicated()
    table.note("", "repeated rows, used once", repeated)
    table.refuse(
        names.duplicated() & ~repeated,
        "environment" if "environment" in table else "site",
        "an earlier row describes it differently. Delete one, or give each its own name.",
    )
    keep = ~names.duplicated() & ~names.isin(settings.exclusions.environments)
    return environments[keep].set_index("environment")
