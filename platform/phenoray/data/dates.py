"""Dates as people write them, with no guess between day and month."""

from collections.abc import Sequence

import pandas as pd

_YEAR_FIRST = r"\d{4}[-/.]\d{1,2}[-/.]\d{1,2}|\d{8}$"
_YEAR_LAST = r"^(\d{1,2})([-/.])(\d{1,2})[-/.](?:\d{4}|\d{2})\b"
_MONTH_NAME = r"(\d{1,2}[- ]+[a-z]{3,9}\.?|[a-z]{3,9}\.? \d{1,2})[-, ]+(\d{4}|\d{2})\b"
_UTC = r":\d\d(?:\.\d+)? ?(?:z|utc|\+00:?00)$"
_OFFSET = r"(:\d\d(?:\.\d+)?) ?[-+]\d\d:?\d\d$"


def parse_dates(
    text: pd.Series, context: Sequence[pd.Series]
) -> tuple[pd.Series, dict[str, pd.Series]]:
    """Lower-case text to wall-clock times, and each problem with a mask of the cells that have it.

    `context` is other dates of the same file, which may show whether day or month comes first.
    """
    in_utc = text.str.contains(_UTC)
    text = text.mask(in_utc).str.replace(_OFFSET, r"\1", regex=True).str.upper()
    dates = pd.Series(pd.NaT, index=text.index, dtype="datetime64[us]")
    ambiguous = pd.Series(False, index=text.index)

    def parse(chosen: pd.Series, style: str, *, day_first: bool = False) -> None:
        if chosen.any():
            dates[chosen] = pd.to_datetime(
                text[chosen], format=style, dayfirst=day_first, errors="coerce"
            )

    year_first = text.str.match(_YEAR_FIRST)
    parse(year_first, "ISO8601")
    parse((year_first & dates.isna()) | text.str.match(_MONTH_NAME, case=False), "mixed")
    year_last = text.str.match(_YEAR_LAST)
    if year_last.any():
        parts = pd.concat([text, *context], ignore_index=True).str.extract(_YEAR_LAST)
        first, second = parts[0].astype(float), parts[2].astype(float)
        day_first = bool((first > 12).any() or (parts[1] == ".").any())
        if day_first == (second > 12).any():
            ambiguous = year_last & (first != second).to_numpy()[: len(text)]
        parse(year_last, "mixed", day_first=day_first)
    remedy = "Write it as year-month-day, such as 2020-04-03."
    return dates, {
        "times have to be local, not in UTC. Convert them to the site's own time.": in_utc,
        f"the file does not show whether day or month comes first. {remedy}": ambiguous,
        f"it has to be a date. {remedy}": text.notna() & ~dates.dt.year.between(1800, 2200),
    }
