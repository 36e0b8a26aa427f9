"""`phenoray select`: the crosses to make, or the lines to keep."""

import shutil
from dataclasses import replace
from datetime import date
from pathlib import Path

import pandas as pd
from pydantic import Field

from phenoray.commands.choices import (
    PLAN_FILE,
    Density,
    Drying,
    SeasonSettings,
    Warming,
    load_environments,
    read_file,
    with_lists,
    write_report,
    write_table,
)
from phenoray.commands.inputs import load_run
from phenoray.commands.job import Job
from phenoray.commands.predict import grid_environments, reusable_grid
from phenoray.commands.results import HIDDEN, RECORD_FILE, read_record
from phenoray.commands.settings import Location, Source
from phenoray.data.dataset import Dataset, Environments
from phenoray.errors import InputError
from phenoray.models.predictor import Predictor
from phenoray.report.cells import column_texts
from phenoray.report.plan import PlanReport, by_type
from phenoray.report.workbook import write_workbook
from phenoray.runtime.grid import Grid
from phenoray.runtime.locations import is_remote
from phenoray.selection.checks import checks_for
from phenoray.selection.eligibility import ROLES
from phenoray.selection.grid_means import INTERVAL
from phenoray.selection.recommend import recommend
from phenoray.selection.replay import Replay, Scenario, range_warning
from phenoray.selection.request import Criteria, Request
from phenoray.selection.target import cluster_members, narrowed

WORKBOOK_FILE = "workbook.xlsx"
OWN_GRID = "grid"  # kept with the unfinished result, so that `--resume` goes on from its last block
MOST_PRINTED = 20
PRINTED = ["rank", *ROLES, "genotype", "score", *INTERVAL, "bad_year", "margin", "tested"]


class SelectSettings(SeasonSettings, Request):
    main_table = PLAN_FILE
    gives = "plan"
    continues_files = True

    planting_date: date | None = None
    """Next season's planting date, as YYYY-MM-DD. Default: each site's usual one."""
    plants_m2: Density | None = None
    """Next season's density. Default: each site's usual one."""
    warmer_c: Warming | None = None
    """Replay the past years this much warmer."""
    drier_pct: Drying | None = None
    """Replay the past years with this much less rain."""
    target: list[str] = Field(default=[])
    """An environment, or a site's trials, to select for. May be repeated. Default: all."""
    biclusters: Location | None = None
    """The folder that `bicluster` wrote, for `--cluster`."""
    cluster: list[str] = Field(default=[])
    """Select for the environments of this cluster. May be repeated."""
    parents: Source = None
    """A `parents` file, in place of the one that was fitted with."""
    predictions: Location | None = None
    """A Parquet grid that `predict` made from this run. Default: one in or beside RUN."""
    workers: int | None = Field(None, ge=1)
    """How many blocks to predict at once, if there is no grid. Default: one per core."""
    out: Location
    """NAME.csv for the plan, with its report beside it; any other path or URI for a folder."""

    def scenario(self) -> Scenario | None:
        """Next season, if anything asks for it."""
        changes = (self.planting_date, self.plants_m2, self.warmer_c, self.drier_pct)
        asked = self.site or self.history is not None or self.score == "bad-year"
        if not asked and all(change is None for change in changes):
            return None
        if self.target or self.cluster:
            raise InputError(
                "Next season is for sites: name them with `--site`, not `--target` or `--cluster`."
            )
        return Scenario(
            self.planting_date, self.plants_m2, self.warmer_c or 0.0, self.drier_pct or 0.0
        )


def select(settings: SelectSettings, job: Job) -> None:
    fitted = load_run(job, settings.run)
    predictor = _with_parents(job, fitted, settings.parents)
    criteria = Criteria.of(settings, predictor)
    lists = {
        key: with_lists(job, getattr(settings, key), fitted.data) for key in ("require", "forbid")
    }
    checks, notes = checks_for(settings.check, list(criteria.traits), predictor)
    warnings = []

    if scenario := settings.scenario():
        history = load_environments(job, "history", settings.history)
        replay = Replay(predictor, history, settings.site, scenario)
        replay.require_response(predictor)
        environments, grid = replay.environments, None
        notes += [
            f"Next season is replayed in each site's past weather, {scenario}.",
            *replay.notes,
        ]
        warnings = range_warning(replay.seasons())
    else:
        grid, environments = _grid_made(job, settings, criteria, predictor, fitted)
        environments = narrowed(environments, _target(job, settings, fitted.data))
    grid = grid or _new_grid(job, settings, criteria, predictor, environments)

    plan = recommend(
        settings.model_copy(update=lists), criteria, predictor, grid, environments, checks
    )
    shutil.rmtree(job.folder / OWN_GRID, ignore_errors=True)
    plan = replace(plan, caveats=warnings + plan.caveats)

    report = PlanReport(plan, predictor, notes)
    write_table(job, plan.table, PLAN_FILE)
    sheet = "Plan (simulated)" if job.simulated else "Plan"
    write_workbook(job.folder / WORKBOOK_FILE, {sheet: plan.table, **report.sheets()})
    job.details["choices"] = report.choices
    job.report({"eligible": len(plan.eligible), "never_tested": (~plan.table["tested"]).sum()})
    job.say("\n".join(report.choices))
    job.say(f"\n{report.title}{', from simulated data' if job.simulated else ''}:")
    job.say("\n".join([_top_rows(plan.table), *report.verdicts()]))
    write_report(job, settings, report.title, report.sections())


def _with_parents(job: Job, predictor: Predictor, source: object) -> Predictor:
    if source is None:
        return predictor
    from phenoray.data.parents import read_parents

    parents = read_file(job, source, "parents.csv", predictor.data, read_parents)
    return replace(predictor, data=replace(predictor.data, parents=parents))


def _target(job: Job, settings: SelectSettings, data: Dataset) -> list[str]:
    if not settings.cluster:
        return settings.target
    if settings.biclusters is None:
        raise InputError("`--cluster` needs `--biclusters`: the folder that `bicluster` wrote.")
    clusters = read_file(
        job,
        settings.biclusters,
        "environments.csv",
        data,
        lambda table, _: pd.DataFrame({key: table.text(key) for key in ("environment", "cluster")}),
    )
    return settings.target + cluster_members(clusters, settings.cluster)


def _grid_made(
    job: Job, settings: SelectSettings, criteria: Criteria, predictor: Predictor, fitted: Predictor
) -> tuple[Path | None, Environments]:
    """A grid that `predict` made and that serves, if there is one, and its environments."""
    environments = predictor.data.environments
    made = settings.predictions or _grid_nearby(job, settings.run, criteria.day)
    if made is None:
        return None, environments
    traits = sorted(criteria.needed(settings))
    grid = reusable_grid(job, predictor, made, criteria.day, traits)
    if grid is not None and (record := read_record(str(grid))):
        environments = grid_environments(grid, predictor)
        source = record["settings"]["environments"]
        if source and fitted.data.environments.weather is not None:
            environments = _other_environments(job, source)
        old, new = (Grid.of(each.data, environments) for each in (fitted, predictor))
        if (
            old.males is not None
            and new.males is not None
            and not (new.females.isin(old.females).all() and new.males.isin(old.males).all())
        ):
            return None, environments  # the new `parents` offers lines that it lacks
        job.say(f"Using the predictions in {made}.")
        job.hash_input("predictions", grid / f"{HIDDEN}{RECORD_FILE}")
    return grid, environments


def _new_grid(
    job: Job,
    settings: SelectSettings,
    criteria: Criteria,
    predictor: Predictor,
    environments: Environments,
) -> Path:
    from phenoray.runtime import predictions

    grid, folder = Grid.of(predictor.data, environments), job.folder / OWN_GRID
    folder.mkdir(exist_ok=True)
    job.say(f"Predicting {grid}.")
    request = predictions.Request(
        predictor, environments, criteria.day, sorted(criteria.needed(settings))
    )
    predictions.write_grid(request, grid, folder, job.demand(settings.workers), job.journal())
    return folder


def _grid_nearby(job: Job, location: str, day: int | None) -> str | None:
    """A grid of this very run in the trials' own environments, in or beside its folder."""
    if is_remote(location):
        return None
    run = job.fetch(location)
    wanted = {"records": None, "environments": None, "day": day}
    pattern = f"*/{HIDDEN}{RECORD_FILE}"
    for file in sorted([*run.glob(pattern), *run.parent.glob(pattern)]):
        record = read_record(str(file.parent))
        if record is None or record["inputs"].get("run") != job.inputs["run"]:
            continue
        if all(record["settings"].get(key) == value for key, value in wanted.items()):
            return str(file.parent)
    return None


def _other_environments(job: Job, source: str) -> Environments:
    from phenoray.data.folder import read_environments

    try:
        return read_environments(job.fetch(source))
    except InputError as error:
        raise InputError(
            f"These predictions are for the environments in {source}, whose weather is needed to "
            f"predict the checks. {error}"
        ) from None


def _top_rows(table: pd.DataFrame) -> str:
    groups = by_type(table)
    each = max(1, MOST_PRINTED // len(groups))
    blocks = []
    for name, chosen in groups:
        top = chosen.head(each)
        texts = pd.DataFrame({key: column_texts(top[key]) for key in PRINTED if key in top})
        heading = f"{name}: " * bool(name) + chosen["trait"].iloc[0]
        rest = f" (the first {each} of {len(chosen):,})" if len(chosen) > each else ""
        blocks.append(f"{heading}{rest}\n{texts.to_string(index=False)}\n")
    return "\n".join(blocks)
