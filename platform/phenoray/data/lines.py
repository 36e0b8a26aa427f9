"""What is known about lines apart from their trials: markers, and their part in crossing."""

import numpy as np
import pandas as pd
import pyarrow as pa

from phenoray.data.dataset import Markers
from phenoray.data.settings import DataSettings
from phenoray.data.table import BLANK_WORDS, Table, column_key, some
from phenoray.errors import InputError

_ROLES = {"": "both", "both": "both", "female": "female", "male": "male"}
# A male-sterile line is the seed parent, its maintainer stands for it, and a restorer pollinates.
_ROLES |= {"a": "female", "b": "female", "r": "male"}
_CALLS = {f"{call}{ending}": call for call in (-1, 0, 1, 2) for ending in ("", ".0", ",0", ".00")}
_MISSING, _UNKNOWN = 8, 9


def read_parents(table: Table, settings: DataSettings) -> pd.DataFrame:
    lines = table.required_names("line", settings.aliases.lines)
    role = table.words("role").map(_ROLES)
    table.refuse(role.isna(), "role", "it has to be female, male or both, or A, B or R.")
    parents = pd.DataFrame(
        {
            "line": lines,
            "group": table.text("group"),
            "role": role,
            "type": table.words("type"),
            "available": (table.yes_no("available") != 0) & ~lines.isin(settings.exclusions.lines),
        }
    )
    table.note_unused()
    parents = parents.drop_duplicates()
    table.refuse(
        parents["line"].duplicated(),
        "line",
        "an earlier row describes it differently. Keep one; a line used both ways has role both.",
    )
    return parents.set_index("line")


def read_marker_matrix(table: Table, settings: DataSettings) -> Markers:
    """A row per line, named in the first column, and calls coded 0/1/2, -1/0/1 or -1/1."""
    key = next((key for key in ("genotype", "line") if key in table), column_key(table.headings[0]))
    lines = table.required_names(key, settings.aliases.lines)
    table.refuse(lines.duplicated(), key, "this line already has a row. Delete one.")
    kept = [i for i, name in enumerate(table.headings) if name != table.heading(key)]
    names = pd.Index([table.headings[i] for i in kept], dtype="str")
    if names.empty:
        raise InputError(f"{table.file} has no markers. Add a column for each after the names.")
    if names.has_duplicates:
        twice = some(names[names.duplicated()].unique())
        raise InputError(f"{table.file}: there are two columns {twice}. Rename or delete one.")

    columns = [table.columns[i] for i in kept]
    if len({column.type for column in columns}) > 1:
        columns = [column.cast(pa.string()) for column in columns]
    cells = pa.concat_arrays(columns).dictionary_encode(null_encoding="encode")
    spelt = [
        (call or "").strip().lower() for call in cells.dictionary.cast(pa.string()).to_pylist()
    ]
    meaning = [_MISSING if call in BLANK_WORDS else _CALLS.get(call, _UNKNOWN) for call in spelt]
    calls = np.array(meaning, np.int8)[cells.indices.to_numpy()].reshape(len(names), -1).T

    def refuse(wrong: int, problem: str) -> None:
        row, column = np.unravel_index(np.argmax(calls == wrong), calls.shape)
        table.fail(table.rows[row], column_key(names[column]), problem)

    if _UNKNOWN in meaning:
        refuse(_UNKNOWN, "a call has to be 0, 1 or 2 (or -1, 0 or 1), or empty if it is missing.")
    if -1 in meaning and 2 in meaning:
        refuse(
            -1 if (calls == -1).sum() < (calls == 2).sum() else 2,
            "the file has both -1 and 2. Code calls 0/1/2 or -1/0/1, and leave missing ones empty.",
        )
    missing = calls == _MISSING
    if -1 in meaning:
        table.note("", "calls coded -1/0/1, read as dosages 0/1/2", ~missing)
        calls = calls + np.int8(1)
    elif 2 not in meaning and 1 in meaning:
        # A whole panel without one homozygote is not credible; two classes are inbred lines.
        table.note("", "calls coded 0/1, read as dosages 0/2", ~missing)
        calls = calls * np.int8(2)
    table.note("", "missing calls", missing)
    dosage = np.ascontiguousarray(np.where(missing, np.int8(-1), calls))
    return Markers(pd.Index(lines, dtype="str").rename(None), names, dosage)
