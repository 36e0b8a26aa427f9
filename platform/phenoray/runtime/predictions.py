"""Predictions written a block at a time, as one CSV file or as a folder of Parquet files.

Whoever predicts a block also encodes it. The driver only appends bytes to files, so its memory
does not grow with the grid, and no worker needs to see its disk.
"""

import io
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from phenoray.data.csv_text import write_csv
from phenoray.data.dataset import NO_NAME, Environments
from phenoray.errors import InputError
from phenoray.models.predictor import Predictor
from phenoray.runtime.grid import BLOCK_RECORDS, Grid

# A few blocks take less time than Ray takes to start.
MOST_BLOCKS_WITHOUT_RAY = 3
VALUES = ["predicted", "lower", "upper"]


@dataclass(frozen=True)
class Request:
    predictor: Predictor
    environments: Environments
    day: int | None = None
    traits: Sequence[str] = ()  # by default, all that were fitted

    def __post_init__(self) -> None:
        fitted = self.predictor.model.traits
        for trait in self.traits:
            if trait not in fitted:
                raise InputError(f"'{trait}' was not fitted. Choose from: {', '.join(fitted)}.")


@dataclass(frozen=True)
class Form:
    """What all blocks of one output share."""

    names: list[str]  # the columns that say which genotype a row is
    csv: bool


@dataclass(frozen=True)
class Block:
    content: bytes
    totals: pd.DataFrame  # by trait and environment


def write_grid(
    request: Request, grid: Grid, target: Path, workers: int | None = None
) -> pd.DataFrame:
    """Write to a `.csv` file or into a folder, and return a summary by trait and environment."""
    form = Form(["genotype"] if grid.males is None else ["female", "male"], _is_file(target))
    block = partial(_grid_block, request, grid, form)
    if grid.block_count <= MOST_BLOCKS_WITHOUT_RAY or workers == 1:
        return _write(map(block, range(grid.block_count)), target)
    from phenoray.runtime.stream import stream_blocks

    return _write(stream_blocks(block, grid.block_count, name="grid", workers=workers), target)


def write_records(request: Request, records: pd.DataFrame, target: Path) -> pd.DataFrame:
    """As `write_grid`, for listed records."""
    crosses = records["female"] != NO_NAME
    names = ["genotype"] * (not crosses.all()) + ["female", "male"] * bool(crosses.any())
    form, records = Form(names, _is_file(target)), records.astype("category")
    lines = records["female"].cat.categories.union(records["male"].cat.categories)
    for role in ("female", "male"):
        records[role] = records[role].cat.set_categories(lines)
    blocks = (
        _predict(request, records.iloc[start : start + BLOCK_RECORDS], form, first=start == 0)
        for start in range(0, len(records), BLOCK_RECORDS)
    )
    return _write(blocks, target)


def _is_file(target: Path) -> bool:
    return not target.is_dir()


def _grid_block(request: Request, grid: Grid, form: Form, number: int) -> Block:
    return _predict(request, grid.block(number), form, first=number == 0)


def _predict(request: Request, records: pd.DataFrame, form: Form, *, first: bool) -> Block:
    predictor = request.predictor
    table = predictor.predict(records, request.environments, day=request.day)
    if request.traits:
        table = table[table["trait"].isin(request.traits)]
    types = ["type", "type_inferred"] * bool((predictor.data.trials["type"] != NO_NAME).any())
    table = table[["environment", *form.names, *types, "trait", *VALUES, "flag"]]
    if predictor.data.simulated:
        table = table.assign(simulated=True)
    return Block(_as_csv(table, header=first) if form.csv else _as_parquet(table), _totals(table))


def _as_csv(table: pd.DataFrame, *, header: bool) -> bytes:
    stream = io.BytesIO()
    write_csv(table, stream, header=header)
    return stream.getvalue()


def _as_parquet(table: pd.DataFrame) -> bytes:
    # pandas picks the narrowest codes for each block, but a folder's files must agree.
    text = list(table.select_dtypes("category"))
    columns = pa.Table.from_pandas(table, preserve_index=False, nthreads=1)
    named = pa.dictionary(pa.int32(), pa.string())
    schema = pa.schema(f.with_type(named) if f.name in text else f for f in columns.schema)
    stream = pa.BufferOutputStream()
    # The values are all but distinct: dictionaries and compression would only take time.
    pq.write_table(
        columns.cast(schema),
        stream,
        use_dictionary=text,
        compression=dict.fromkeys(text, "zstd") | dict.fromkeys(VALUES, "none"),
        write_statistics=["trait"],
    )
    return bytes(stream.getvalue())


def _totals(table: pd.DataFrame) -> pd.DataFrame:
    groups = table.assign(width=table["upper"] - table["lower"], flagged=table["flag"] != "")
    return groups.groupby(["trait", "environment"]).agg(
        rows=("predicted", "size"),
        flagged=("flagged", "sum"),
        mean=("predicted", "sum"),
        lowest=("predicted", "min"),
        highest=("predicted", "max"),
        interval_width=("width", "sum"),
    )


def _write(blocks: Iterable[Block], target: Path) -> pd.DataFrame:
    summary = None
    for number, block in enumerate(blocks):
        file = target if _is_file(target) else target / f"part-{number:06}.parquet"
        with file.open("ab") as stream:
            stream.write(block.content)
        how = dict.fromkeys(block.totals, "sum") | {"lowest": "min", "highest": "max"}
        summary = pd.concat([summary, block.totals]).groupby(level=[0, 1], sort=False).agg(how)
    if summary is None:
        raise InputError("There is nothing to predict: no records, or no environments.")
    for column in ("mean", "interval_width"):
        summary[column] /= summary["rows"]
    return summary.reset_index()
