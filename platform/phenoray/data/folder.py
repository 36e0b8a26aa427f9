"""A data folder, a single file or data frames, through the same checks into a `Dataset`."""

from collections.abc import Mapping
from pathlib import Path

import pandas as pd

from phenoray.data.dataset import Dataset, Environments
from phenoray.data.layouts import recognise_records
from phenoray.data.reading import Reading
from phenoray.data.records import identify
from phenoray.data.settings import TABLES, DataSettings, check_settings
from phenoray.data.sources import Source, find_sources, frame_sources
from phenoray.errors import InputError

GivenSettings = DataSettings | Mapping[str, object] | None


def read_dataset(source: str | Path, *, crop: str | None = None) -> Dataset:
    """Read a data folder, or a file of trials. `crop` takes the place of the one in data.yaml."""
    return Reading(*find_sources(Path(source), TABLES, crop)).dataset()


def dataset_from_frames(
    trials: pd.DataFrame,
    environments: pd.DataFrame | None = None,
    weather: pd.DataFrame | None = None,
    growth: pd.DataFrame | None = None,
    markers: pd.DataFrame | None = None,
    parents: pd.DataFrame | None = None,
    settings: GivenSettings = None,
    *,
    folds: pd.DataFrame | None = None,
    crop: str | None = None,
) -> Dataset:
    """Each frame has the columns of the file of that name, and `settings` the keys of data.yaml."""
    frames = (trials, environments, weather, growth, markers, parents, folds)
    sources = frame_sources(dict(zip(TABLES, frames, strict=True)))
    return Reading(sources, check_settings(settings or {}, crop=crop)).dataset()


def read_environments(source: str | Path | Mapping[str, pd.DataFrame]) -> Environments:
    """New environments: a folder with `environments` and `weather`, or frames by those names."""
    if isinstance(source, str | Path):
        return Reading(
            *find_sources(Path(source), ("environments", "weather"), None)
        ).environments()
    frames = {"environments": source} if isinstance(source, pd.DataFrame) else source
    if "environments" not in frames:
        raise InputError("Give the data frames under the keys 'environments' and 'weather'.")
    return Reading(frame_sources(frames), DataSettings()).environments()


def read_records(source: str | Path | pd.DataFrame, data: Dataset | None = None) -> pd.DataFrame:
    """`RECORD_COLUMNS` for each row, in order. Columns that identify nothing are not read.

    With `data`, headings and names are understood as those of its trials were.
    """
    settings = check_settings({"aliases": data.aliases, "columns": data.renames} if data else {})
    if isinstance(source, pd.DataFrame):
        table = Source("records", frame=source).table(settings.columns)
    else:
        table = Source("records", Path(source)).table(settings.columns)
    recognise_records(table)
    if data is not None and "female" not in table:
        if not data.has_crosses:  # the pedigrees of lines do not identify them
            table.drop(*(["pedigree"] if "genotype" in table else []))
            table.recognise({"genotype": ["pedigree"]})
        else:
            table.recognise({"pedigree": ["genotype"]})
    records = identify(table, settings)[0]
    if table.problems:
        raise InputError("\n".join(table.problems))
    return records
