"""`phenoray predict`: every cross in every environment, or listed records."""

from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from pydantic import Field

from phenoray.commands.inputs import fetch_source, load_run, say_notes
from phenoray.commands.job import Job
from phenoray.commands.results import HIDDEN, REPORT_FILE, is_csv, read_record
from phenoray.commands.settings import Location, Positional, ResultSettings, Source
from phenoray.errors import InputError

if TYPE_CHECKING:
    import pandas as pd

    from phenoray.data.dataset import Environments, Note
    from phenoray.models.predictor import Predictor

MAIN_TABLE = "predictions.csv"
ENVIRONMENTS_FILE = f"{HIDDEN}environments.parquet"


class PredictSettings(ResultSettings):
    main_table = MAIN_TABLE
    gives = "predictions"
    continues_files = True

    run: Annotated[Location, Positional()]
    """The folder that `fit` wrote."""
    records: Source = None
    """A table of the records to predict. Without it, the whole grid."""
    environments: Source = None
    """A data folder whose environments and weather take the place of the trials' own."""
    day: Annotated[int, Field(ge=1)] | None = None
    """Predict this many days after planting, not at harvest."""
    trait: list[str] = Field(default=[])
    """Write only this trait. May be repeated."""
    workers: Annotated[int, Field(ge=1)] | None = None
    """How many blocks of the grid to predict at once. Default: one per core."""
    block_records: Annotated[int, Field(ge=1)] | None = None
    """How many records of the grid a worker predicts at a time. Default: 200,000."""
    out: Location
    """NAME.csv for one file; any other path or URI for a Parquet folder."""


def predict(settings: PredictSettings, job: Job) -> None:
    from phenoray.data.folder import read_environments, read_records
    from phenoray.models.executor import default_device
    from phenoray.runtime.grid import Grid
    from phenoray.runtime.predictions import Request, write_grid, write_records

    predictor = load_run(job, settings.run)
    environments = predictor.data.environments
    if settings.environments is not None:
        source = fetch_source(job, settings.environments)
        environments = read_environments(source)
        job.hash_input("environments", source)
        say_notes(job, environments.notes)
        if not is_csv(settings.out):
            environments.table.to_parquet(job.folder / ENVIRONMENTS_FILE)
    request = Request(predictor, environments, settings.day, settings.trait)
    target = job.folder / MAIN_TABLE if is_csv(settings.out) else job.folder
    if settings.records is None:
        grid = Grid.of(predictor.data, environments, settings.block_records)
        subject = str(grid)
        job.say(f"Predicting {subject}.")
        summary = write_grid(request, grid, target, job.demand(settings.workers), job.journal())
    else:
        if settings.device == "gpu" and default_device() == "cpu":
            raise InputError("--device gpu: --records are predicted here, where there is no GPU.")
        source = fetch_source(job, settings.records)
        records = read_records(source, predictor.data)
        job.hash_input("records", source)
        subject = f"{len(records):,} listed records"
        _mention_unknown(job, records["environment"], environments)
        summary = write_records(request, records, target)
    job.report({"rows": summary["rows"].sum(), "flagged_rows": summary["flagged"].sum()})
    notes = () if settings.environments is None else environments.notes
    _describe(job, settings, predictor, subject, summary, notes)


def reusable_grid(
    job: Job, predictor: "Predictor", made: str, day: int | None, traits: Sequence[str]
) -> Path | None:
    """The folder of an earlier `predict`, if it is the Parquet grid of the run that `load_run`
    gave, for that `day` and at least `traits`, in whichever environments."""
    folder = job.fetch(made)
    record = read_record(str(folder))
    if record is not None and _covers(record, job, predictor, day, traits):
        return folder
    job.say(f"{made} is not this run's grid as a Parquet folder for that day and those traits.")
    return None


def grid_environments(grid: Path, predictor: "Predictor") -> "Environments":
    """Those that a grid folder was made for; without their weather, if they are not the trials'."""
    import pandas as pd

    from phenoray.data.dataset import Environments

    if not (grid / ENVIRONMENTS_FILE).exists():
        return predictor.data.environments
    return Environments(pd.read_parquet(grid / ENVIRONMENTS_FILE), None)


def _covers(
    record: dict[str, Any],
    job: Job,
    predictor: "Predictor",
    day: int | None,
    traits: Sequence[str],
) -> bool:
    if (record["command"], record["layout"]) != ("predict", "parquet"):
        return False
    asked, every_trait = record["settings"], predictor.model.traits
    return (
        record["inputs"]["run"] == job.inputs["run"]
        and (asked["records"], asked["day"]) == (None, day)
        and set(traits or every_trait) <= set(asked["trait"] or every_trait)
    )


def _mention_unknown(job: Job, names: "pd.Series", environments: "Environments") -> None:
    if unknown := set(names.unique()) - set(environments.table.index):
        job.say(
            f"Nothing is known of {len(unknown):,} of these environments, such as "
            f"'{min(unknown)}'. Describe them with --environments."
        )


def _describe(
    job: Job,
    settings: PredictSettings,
    predictor: "Predictor",
    subject: str,
    summary: "pd.DataFrame",
    notes: Sequence["Note"],
) -> None:
    import pandas as pd

    from phenoray.report.page import Facts, Heading, Paragraphs, Section, Table, write_page

    rows, flagged = summary["rows"].sum(), summary["flagged"].sum()
    origin = " from simulated data" if job.simulated else ""
    job.say(f"Wrote {rows:,} predictions{origin} of {', '.join(summary['trait'].unique())}.")
    if flagged:
        job.say(f"{flagged:,} have a `flag`: an unknown parent, or a simpler model in its place.")
    facts = {
        "Model": predictor.name,
        "Predicted": subject,
        "When": "at harvest" if settings.day is None else f"{settings.day} days after planting",
        "Rows": rows,
        "Flagged rows": flagged,
    }
    sections: list[Section] = [
        Facts(facts),
        Paragraphs("A new observation should fall between `lower` and `upper` 9 times in 10."),
        Heading("By environment"),
        Table(summary, caption="Predicted values, and the mean width of their intervals."),
    ]
    if notes:
        changes = Table(pd.DataFrame(map(asdict, notes)), caption="In the new environments.")
        sections += [Heading("What reading filled or changed"), changes]
    write_page(job.folder / REPORT_FILE, "Predictions", sections, simulated=job.simulated)
