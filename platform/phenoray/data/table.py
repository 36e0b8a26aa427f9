"""A user's table, cell for cell, and the one place where cells become names, numbers and dates."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from typing import NoReturn

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import ArrayLike, NDArray

from phenoray.data.csv_text import unprotect
from phenoray.data.dataset import Note
from phenoray.data.dates import parse_dates
from phenoray.data.units import spellings
from phenoray.errors import InputError

BLANK_WORDS = ["", "na", "n/a", "#n/a", "nan", "null", "none", ".", "-", "--", "–", "—", "?"]
BLANK_NUMBERS = [-99.0, -99.9, -999.0, -999.9, -9999.0]
_NUMBER = r"^[-+]?(\d+\.?\d*|\.\d+)(e[-+]?\d{1,2})?$"
_THOUSANDS = r"^[-+]?[1-9]\d{0,2}(,\d{3})+(\.\d*)?$"
_YES_NO = {"yes": 1.0, "y": 1.0, "true": 1.0, "1": 1.0, "1.0": 1.0}
_YES_NO |= {"no": 0.0, "n": 0.0, "false": 0.0, "0": 0.0, "0.0": 0.0}


def column_key(heading: str) -> str:
    """The clean form of a heading: `Yield (Mg/ha)` is `yield_mg_ha`."""
    return re.sub(r"[\W_]+", "_", heading.lower().replace("%", " pct").replace("²", "2")).strip("_")


def some(names: Iterable[object], limit: int = 5) -> str:
    """The first few names, for a message."""
    quoted = [f"'{name}'" for name in names]
    rest = f" and {len(quoted) - limit:,} more" if len(quoted) > limit else ""
    return ", ".join(quoted[:limit]) + rest


class Table:
    """Columns are asked for by `column_key`, and come back indexed by spreadsheet row.

    Every file format ends here, so a new format needs only to supply headings and cells.
    """

    def __init__(
        self,
        file: str,
        headings: Sequence[str],
        columns: Sequence[pa.Array],
        rows: NDArray[np.intp],
        *,
        renames: Mapping[str, str],
        decimal_comma: bool = False,
    ) -> None:
        self.file = file
        self.rows = pd.Index(rows)
        self.notes: list[Note] = []
        self.decimal_comma = decimal_comma
        self.headings = [renames.get(column_key(name), name) for name in headings]
        self.columns = list(columns)
        keys = [column_key(name) for name in self.headings]
        self._positions = {key: position for position, key in enumerate(keys)}
        self._repeated = {key for key, count in Counter(keys).items() if count > 1}
        self._used: set[str] = set()

    def __contains__(self, key: str) -> bool:
        return key in self._positions

    def heading(self, key: str) -> str:
        return self.headings[self._positions[key]] if key in self else key

    def unused(self) -> list[str]:
        return [key for key in self._positions if key not in self._used]

    def skip(self, *keys: str) -> None:
        """These columns are known, though nothing is read from them."""
        self._used.update(keys)

    def require(self, *keys: str) -> None:
        """At least one of these columns has to be there."""
        if not any(key in self for key in keys):
            raise InputError(
                f"{self.file}: there is no column {' or '.join(map(repr, keys))} among "
                f"{some(self.headings, 12)}. Add it, or map your own name for it under "
                "`columns` in data.yaml."
            )

    def fail(self, row: int, key: str, problem: str) -> NoReturn:
        cell = self._cells(key)[self.rows.get_loc(row)].as_py() if key in self else None
        found = "an empty cell" if cell in (None, "") else f"'{str(cell)[:60]}'"
        raise InputError(
            f"{self.file}, row {row}, column '{self.heading(key)}': found {found}, but {problem}"
        )

    def refuse(self, wrong: pd.Series, key: str, problem: str) -> None:
        """Stop at the first row that is `wrong`."""
        if count := int(wrong.sum()):
            more = f" The same goes for {count - 1:,} more." if count > 1 else ""
            self.fail(wrong.idxmax(), key, problem + more)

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
        # Names that look the same are the same, whatever came along with a copy and paste.
        distinct = pc.replace_substring(pc.utf8_normalize(distinct, "NFC"), "\xa0", " ")
        distinct = pc.replace_substring_regex(distinct, r"[\x00\x{200b}\x{feff}]", "")
        return pd.Series(unprotect(distinct).take(codes), index=self.rows, dtype="str")

    def names(self, key: str, aliases: Mapping[str, str]) -> pd.Series:
        """Text under its right name, where data.yaml knows it by another."""
        text = self.text(key)
        known = text.isin(aliases)
        if known.any():
            text[known] = text[known].map(aliases)
        self.note(key, "renamed by an alias in data.yaml", known)
        return text

    def required_names(self, key: str, aliases: Mapping[str, str]) -> pd.Series:
        self.require(key)
        names = self.names(key, aliases)
        self.refuse(names == "", key, "every row needs a name here. Fill it in or delete the row.")
        return names

    def words(self, key: str) -> pd.Series:
        """Keywords: in lower case, and empty wherever the cell says that it is missing."""
        codes, distinct = self._distinct(key)
        words = _without_blanks(unprotect(distinct)).fill_null("")
        return pd.Series(words.take(codes), index=self.rows, dtype="str")

    def yes_no(self, key: str) -> pd.Series:
        words = self.words(key)
        answers = words.map(_YES_NO).astype(float)
        self.refuse(answers.isna() & (words != ""), key, "it has to be yes, no or empty.")
        return answers

    def is_text(self, key: str) -> bool:
        """Whether the column holds words, as opposed to numbers with a slip here and there."""
        if _is_numeric(self._cells(key)):
            return False
        cells = _without_blanks(self._as_text(key)).drop_null()
        numeric = pc.match_substring_regex(cells, r"^[-+−]?[.,]?\d[\d.,]*(e[-+]?\d+)?$")
        return bool(len(cells) > 2 * numeric.true_count)

    def numbers(
        self, key: str, low: float = -np.inf, high: float = np.inf, *, leeway: float = 0.0
    ) -> pd.Series:
        """NaN where a cell, or the column, is missing.

        A value may pass a limit by `leeway` standard deviations, and is then only noted.
        """
        values = pd.Series(self._parse_numbers(key), index=self.rows)
        self.refuse(np.isinf(values), key, "it has to be a finite number.")
        if low > max(BLANK_NUMBERS):
            marks = values.isin(BLANK_NUMBERS)
            self.note(key, "a mark such as -99, taken as missing", marks)
            values = values.mask(marks)
        limits = f"between {low:g} and {high:g}" if high < np.inf else f"at least {low:g}"
        excess = (values - values.clip(low, high)).abs()
        self.note(key, f"should be {limits}, but near enough for an adjusted mean", excess > 0)
        self.refuse(
            excess > leeway * values.clip(low, high).std(ddof=0),
            key,
            f"it has to be {limits}. Check the value and the unit, or leave the cell empty.",
        )
        return values

    def quantity(self, stem: str, unit: str, low: float, high: float) -> pd.Series:
        """Numbers in `unit`, from whichever column holds `stem` in a unit that converts."""
        for key, conversion in spellings(stem, unit).items():
            if key in self:
                limits = ((limit - conversion.offset) / conversion.factor for limit in (low, high))
                return self.numbers(key, *limits) * conversion.factor + conversion.offset
        return pd.Series(np.nan, index=self.rows)

    def dates(self, key: str) -> pd.Series:
        """Local dates and times; NaT where a cell, or the column, is missing."""
        cells = self._cells(key)
        if pa.types.is_timestamp(cells.type) and cells.type.tz is None:
            return pd.Series(cells.to_numpy(zero_copy_only=False), self.rows, "datetime64[us]")
        codes, distinct = self._distinct(key)
        text = pd.Series(_without_blanks(distinct), dtype="str")
        # One column's 25/04 settles another's 03/04.
        others = [name for name in self._positions if name.endswith("_date") and name != key]
        context = [pd.Series(self._distinct(name)[1], dtype="str") for name in others]
        dates, problems = parse_dates(text, context)
        for problem, wrong in problems.items():
            self.refuse(pd.Series(wrong.to_numpy()[codes], index=self.rows), key, problem)
        return pd.Series(dates.to_numpy()[codes], index=self.rows)

    def _cells(self, key: str) -> pa.Array:
        if key in self._repeated:
            raise InputError(
                f"{self.file}: there are two columns '{self.heading(key)}'. Rename or delete one."
            )
        self._used.add(key)
        if key not in self:
            return pa.nulls(len(self.rows), pa.string())
        return self.columns[self._positions[key]]

    def _as_text(self, key: str) -> pa.Array:
        return pc.utf8_trim_whitespace(self._cells(key).cast(pa.string()).fill_null(""))

    def _distinct(self, key: str) -> tuple[NDArray[np.int32], pa.Array]:
        encoded = self._as_text(key).dictionary_encode()
        return encoded.indices.to_numpy(), encoded.dictionary

    def _parse_numbers(self, key: str) -> NDArray[np.float64]:
        cells = self._cells(key)
        if _is_numeric(cells):
            return np.asarray(cells.cast(pa.float64(), safe=False))
        codes, distinct = self._distinct(key)
        text = pc.replace_substring(_without_blanks(distinct), "−", "-")
        if key.endswith("_pct"):
            text = pc.utf8_rtrim(text, "% ")
        commas = pc.match_substring(text, ",").true_count
        thousands = pc.match_substring_regex(text, _THOUSANDS).true_count if commas else 0
        problem = (
            "it has to be a number, without a unit or a thousands separator. "
            "If it is missing, leave the cell empty."
        )
        if self.decimal_comma or (
            commas > thousands and not pc.match_substring(text, ".").true_count
        ):
            # Beside decimal commas a point would separate thousands, so it is refused.
            text = pc.replace_substring(pc.replace_substring(text, ".", " "), ",", ".")
            problem += " This file writes decimals with a comma."
        wrong = pc.invert(pc.match_substring_regex(text, _NUMBER)).fill_null(False)
        if wrong.true_count:
            self.refuse(pd.Series(np.asarray(wrong)[codes], index=self.rows), key, problem)
        return np.asarray(text.cast(pa.float64()))[codes]


def _is_numeric(cells: pa.Array) -> bool:
    return bool(pa.types.is_integer(cells.type) or pa.types.is_floating(cells.type))


def _without_blanks(text: pa.Array) -> pa.Array:
    lower = pc.utf8_lower(text)
    return pc.if_else(pc.is_in(lower, pa.array(BLANK_WORDS)), None, lower)
