"""Writing CSV that a spreadsheet shows and never runs."""

import csv
import io
from pathlib import Path
from typing import BinaryIO

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

# Apostrophes that are already there count as part of the formula, so that reading undoes writing.
_FORMULA = r"('*[=+\-@\t\r])"


def protect(text: pa.Array) -> pa.Array:
    """An apostrophe before whatever a spreadsheet would take for a formula."""
    return pc.replace_substring_regex(text, f"^{_FORMULA}", r"'\1")


def unprotect(text: pa.Array) -> pa.Array:
    return pc.replace_substring_regex(text, f"^'{_FORMULA}", r"\1")


def write_csv(table: pd.DataFrame, target: str | Path | BinaryIO, *, header: bool = True) -> None:
    """Write the columns, not the index, to a path or to an open binary stream.

    A long table can go to one stream in chunks, with `header` for the first alone.
    """
    if isinstance(target, str | Path):
        with Path(target).open("wb") as stream:
            write_csv(table, stream, header=header)
        return
    names = protect(pa.array([str(name) for name in table.columns], pa.string())).to_pylist()
    if header:
        line = io.StringIO()
        csv.writer(line, lineterminator="\n").writerow(names)
        target.write(line.getvalue().encode())
    columns = [_cells(column) for _, column in table.items()]
    # Arrow quotes either all text or none, and plain names read better without.
    quoted = any(
        pc.any(pc.match_substring_regex(column.dictionary, '[,"\r\n]')).as_py()
        for column in columns
        if pa.types.is_dictionary(column.type)
    )
    options = pyarrow.csv.WriteOptions(
        include_header=False, batch_size=16_384, quoting_style="needed" if quoted else "none"
    )
    pyarrow.csv.write_csv(pa.table(columns, names=names), target, options)


def _cells(column: pd.Series) -> pa.Array:
    """Numbers as they are; anything else as text, with each distinct value handled once."""
    column = column.infer_objects()
    if column.dtype.kind in "iuf":
        return pa.array(column, from_pandas=True)
    codes, distinct = pd.factorize(column)
    text = protect(pa.array(distinct.astype(str).tolist(), pa.string()))
    return pa.DictionaryArray.from_arrays(pa.array(codes, mask=codes < 0), text)
