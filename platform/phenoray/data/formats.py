"""Files and data frames to `Table`. A new file format is one more entry in `READERS`."""

import csv
import re
from collections.abc import Callable, Mapping
from pathlib import Path

import charset_normalizer
import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
import pyarrow.parquet

from phenoray.data.csv_text import unprotect
from phenoray.data.table import Table, column_key
from phenoray.errors import InputError

# A heading that shows a line to be the header, as opposed to a title above it.
_KEY_COLUMNS = {"environment", "site", "genotype", "female", "line"}
_TITLE_LINES = 30
_ENCODINGS = ["utf_8", "utf_16", "cp1252"]  # the first that fits: cp1252 fits nearly anything

Renames = Mapping[str, str]


def read_table(path: Path, renames: Renames) -> Table:
    if path.suffix.lower() not in READERS:
        raise InputError(f"{path}: this kind of file cannot be read. Save it as CSV or Parquet.")
    try:
        return READERS[path.suffix.lower()](path, renames)
    except (OSError, pa.ArrowException, csv.Error) as error:
        raise InputError(f"{path} cannot be read: {error}") from error


def frame_table(name: str, frame: pd.DataFrame, renames: Renames) -> Table:
    """Rows are numbered as they would be in a file, so the first is row 2."""
    if any(level is not None and level not in frame for level in frame.index.names):
        frame = frame.reset_index()
    columns = [
        pa.array(column.astype("str") if column.dtype.kind == "O" else column, from_pandas=True)
        for _, column in frame.items()
    ]
    return _table(name, [str(heading) for heading in frame.columns], columns, 2, renames)


def _read_parquet(path: Path, renames: Renames) -> Table:
    with pyarrow.parquet.ParquetFile(path) as file:
        cells = file.read()
    cells = cells.drop_columns([name for name in cells.column_names if name.startswith("__index")])
    return _table(path.name, cells.column_names, cells.columns, 2, renames)


def _read_text(path: Path, renames: Renames) -> Table:
    readings = charset_normalizer.from_bytes(
        path.read_bytes(), cp_isolation=_ENCODINGS, threshold=np.inf, enable_fallback=False
    )
    if not readings:
        raise InputError(f"{path.name} is not a text file. Save it as CSV in UTF-8.")
    text = str(min(readings, key=lambda reading: _ENCODINGS.index(reading.encoding)))
    text = re.sub(r"\n +(?=\n)", "\n", text.replace("\r\n", "\n").replace("\r", "\n"))
    lines = text.split("\n", _TITLE_LINES)[:_TITLE_LINES]
    title_lines, delimiter, headings = _find_header(lines, renames)
    body = "".join(text.split("\n", title_lines + 1)[title_lines + 1 :])
    ragged: list[pyarrow.csv.InvalidRow] = []

    def remember(row: pyarrow.csv.InvalidRow) -> str:
        ragged.append(row)
        return "error"

    positions = [str(position) for position in range(len(headings))]
    try:
        cells = pyarrow.csv.read_csv(
            pa.BufferReader((body.rstrip(" \n") + "\n").encode()),
            pyarrow.csv.ReadOptions(column_names=positions, use_threads=False, block_size=1 << 26),
            pyarrow.csv.ParseOptions(
                delimiter=delimiter,
                newlines_in_values=True,
                ignore_empty_lines=False,  # they count in a spreadsheet's row numbers
                invalid_row_handler=remember,
            ),
            pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(positions, pa.string())),
        )
    except pa.ArrowInvalid:
        if not ragged:
            raise
        raise InputError(
            f"{path.name}, row {ragged[0].number + title_lines + 1}: found "
            f"{ragged[0].actual_columns} cells, but the header has {len(headings)}. Check for a "
            f"missing cell, an unclosed quote, or a {delimiter!r} inside a value."
        ) from None
    if cells.columns[-1][-1].as_py().endswith("\n"):
        raise InputError(
            f"{path.name}, row {len(cells) + title_lines + 1}, column '{headings[-1]}': a quote "
            "opens here and never closes, which would hide the rows below. Close or delete it."
        )
    decimal_comma = delimiter == ";" and re.search(r";-?\d+,\d+(?:[;\n]|$)", body) is not None
    return _table(path.name, headings, cells.columns, title_lines + 2, renames, decimal_comma)


def _find_header(lines: list[str], renames: Renames) -> tuple[int, str, list[str]]:
    """The header's line, its delimiter and its headings."""
    candidates = [
        (number, delimiter, next(csv.reader([line], delimiter=delimiter)) or [""])
        for number, line in enumerate(lines)
        for delimiter in ",;\t|"
        if delimiter == "," or delimiter in line
    ]

    def merit(candidate: tuple[int, str, list[str]]) -> tuple[bool, int]:
        headings = candidate[2]
        keys = (column_key(renames.get(column_key(name), name)) for name in headings[:100])
        return len(headings) > 1 and not _KEY_COLUMNS.isdisjoint(keys), len(headings)

    return max(candidates, key=merit)


def _table(
    file: str,
    headings: list[str],
    columns: list[pa.Array],
    first_row: int,
    renames: Renames,
    decimal_comma: bool = False,
) -> Table:
    """Without the empty rows and columns that spreadsheets leave behind."""
    headings = unprotect(pa.array([name.strip() for name in headings], pa.string())).to_pylist()
    columns = [
        column.combine_chunks() if isinstance(column, pa.ChunkedArray) else column
        for column in columns
    ]
    filled = np.zeros(len(columns[0]) if columns else 0, dtype=bool)
    for column in columns:
        filled |= np.asarray(_is_filled(column))
        if filled.all():
            break
    if not filled.any():
        raise InputError(f"{file} has no rows of data. It needs a header and at least one row.")
    kept = [i for i, name in enumerate(headings) if name or _is_filled(columns[i]).true_count]
    return Table(
        file,
        [headings[i] for i in kept],
        [columns[i] if filled.all() else columns[i].filter(filled) for i in kept],
        np.flatnonzero(filled) + first_row,
        renames=renames,
        decimal_comma=decimal_comma,
    )


def _is_filled(column: pa.Array) -> pa.Array:
    if column.type in (pa.string(), pa.large_string()):
        return pc.not_equal(pc.utf8_trim_whitespace(column), "").fill_null(False)
    return column.is_valid()


READERS: dict[str, Callable[[Path, Renames], Table]] = {
    ".csv": _read_text,
    ".tsv": _read_text,
    ".txt": _read_text,
    ".parquet": _read_parquet,
}
