"""The table of environments: where each is, and how it is managed."""

import pandas as pd

from phenoray.data.dataset import NO_NAME
from phenoray.data.settings import DataSettings
from phenoray.data.table import Table

LONGEST_SEASON_DAYS = 730


def read_density(table: Table, *, low: float) -> pd.Series:
    return table.quantity("plants", "m2", low, 2000.0)


def read_environment_table(table: Table, settings: DataSettings) -> pd.DataFrame:
    """As `Environments.table`. Only the name is required here: what a model lacks, it says."""
    names = table.required_names("environment", settings.aliases.environments)
    site = table.names("site", settings.aliases.environments)
    planting, harvest = (
        table.dates(key).dt.normalize() for key in ("planting_date", "harvest_date")
    )
    days = (harvest - planting).dt.days
    table.refuse(
        (days <= 0) | (days > LONGEST_SEASON_DAYS),
        "harvest_date",
        f"it has to be after planting_date, by at most {LONGEST_SEASON_DAYS} days. Correct one.",
    )
    environments = pd.DataFrame(
        {
            "environment": names,
            "site": site.mask(site == NO_NAME, names),
            "year": table.numbers("year", 1800, 2200).fillna(planting.dt.year),
            "latitude": table.numbers("latitude", -90, 90),
            "longitude": table.numbers("longitude", -180, 360),
            "planting_date": planting,
            "harvest_date": harvest,
            "plants_m2": read_density(table, low=0.01),
            "irrigated": table.yes_no("irrigated"),
            "soil_water_capacity_mm": table.quantity("soil_water_capacity", "mm", 5.0, 1000.0),
            "field_capacity_pct": table.quantity("field_capacity", "pct", 2.0, 80.0),
            "wilting_point_pct": table.quantity("wilting_point", "pct", 0.5, 60.0),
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
        "environment",
        "an earlier row describes it differently. Delete one, or give each its own name.",
    )
    keep = ~repeated & ~names.isin(settings.exclusions.environments)
    return environments[keep].set_index("environment")
