"""A data folder, a single file or data frames, through the same checks into a `Dataset`."""

import hashlib
from collections.abc import Mapping
from pathlib import Path

import pandas as pd

from phenoray.data.dataset import Dataset, Environments, Note, parent_lines
from phenoray.data.environments import read_environment_table
from phenoray.data.formats import READERS, frame_table, read_table
from phenoray.data.lines import read_marker_matrix, read_parents
from phenoray.data.records import identify
from phenoray.data.settings import SETTINGS_FILE, DataSettings, check_settings, read_settings
from phenoray.data.table import Table, some
from phenoray.data.trials import read_folds, read_growth, read_trials
from phenoray.data.weather.reading import read_weather
from phenoray.errors import InputError

TABLES = ("trials", "environments", "weather", "growth", "markers", "parents", "folds")

GivenSettings = DataSettings | Mapping[str, object] | None


def read_dataset(source: str | Path, *, crop: str | None = None) -> Dataset:
    """Read a data folder, or a file of trials. `crop` takes the place of the one in data.yaml."""
    paths, settings = _find(Path(source), TABLES, crop)
    tables = {name: read_table(paths[name], settings.columns) for name in TABLES if name in paths}
    return _dataset(tables, settings, {path.name: _sha256(path) for path in paths.values()})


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
    checked = check_settings(settings or {}, crop=crop)
    given = zip(
        TABLES, (trials, environments, weather, growth, markers, parents, folds), strict=True
    )
    frames = {name: frame for name, frame in given if frame is not None}
    tables = {name: frame_table(name, frame, checked.columns) for name, frame in frames.items()}
    return _dataset(tables, checked, {name: _frame_sha256(frame) for name, frame in frames.items()})


def read_environments(source: str | Path | Mapping[str, pd.DataFrame]) -> Environments:
    """New environments: a folder with `environments` and `weather`, or frames by those names."""
    wanted = ("environments", "weather")
    if isinstance(source, str | Path):
        paths, settings = _find(Path(source), wanted, None)
        tables = {key: read_table(paths[key], settings.columns) for key in wanted if key in paths}
    else:
        frames = {"environments": source} if isinstance(source, pd.DataFrame) else source
        if "environments" not in frames:
            raise InputError("Give the data frames under the keys 'environments' and 'weather'.")
        settings = DataSettings()
        tables = {key: frame_table(key, frames[key], {}) for key in wanted if key in frames}
    table = read_environment_table(tables["environments"], settings)
    environments = _environments(table, tables, settings)
    return Environments(environments.table, environments.weather, _notes(tables))


def read_records(source: str | Path | pd.DataFrame, data: Dataset | None = None) -> pd.DataFrame:
    """`RECORD_COLUMNS` for each row, in order. Columns that identify nothing are not read.

    With `data`, names go through the same aliases as those of its trials did.
    """
    if isinstance(source, pd.DataFrame):
        table = frame_table("records", source, {})
    else:
        table = read_table(Path(source), {})
    settings = check_settings({"aliases": data.aliases} if data else {})
    return identify(table, settings)[0].reset_index(drop=True)


def _find(
    source: Path, wanted: tuple[str, ...], crop: str | None
) -> tuple[dict[str, Path], DataSettings]:
    """The files that are there. The first of `wanted` is required, and may be `source` itself."""
    if not source.exists():
        raise InputError(f"{source} does not exist. Give a data folder, or a file of {wanted[0]}.")
    if not source.is_dir():
        return {wanted[0]: source}, check_settings({}, crop=crop)
    paths: dict[str, Path] = {}
    for path in sorted(source.iterdir()):
        name = path.stem.lower()
        if path.name.lower() in (SETTINGS_FILE, "data.yml"):
            name = "settings"
        elif name not in wanted or path.suffix.lower() not in READERS:
            continue
        if name in paths:
            raise InputError(f"{source} has both {paths[name].name} and {path.name}. Remove one.")
        paths[name] = path
    for path in sorted(source.iterdir()):
        name = path.name.lower().partition(".")[0]
        if name in wanted and name not in paths:
            raise InputError(f"{path} cannot be read in this form. Save it as {name}.csv.")
    if wanted[0] not in paths:
        raise InputError(f"{source} has no {wanted[0]}.csv or {wanted[0]}.parquet. Add one.")
    return paths, read_settings(paths.get("settings", source / SETTINGS_FILE), crop=crop)


def _dataset(tables: dict[str, Table], settings: DataSettings, hashes: dict[str, str]) -> Dataset:
    trials = read_trials(tables["trials"], settings)
    table = _all_environments(trials.environments, tables, settings)
    environments = _environments(table, tables, settings)
    traits = dict(trials.traits)
    growth = markers = parents = folds = None
    if "growth" in tables:
        growth, sampled = read_growth(tables["growth"], trials, table, settings)
        traits |= sampled
    if "markers" in tables:
        markers = read_marker_matrix(tables["markers"], settings)
        lines = pd.Index(pd.concat(parent_lines(trials.records)).unique())
        absent = lines.difference(markers.lines)
        if len(absent) == len(lines):
            raise InputError(
                f"{tables['markers'].file} has none of the lines of the trials ({some(lines, 3)}), "
                f"only {some(markers.lines, 3)}. It needs a row per line, under the same names."
            )
        tables["markers"].note("", f"lines without markers: {some(absent)}", len(absent))
    if "parents" in tables:
        parents = read_parents(tables["parents"], settings)
    if "folds" in tables:
        folds = read_folds(tables["folds"], trials, settings)
    return Dataset(
        trials=trials.records,
        plot_means=trials.records.copy(deep=False),
        traits=traits,
        environments=environments,
        growth=growth,
        markers=markers,
        parents=parents,
        folds=folds,
        crop=settings.crop,
        products=settings.products,
        simulated=settings.simulated,
        notes=_notes(tables),
        hashes=hashes,
        aliases=settings.aliases.model_dump(),
    )


def _all_environments(
    bare: pd.DataFrame, tables: dict[str, Table], settings: DataSettings
) -> pd.DataFrame:
    """Those described, then any others of the trials, which are little more than a name."""
    parts = []
    if described := tables.get("environments"):
        parts.append(read_environment_table(described, settings))
        bare = bare[~bare["environment"].isin(parts[0].index)]
        message = f"environments of the trials that are not described: {some(bare['environment'])}"
        described.note("environment", message, len(bare))
    if not bare.empty:
        parts.append(read_environment_table(frame_table("trials", bare, {}), DataSettings()))
    return pd.concat(parts)


def _environments(
    table: pd.DataFrame, tables: dict[str, Table], settings: DataSettings
) -> Environments:
    if "weather" not in tables:
        return Environments(table)
    return read_weather(tables["weather"], table, settings)


def _notes(tables: dict[str, Table]) -> tuple[Note, ...]:
    return tuple(note for table in tables.values() for note in table.notes)


def _sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _frame_sha256(frame: pd.DataFrame) -> str:
    rows = pd.util.hash_pandas_object(frame, index=frame.index.name is not None)
    return hashlib.sha256(
        repr(list(frame.columns)).encode() + rows.to_numpy().tobytes()
    ).hexdigest()
