"""What the commands that make decisions share: their figures, lists of crosses and next season."""

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, TypeVar

import pandas as pd
from pydantic import Field

from phenoray.commands.inputs import fetch_source, say_notes
from phenoray.commands.job import Job
from phenoray.commands.results import REPORT_FILE, beside, is_csv
from phenoray.commands.settings import Location, Positional, ResultSettings, Source
from phenoray.data.dataset import CROSS_SIGN, NO_NAME, Dataset, Environments
from phenoray.errors import InputError
from phenoray.report.page import Section, write_page
from phenoray.runtime.locations import within

if TYPE_CHECKING:
    from phenoray.data.settings import DataSettings
    from phenoray.data.table import Table

PLAN_FILE = "plan.csv"
LIST_ENDINGS = (".csv", ".tsv", ".txt", ".xlsx", ".xls", ".parquet")

Density = Annotated[float, Field(gt=0, le=2000)]
Warming = Annotated[float, Field(ge=-10, le=10)]
Drying = Annotated[float, Field(ge=-100, le=100)]
Read = TypeVar("Read")


class DecisionSettings(ResultSettings):
    run: Annotated[Location, Positional()]
    """The folder that `fit` wrote."""
    figures: bool = False
    """Also save each figure of the report as PNG and SVG."""


class SeasonSettings(DecisionSettings):
    site: list[str] = Field(default=[])
    """A site of next season, whose past years of weather are replayed. May be repeated."""
    history: Source = None
    """A folder with `environments` and `weather`, for more years or new sites than the trials'."""


def write_report(job: Job, settings: DecisionSettings, title: str, sections: list[Section]) -> None:
    page = job.folder / REPORT_FILE
    write_page(page, title, sections, simulated=job.simulated, figures=settings.figures)
    job.say(f"Report: {(beside if is_csv(settings.out) else within)(settings.out, REPORT_FILE)}")


def load_environments(job: Job, name: str, source: Any) -> Environments | None:
    from phenoray.data.folder import read_environments

    if source is None:
        return None
    source = fetch_source(job, source)
    environments = read_environments(source)
    job.hash_input(name, source)
    say_notes(job, environments.notes)
    return environments


def read_file(
    job: Job,
    source: Any,
    file: str,
    data: Dataset,
    read: "Callable[[Table, DataSettings], Read]",
) -> Read:
    """A data frame, a file, or the `file` of a folder, under the aliases that the trials had."""
    from phenoray.data.formats import frame_table, read_table
    from phenoray.data.settings import check_settings

    settings = check_settings({"aliases": data.aliases, "columns": data.renames})
    source = fetch_source(job, source)
    if isinstance(source, Path):
        path = source / file if source.is_dir() else source
        if not path.is_file():
            raise InputError(f"{source} has no {file}.")
        job.hash_input(path.name, path)
        table = read_table(path, settings.columns)
    else:
        table = frame_table(file.removesuffix(".csv"), source, settings.columns)
    result = read(table, settings)
    if table.problems:
        raise InputError("\n".join(table.problems))
    return result


def listed_names(job: Job, source: Any, data: Dataset) -> list[str]:
    """The crosses or lines of a plan, or of any table with `female` and `male`, or `genotype`."""

    def names(table: "Table", settings: "DataSettings") -> list[str]:
        table.require("female", "genotype", "line")
        female, male, genotype, line = (
            table.names(key, settings.aliases.lines)
            for key in ("female", "male", "genotype", "line")
        )
        alone = genotype.where(genotype != NO_NAME, line)
        crossed = (female != NO_NAME) & (male != NO_NAME)
        table.refuse(~crossed & (alone == NO_NAME), "female", "a cross needs both parents.")
        return list((female + CROSS_SIGN + male).where(crossed, alone))

    return read_file(job, source, PLAN_FILE, data, names)


def with_lists(job: Job, texts: list[str], data: Dataset) -> list[str]:
    """The names, with each file among them replaced by the names that it lists."""
    return [
        name
        for text in texts
        for name in (
            listed_names(job, text, data) if text.lower().endswith(LIST_ENDINGS) else [text]
        )
    ]


def write_table(job: Job, table: pd.DataFrame, name: str) -> None:
    from phenoray.data.csv_text import write_csv

    write_csv(table.assign(simulated=True) if job.simulated else table, job.folder / name)
