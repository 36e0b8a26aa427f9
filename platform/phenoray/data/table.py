"""A user's table, cell for cell, and the one place where cells become names, numbers and dates."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import ArrayLike, NDArray

from phenoray.data.cells import (
    BLANK_NUMBERS,
    is_numeric,
    looks_numeric,
    parse_numbers,
    without_blanks,
)
from phenoray.data.csv_text import unprotect
from phenoray.data.dataset import Note
from phenoray.data.dates import parse_dates
from phenoray.data.headings import SUMMARY, Vocabulary, column_key
from phenoray.data.units import spellings
from phenoray.errors import InputError

MOST_LISTED = 20  # rows with one and the same problem
_YES_NO = dict.fromkeys(("yes", "y", "true", "1", "1.0", "irrigated"), 1.0)
_YES_NO |= dict.fromkeys(("no", "n", "false", "0", "0.0", "rainfed", "dryland"), 0.0)


def some(names: Iterable[object], limit: int = 5) -> str:
    """The first few names, for a message."""
    quoted = [f"'{name}'" for name in names]
    rest = f" and {len(quoted) - limit:,} more" if len(quoted) > limit else ""
    return ", ".join(quoted[:limit]) + rest


def clean_names(text: pa.Array) -> pa.Array:
    """Names that look the same are the same, whatever came along with a copy and paste."""
    text = pc.replace_substring(pc.utf8_normalize(text, "NFC"), "\xa0", " ")
    text = pc.replace_substring_regex(text, r"[\x00\x{200b}\x{feff}]", "")
    return unprotect(pc.utf8_trim_whitespace(text))


class Table:
    """Columns are asked for by `column_key`, and come back indexed by `rows`.

    Every file format ends here, so a new format needs only to supply headings and cells. A wrong
    cell goes on `problems` and reads as missing, so that one reading finds them all.
    """

    def __init__(
        self,
        file: str,
        headings: Sequence[str],
        columns: Sequence[pa.Array],
        row_numbers: NDArray[np.intp],
        *,
        renames: Mapping[str, str],
    ) -> None:
        self.file = file
        self.row_numbers = row_numbers  # as a spreadsheet shows them
        self.notes: list[Note] = []
        self.problems: list[str] = []
        self.decimal_comma = False
        self.columns = list(columns)
        self.headings = [renames.get(column_key(name), name) for name in headings]
        self.meanings = dict.fromkeys(headings, "not used")  # by the heading in the file
        self._given = list(headings)
        self._own_row_numbers: dict[int, NDArray[np.intp]] = {}
        keys = [column_key(name) for name in self.headings]
        self._positions = {key: position for position, key in enumerate(keys)}
        self._repeated = {key for key, count in Counter(keys).items() if count > 1}
        self._used: set[str] = set()
        self._dropped: set[int] = set()
        self._refused: dict[str, NDArray[np.bool_]] = {}

    @property
    def rows(self) -> pd.RangeIndex:
        return pd.RangeIndex(len(self.row_numbers))

    def __contains__(self, key: str) -> bool:
        return key in self._positions

    def heading(self, key: str) -> str:
        return self.headings[self._positions[key]] if key in self else key

    def position(self, key: str) -> int:
        return self._positions[key]

    def keys(self) -> list[str]:
        return list(self._positions)

    def unused(self) -> list[str]:
        return [key for key in self._positions if key not in self._used]

    def recognise(self, vocabulary: Vocabulary) -> None:
        """Let a column answer to its clean name, unless another already has that name."""
        for clean, others in vocabulary.items():
            found = next((other for other in others if other in self), None)
            if found is not None and clean not in self:
                self._positions = {
                    clean if key == found else key: at for key, at in self._positions.items()
                }
                if found in self._repeated:
                    self._repeated.add(clean)

    def take_for(self, key: str, meaning: str) -> None:
        if key in self and (given := self._given[self._positions[key]]) in self.meanings:
            self.meanings[given] = meaning

    def skip(self, *keys: str) -> None:
        """These columns are known, though nothing is read from them."""
        self._used.update(keys)

    def drop(self, *keys: str) -> None:
        self._dropped.update(self._positions.pop(key) for key in keys if key in self)

    def add(
        self, heading: str, cells: ArrayLike, row_numbers: NDArray[np.intp] | None = None
    ) -> None:
        """A column that was worked out from others. Its cells may stem from rows of their own."""
        if row_numbers is not None:
            self._own_row_numbers[len(self.columns)] = row_numbers
        self._used.discard(column_key(heading))
        self._positions[column_key(heading)] = len(self.columns)
        self.headings.append(heading)
        self._given.append(heading)
        column = pa.array(cells, from_pandas=True)
        self.columns.append(column.combine_chunks() if hasattr(column, "chunks") else column)

    def keep(self, rows: NDArray[np.bool_] | NDArray[np.intp]) -> None:
        """Only these rows: a mask, or positions in any order."""
        if rows.dtype == bool and rows.all():
            return
        positions = np.arange(len(self.row_numbers))[rows]
        self.row_numbers = self.row_numbers[positions]
        self._own_row_numbers = {at: own[positions] for at, own in self._own_row_numbers.items()}
        self._refused = {key: refused[positions] for key, refused in self._refused.items()}
        taken = pa.array(positions)
        self.columns = [
            column if at in self._dropped else column.take(taken)
            for at, column in enumerate(self.columns)
        ]

    def drop_summaries(self, key: str) -> None:
        """Leave out the rows that this column calls a mean, a total or an LSD."""
        cells = self.columns[self._positions[key]]
        if pa.types.is_string(cells.type) or pa.types.is_large_string(cells.type):
            names = cells.unique()
            names = names.filter(pc.match_substring_regex(names, rf"(?i)^\s*({SUMMARY})\s*$"))
            summary = np.asarray(pc.is_in(cells, names))
            self.note(key, f"summary rows, left out: {some(names.to_pylist())}", summary)
            self.keep(~summary)

    def require(self, *keys: str) -> None:
        """At least one of these columns has to be there."""
        if not any(key in self for key in keys):
            raise InputError(
                f"{self.file}: there is no column {' or '.join(map(repr, keys))} among "
                f"{some(self.meanings, 12)}. Add it, or map your own name for it under "
                "`columns` in data.yaml."
            )

    def numbers_of_rows(self, key: str) -> NDArray[np.intp]:
        return self._own_row_numbers.get(self._positions.get(key, -1), self.row_numbers)

    def refuse(self, wrong: pd.Series, key: str, problem: str) -> None:
        """List the rows that are `wrong`. A cell is listed once, for its first problem."""
        if not wrong.any():
            return
        refused = self._refused.setdefault(key, np.zeros(len(self.row_numbers), dtype=bool))
        rows = wrong.index[wrong].to_numpy()
        rows = rows[~refused[rows]]
        if not rows.size:
            return
        refused[rows] = True
        numbers = self.numbers_of_rows(key)

        def found(row: int) -> str:
            cell = self.columns[self._positions[key]][row].as_py() if key in self else None
            return "an empty cell" if cell in (None, "") else f"'{str(cell)[:60]}'"

        column = self._given[self._positions[key]] if key in self else key
        others = ", ".join(f"row {numbers[row]} ({found(row)})" for row in rows[1:MOST_LISTED])
        rest = f" and {len(rows) - MOST_LISTED:,} more" if len(rows) > MOST_LISTED else ""
        self.problems.append(
            f"{self.file}, row {numbers[rows[0]]}, column '{column}': found {found(rows[0])}, but "
            + problem
            + (f" The same goes for {others}{rest}." if others else "")
        )

    def note(self, key: str, message: str, count: ArrayLike) -> None:
        """`count` is a number, or a mask of the values concerned. None concerned, no note."""
        if total := int(np.sum(count)):
            self.notes.append(Note(self.file, self.heading(key) if key else "", message, total))

    def note_unused(self) -> None:
        for key in self.unused():
            self.note(key, "not a known column, so not used", len(self.rows))

    def text(self, key: str) -> pd.Series:
        """Names as written: only an empty cell, or an absent column, is no name."""
        codes, distinct = self._distinct(key)
        return pd.Series(clean_names(distinct).take(codes), dtype="str")

    def names(self, key: str, aliases: Mapping[str, str]) -> pd.Series:
        """Text under its right name, where data.yaml knows it by another."""
        return self.aliased(key, self.text(key), aliases)

    def aliased(self, key: str, text: pd.Series, aliases: Mapping[str, str]) -> pd.Series:
        if not aliases:
            return text
        known = text.isin(aliases)
        self.note(key, "renamed by an alias in data.yaml", known)
        return text.mask(known, text[known].map(aliases)) if known.any() else text

    def required_names(self, key: str, aliases: Mapping[str, str]) -> pd.Series:
        self.require(key)
        names = self.names(key, aliases)
        self.refuse(names == "", key, "every row needs a name here. Fill it in or delete the row.")
        return names

    def words(self, key: str) -> pd.Series:
        """Keywords: in lower case, and empty wherever the cell says that it is missing."""
        codes, distinct = self._distinct(key)
        words = without_blanks(clean_names(distinct)).fill_null("")
        return pd.Series(words.take(codes), dtype="str")

    def yes_no(self, key: str) -> pd.Series:
        words = self.words(key)
        answers = words.map(_YES_NO).astype(float)
        self.refuse(answers.isna() & (words != ""), key, "it has to be yes, no or empty.")
        return answers

    def is_text(self, key: str) -> bool:
        """Whether the column holds words, as opposed to numbers with a slip here and there."""
        cells = self.columns[self._positions[key]]
        if is_numeric(cells):
            return False
        counts = pc.value_counts(cells.cast(pa.string()).drop_null())
        text = without_blanks(clean_names(counts.field("values")), of_numbers=True)
        numeric = looks_numeric(text)
        words, numbers = (
            np.sum(counts.field("counts").filter(mask).to_numpy())
            for mask in (pc.invert(numeric), numeric)
        )
        return bool(words > numbers)

    def numbers(
        self, key: str, low: float = -np.inf, high: float = np.inf, *, leeway: float = 0.0
    ) -> pd.Series:
        """NaN where a cell, or the column, is missing.

        A value may pass a limit by `leeway` standard deviations, and is then only noted.
        """
        if key not in self:
            return pd.Series(np.nan, index=self.rows)
        values = pd.Series(self._parse_numbers(key))
        self.refuse(np.isinf(values), key, "it has to be a finite number.")
        return self.within(key, values.mask(np.isinf(values)), low, high, leeway=leeway)

    def within(
        self, key: str, values: pd.Series, low: float, high: float, *, leeway: float = 0.0
    ) -> pd.Series:
        if low > max(BLANK_NUMBERS) and values.min() < low:
            marks = values.isin(BLANK_NUMBERS)
            self.note(key, "a mark such as -99, taken as missing", marks)
            values = values.mask(marks)
        if not (values.min() < low or values.max() > high):
            return values
        limits = f"between {low:g} and {high:g}" if high < np.inf else f"at least {low:g}"
        excess = (values - values.clip(low, high)).abs()
        wrong = excess > leeway * values.clip(low, high).std(ddof=0)
        near = (excess > 0) & ~wrong
        self.note(key, f"should be {limits}, but near enough for an adjusted mean", near)
        remedy = "Check the value and the unit, or leave the cell empty."
        self.refuse(wrong, key, f"it has to be {limits}. {remedy}")
        return values.mask(wrong)

    def quantity(self, stems: Sequence[str], unit: str, low: float, high: float) -> pd.Series:
        """Numbers in `unit`, from whichever column holds one of `stems` in a unit that converts."""
        for key, conversion in spellings(stems, unit).items():
            if key in self:
                limits = ((limit - conversion.offset) / conversion.factor for limit in (low, high))
                values = self.numbers(key, *limits) * conversion.factor + conversion.offset
                self.take_for(key, f"{stems[0]}_{unit}")
                return values
        return pd.Series(np.nan, index=self.rows)

    def dates(self, key: str) -> pd.Series:
        """Dates and times as the clock showed them; NaT where a cell, or the column, is missing."""
        return self.dates_and_offsets(key)[0]

    def dates_and_offsets(self, key: str) -> tuple[pd.Series, pd.Series]:
        """As `dates`, and the hours ahead of UTC where a cell gives them."""
        cells = self.cells(key)
        if pa.types.is_timestamp(cells.type) and cells.type.tz is None:
            times = pd.Series(cells.to_numpy(zero_copy_only=False), dtype="datetime64[us]")
            return times, pd.Series(np.nan, index=self.rows)
        codes, distinct = self._distinct(key)
        text = pd.Series(without_blanks(clean_names(distinct)), dtype="str")
        # One column's 25/04 settles another's 03/04.
        context = [
            pd.Series(self.columns[at].cast(pa.string()).unique(), dtype="str").str.strip()
            for name, at in self._positions.items()
            if name.endswith("_date") and name != key
        ]
        dates, offsets, problems = parse_dates(text, context)
        for problem, wrong in problems.items():
            self.refuse(pd.Series(wrong.to_numpy()[codes]), key, problem)
            dates = dates.mask(wrong)
        return pd.Series(dates.to_numpy()[codes]), pd.Series(offsets.to_numpy()[codes])

    def cells(self, key: str) -> pa.Array:
        if key not in self:
            return pa.nulls(len(self.rows), pa.string())
        if key in self._repeated:
            raise InputError(
                f"{self.file}: there are two columns '{self.heading(key)}'. Rename or delete one."
            )
        if key not in self._used:
            self._used.add(key)
            self.take_for(key, key)
        return self.columns[self._positions[key]]

    def _distinct(self, key: str) -> tuple[NDArray[np.int32], pa.Array]:
        if key not in self:
            return np.zeros(len(self.rows), dtype=np.int32), pa.array([""])
        encoded = self.cells(key).cast(pa.string()).dictionary_encode(null_encoding="encode")
        distinct = pc.utf8_trim_whitespace(encoded.dictionary.fill_null(""))
        return encoded.indices.to_numpy(), distinct

    def _parse_numbers(self, key: str) -> NDArray[np.float64]:
        cells = self.cells(key)
        if is_numeric(cells):
            return np.asarray(cells.cast(pa.float64(), safe=False))
        codes, text = self._distinct(key)
        text = pc.utf8_ltrim(text, "'")  # how a spreadsheet's user keeps a cell as typed
        if not key.endswith("_fraction"):
            text = pc.utf8_rtrim(text, "% ")
        numbers, wrong, problem = parse_numbers(text, decimal_comma=self.decimal_comma)
        if wrong.true_count:
            self.refuse(pd.Series(np.asarray(wrong)[codes]), key, problem)
        return np.asarray(numbers)[codes]
