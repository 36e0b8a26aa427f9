"""Files and data frames to `Table`. A new file format is one more entry in `READERS`."""

import csv
import re
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
import pyarrow.parquet

from phenoray.data.csv_text import unprotect
from phenoray.data.files import (
    MOST_CELLS,
    MOST_COLUMNS,
    read_bytes,
    read_text,
    split_name,
    too_large,
)
from phenoray.data.headings import KNOWN, column_key
from phenoray.data.table import MOST_LISTED, Table, some
from phenoray.data.units import has_unit
from phenoray.data.workbooks import WORKBOOKS, Workbook, cell_text
from phenoray.errors import InputError

_TITLE_LINES = 40
_SAMPLE_CELLS = 60  # of a row, when looking for the header

Renames = Mapping[str, str]


def read_table(path: Path, renames: Renames) -> Table:
    ending = split_name(path)[1]
    if ending not in READERS:
        raise InputError(f"{path}: this kind of file cannot be read. Save it as CSV or Excel.")
    return READERS[ending](path, renames)


def frame_table(name: str, frame: pd.DataFrame, renames: Renames) -> Table:
    """Rows are numbered as they would be in a file, so the first is row 2."""
    named = any(level is not None and level not in frame for level in frame.index.names)
    if named or pd.api.types.is_string_dtype(frame.index):
        frame = frame.reset_index()
    columns = [
        pa.array(column.astype("str") if column.dtype.kind == "O" else column, from_pandas=True)
        for _, column in frame.items()
    ]
    return _table(name, [str(heading) for heading in frame.columns], columns, 2, renames)


def rows_table(
    file: str, headings: list[str], rows: Sequence[Sequence[str]], first_row: int, renames: Renames
) -> Table:
    columns = [pa.array(cells, pa.string()) for cells in zip(*rows, strict=True)]
    return _table(file, headings, columns, first_row, renames)


def sheet_table(book: Workbook, sheet: str | None, renames: Renames) -> Table:
    """Without a `sheet`, the only one that holds a table."""
    found = {}
    for name in [sheet] if sheet else book.sheets:
        if rows := book.rows(name):
            starts = [list(map(cell_text, row[:_SAMPLE_CELLS])) for row in rows[:_TITLE_LINES]]
            header = int(np.argmax([_merit(start, renames) for start in starts]))
            found[name] = (rows, header, _known(starts[header], renames))
    tables = [name for name, (_, _, known) in found.items() if known] or list(found)
    if not tables:
        raise _no_rows(book.file)
    if len(tables) > 1:
        raise InputError(
            f"{book.file} has a table on each of the sheets {some(tables)}. Put all rows on one, "
            "name the one to read `trials`, or give it under `files` in data.yaml."
        )
    rows, header, _ = found[tables[0]]
    file = book.file if len(book.sheets) == 1 else f"{book.file}, sheet {tables[0]}"
    columns = [_sheet_column(cells) for cells in zip(*rows[header + 1 :], strict=True)]
    return _table(file, list(map(cell_text, rows[header])), columns, header + 2, renames)


def _sheet_column(cells: tuple[object, ...]) -> pa.Array:
    kinds = set(map(type, cells))
    return pa.array(cells if kinds == {str} else list(map(cell_text, cells)), pa.string())


def text_table(file: str, text: str, renames: Renames, *, lines_above: int = 0) -> Table:
    """Delimited text. `lines_above` were cut from its start, and count in row numbers."""
    text = re.sub(r"\n +(?=\n)", "\n", text)
    lines = (text + "\n").split("\n", _TITLE_LINES)[:-1]
    try:
        title_lines, delimiter = _find_header(lines, renames)
        if lines[title_lines].count(delimiter) >= MOST_COLUMNS:
            raise too_large(file, f"it has over {MOST_COLUMNS:,} columns")
        headings = next(csv.reader([lines[title_lines]], delimiter=delimiter)) or [""]
    except csv.Error as error:
        raise InputError(f"{file} is not a table ({error}). Save it as CSV.") from None
    start = sum(len(line) + 1 for line in lines[: title_lines + 1])
    body = text[start:].rstrip(" \n").encode() + b"\n"
    del text  # a marker table's may be hundreds of megabytes
    header_row = lines_above + title_lines + 1
    # The header, or else every row, may end in empty cells that the other does not have.
    first = next((line for line in lines[title_lines + 1 :] if line), "")
    row = next(csv.reader([first], delimiter=delimiter)) if len(first) < 100_000 else headings
    if row and not any([*headings[len(row) :], *row[len(headings) :]]):
        headings = [*headings, *[""] * len(row)][: len(row)]
    cells = _split(file, body, delimiter, len(headings), header_row)
    if cells.columns[-1][-1].as_py().endswith("\n"):
        raise InputError(
            f"{file}, row {len(cells) + header_row}, column '{headings[-1]}': a quote "
            "opens here and never closes, which would hide the rows below. Close or delete it."
        )
    columns = [column.chunk(0) for column in cells.columns]  # one block was read
    table = _table(file, headings, columns, header_row + 1, renames)
    table.decimal_comma = delimiter == ";" and bool(re.search(rb";-?\d+,\d+[;\n]", body))
    return table


def _split(file: str, body: bytes, delimiter: str, width: int, header_row: int) -> pa.Table:
    ragged: list[tuple[int, int]] = []

    def remember(row: pyarrow.csv.InvalidRow) -> str:
        ragged.append((row.number + header_row, row.actual_columns))
        return "skip" if len(ragged) < MOST_LISTED else "error"

    positions = [str(position) for position in range(width)]
    try:
        cells = pyarrow.csv.read_csv(
            pa.BufferReader(body),
            pyarrow.csv.ReadOptions(
                column_names=positions, use_threads=False, block_size=len(body) + 1
            ),
            pyarrow.csv.ParseOptions(
                delimiter=delimiter,
                newlines_in_values=True,
                ignore_empty_lines=False,  # they count in a spreadsheet's row numbers
                invalid_row_handler=remember,
            ),
            pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(positions, pa.string())),
        )
    except pa.ArrowException as error:
        if not ragged:
            raise InputError(f"{file} cannot be read: {error}") from None
    if ragged:
        others = ", ".join(f"row {number}" for number, _ in ragged[1:])
        raise InputError(
            f"{file}, row {ragged[0][0]}: found {ragged[0][1]} cells, but the header has {width}. "
            f"Check for a missing cell, an unclosed quote, or a {delimiter!r} inside a value."
            + (f" The same goes for {others}." if others else "")
        )
    return cells


def _read_parquet(path: Path, renames: Renames) -> Table:
    try:
        file = pyarrow.parquet.ParquetFile(pa.BufferReader(read_bytes(path)))
        if file.metadata.num_rows * file.metadata.num_columns > MOST_CELLS:
            raise too_large(path.name, f"it has over {MOST_CELLS:,} cells")
        cells = file.read()
    except (OSError, pa.ArrowException) as error:
        raise InputError(f"{path} cannot be read: {error}") from None
    # pandas puts its index last, be it names or mere row numbers. Lists and records are no cells.
    kept = [
        position
        for position, field in enumerate(cells.schema)
        if not pa.types.is_nested(field.type)
        and not (field.name.startswith("__index") and pa.types.is_integer(field.type))
    ]
    index = (cells.schema.pandas_metadata or {}).get("index_columns", [])
    cells = cells.select(sorted(kept, key=lambda position: cells.field(position).name not in index))
    return _table(path.name, cells.column_names, cells.columns, 2, renames)


def _read_text(path: Path, renames: Renames) -> Table:
    return text_table(path.name, read_text(path), renames)


def _read_workbook(path: Path, renames: Renames) -> Table:
    return sheet_table(Workbook(path), None, renames)


def _find_header(lines: list[str], renames: Renames) -> tuple[int, str]:
    """The header's line and its delimiter."""

    def merit(candidate: tuple[int, str]) -> int:
        cells = next(csv.reader([lines[candidate[0]][:8000]], delimiter=candidate[1]))
        return _merit(cells[:_SAMPLE_CELLS], renames)

    candidates = [
        (number, delimiter)
        for number, line in enumerate(lines)
        for delimiter in ",;\t|"
        if delimiter == "," or delimiter in line
    ]
    return max(candidates, key=merit)


def _merit(cells: list[str], renames: Renames) -> int:
    """A header has familiar words, and as many different cells as any row."""
    return len(set(cells)) + 3 * _known(cells, renames) * (len(cells) > 1)


def _known(cells: list[str], renames: Renames) -> int:
    """`Location:` is a label in a title, not a heading."""
    keys = {column_key(cell) for cell in cells if not cell.rstrip().endswith(":")}
    return sum(key in KNOWN or key in renames for key in keys)


def _table(
    file: str, headings: list[str], columns: list[pa.Array], first_row: int, renames: Renames
) -> Table:
    """Without the empty rows and columns that spreadsheets leave behind."""
    columns = [
        column.combine_chunks() if isinstance(column, pa.ChunkedArray) else column
        for column in columns
    ]
    filled = np.zeros(len(columns[0]) if columns else 0, dtype=bool)
    for column in columns:
        empty = np.flatnonzero(~filled)
        if not empty.size:
            break
        filled[empty] = _is_filled(column.take(empty))
    if not filled.any():
        raise _no_rows(file)
    # Files that were pasted together repeat their header.
    again = filled.copy()
    for heading, column in list(zip(headings, columns, strict=True))[:3]:
        again &= column.type == pa.string() and np.asarray(pc.is_in(column, pa.array([heading])))
    headings = [" ".join(name.split()) for name in headings]
    top = int(filled.argmax())
    if units := _units_row(columns, top):
        filled[top] = False
        headings = [
            name if column_key(name).endswith(column_key(unit)) else f"{name} ({unit})"
            for name, unit in zip(headings, units, strict=True)
        ]
    headings = unprotect(pa.array(headings, pa.string())).to_pylist()
    kept = [i for i, name in enumerate(headings) if name or _is_filled(columns[i]).true_count]
    table = Table(
        file,
        [headings[i] for i in kept],
        [columns[i] for i in kept],
        np.arange(len(filled)) + first_row,
        renames=renames,
    )
    table.note("", "repeats of the header, left out", again)
    table.note("", "row of units, added to the headings", bool(units))
    table.keep(filled & ~again)
    if column_key(table.headings[0]) != "trait":
        table.drop_summaries(column_key(table.headings[0]))
    if table.rows.empty:
        raise _no_rows(file)
    return table


def _no_rows(file: str) -> InputError:
    return InputError(f"{file} has no rows of data. It needs a header and at least one row.")


def _units_row(columns: list[pa.Array], row: int) -> list[str]:
    """The cells of this row, if it has no name at its start and only units after that."""
    if any(column.type != pa.string() for column in columns[:1]) or columns[0][row].as_py().strip(
        "()- "
    ):
        return []
    cells = [str(column[row].as_py()).strip().strip("()[]") for column in columns]
    given = [column_key(cell) for cell in cells if column_key(cell)]
    is_unit = [key in ("c", "f", "m") or has_unit(f"_{key}") for key in given]
    return (
        cells
        if any(is_unit)
        and not any(key[0].isdigit() for key in given)
        and 2 * sum(is_unit) >= len(given)
        else []
    )


def _is_filled(column: pa.Array) -> pa.Array:
    if column.type in (pa.string(), pa.large_string()):
        return pc.not_equal(pc.utf8_trim_whitespace(column), "").fill_null(False)
    return column.is_valid()


READERS: dict[str, Callable[[Path, Renames], Table]] = {
    **dict.fromkeys((".csv", ".tsv", ".txt", ".tab", ".hmp"), _read_text),
    **dict.fromkeys(WORKBOOKS, _read_workbook),
    ".parquet": _read_parquet,
}
