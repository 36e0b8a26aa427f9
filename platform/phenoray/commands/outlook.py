"""`phenoray outlook`: some crosses next season, replayed through each past year's weather."""

from datetime import date
from itertools import product

import pandas as pd
from pydantic import Field

from phenoray.commands.choices import (
    Density,
    Drying,
    SeasonSettings,
    Warming,
    listed_names,
    load_environments,
    write_report,
    write_table,
)
from phenoray.commands.inputs import load_run
from phenoray.commands.job import Job
from phenoray.commands.settings import Location, Source
from phenoray.data.dataset import NO_NAME
from phenoray.errors import InputError
from phenoray.report.outlook import OutlookReport
from phenoray.selection.checks import IDENTITY, checks_for, with_types
from phenoray.selection.criteria import Direction, fitted_trait, goal_for, main_trait
from phenoray.selection.names import genotypes_named
from phenoray.selection.outlook import Outlook
from phenoray.selection.replay import Scenario

MAIN_TABLE = "outlook.csv"
MOST_CANDIDATES = 500


class OutlookSettings(SeasonSettings):
    main_table = MAIN_TABLE

    plan: Source = None
    """The result of `select`, or any table with `female` and `male`, or `genotype`."""
    cross: list[str] = Field(default=[])
    """A cross, as 'A x B', or a line. May be repeated."""
    trait: str | None = None
    """The trait to judge by. Default: the run's yield, or its only trait."""
    direction: Direction | None = None
    """Which way is better. Default: yields up, lodging and moisture down."""
    check: list[str] = Field(default=[])
    """The check to beat; of several, the best. Default: the best widely tested entry."""
    planting_date: list[date] = Field(default=[])
    """YYYY-MM-DD. May be repeated, to compare dates. Default: each site's usual one."""
    plants_m2: list[Density] = Field(default=[])
    """A density. May be repeated, to compare them. Default: each site's usual one."""
    warmer_c: list[Warming] = Field(default=[])
    """Also replay the years this much warmer. May be repeated."""
    drier_pct: list[Drying] = Field(default=[])
    """Also replay the years with this much less rain. May be repeated."""
    out: Location
    """NAME.csv for the table, with its report beside it; any other path or URI for a folder."""

    def scenarios(self) -> list[Scenario]:
        """Every combination, with the unchanged weather first."""
        dates: list[date | None] = [*self.planting_date] or [None]
        densities: list[float | None] = [*self.plants_m2] or [None]
        each = product(dates, densities, [0.0, *self.warmer_c], [0.0, *self.drier_pct])
        return list({str(s): s for s in (Scenario(*values) for values in each)}.values())


def outlook(settings: OutlookSettings, job: Job) -> None:
    predictor = load_run(job, settings.run)
    data = predictor.data
    trait = fitted_trait(settings.trait or main_trait(predictor), predictor)
    goal = goal_for(trait, settings.direction, None)
    names = settings.cross + (
        [] if settings.plan is None else listed_names(job, settings.plan, data)
    )
    if not 0 < len(names) <= MOST_CANDIDATES:
        raise InputError(
            f"Name from 1 to {MOST_CANDIDATES} candidates, with `--plan` or `--cross`. To judge "
            "all crosses, use `select --score bad-year`."
        )
    candidates = with_types(genotypes_named(names, data), predictor)
    checks, notes = checks_for(settings.check, list(candidates["type"].unique()), predictor)
    found = Outlook.of(
        predictor,
        candidates,
        checks,
        trait.name,
        goal,
        history=load_environments(job, "history", settings.history),
        sites=settings.site,
        scenarios=settings.scenarios(),
    )

    identity = [name for name in IDENTITY if (found.risks[name] != NO_NAME).any()]
    first = ["scenario", "site", *identity, "trait"]
    write_table(job, _starting_with(found.risks, first), MAIN_TABLE)
    values = ["weather_year", "predicted", "lower", "upper"]
    write_table(job, found.years[[*first, *values]], "years.csv")
    write_table(job, _starting_with(found.seasons, ["scenario"]), "seasons.csv")
    report = OutlookReport(found, predictor, notes)
    job.report({"seasons": len(found.seasons)})
    job.say(report.summary(simulated=job.simulated))
    write_report(job, settings, "Next season", report.sections())


def _starting_with(table: pd.DataFrame, first: list[str]) -> pd.DataFrame:
    return table[[*first, *table.columns.drop([*first, *IDENTITY], errors="ignore")]]
