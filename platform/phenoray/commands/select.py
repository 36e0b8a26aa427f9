"""`phenoray select`: the crosses to make, or the lines to keep."""

from typing import Annotated

import pandas as pd

from phenoray.commands.inputs import load_run
from phenoray.commands.job import Job
from phenoray.commands.predict import grid_folder
from phenoray.commands.results import HIDDEN, RECORD_FILE, REPORT_FILE, beside, is_csv, read_record
from phenoray.commands.settings import Location, Positional, ResultSettings
from phenoray.data.csv_text import write_csv
from phenoray.data.dataset import Environments
from phenoray.errors import InputError
from phenoray.report.cells import column_texts
from phenoray.report.page import write_page
from phenoray.report.plan import by_type, plan_sections
from phenoray.runtime.locations import is_remote, within
from phenoray.selection.eligibility import ROLES
from phenoray.selection.grid_means import INTERVAL
from phenoray.selection.recommend import recommend
from phenoray.selection.request import Criteria, Request

MAIN_TABLE = "plan.csv"
MOST_PRINTED = 20
PRINTED = ["rank", *ROLES, "genotype", "score", *INTERVAL, "tested", "type_inferred"]


class SelectSettings(ResultSettings, Request):
    main_table = MAIN_TABLE

    run: Annotated[Location, Positional()]
    """The folder that `fit` wrote."""
    predictions: Location | None = None
    """A Parquet grid that `predict` made from this run. Default: one in or beside RUN."""
    out: Location
    """NAME.csv for the plan, with its report beside it; any other path or URI for a folder."""


def select(settings: SelectSettings, job: Job) -> None:
    predictor = load_run(job, settings.run)
    criteria = Criteria.of(settings, predictor)
    made = settings.predictions or _grid_nearby(job, settings.run, criteria.day)
    traits = sorted(set(criteria.traits.values()))
    grid = grid_folder(job, predictor, made=made, day=criteria.day, traits=traits)
    environments = predictor.data.environments
    if record := read_record(str(grid)):
        job.say(f"Using the predictions in {made}.")
        job.hash_input("predictions", grid / f"{HIDDEN}{RECORD_FILE}")
        if source := record["settings"]["environments"]:
            environments = _other_environments(job, source)

    plan = recommend(settings, criteria, predictor, grid, environments)

    table = plan.table.assign(simulated=True) if job.simulated else plan.table
    write_csv(table, job.folder / MAIN_TABLE)
    title = "Crossing plan" if predictor.data.has_crosses else "Selected lines"
    sections = plan_sections(plan, predictor.name)
    write_page(job.folder / REPORT_FILE, title, sections, simulated=job.simulated)
    job.details["choices"] = plan.choices
    job.report({"eligible": len(plan.eligible), "never_tested": (~table["tested"]).sum()})
    job.say("\n".join(plan.choices))
    job.say(f"\n{title}{', from simulated data' if job.simulated else ''}:")
    job.say(_top_rows(plan.table))
    job.say(f"Report: {(beside if is_csv(settings.out) else within)(settings.out, REPORT_FILE)}")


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
            f"These predictions are for the environments in {source}, which are needed to weight "
            f"their sites. {error}"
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
