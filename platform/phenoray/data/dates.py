"""Dates as people write them, with no guess between day and month."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

_YEAR_FIRST = r"\d{4}[-/.]\d{1,2}[-/.]\d{1,2}|\d{8}(?:$|T)"
_YEAR_LAST = r"^(\d{1,2})([-/.])(\d{1,2})[-/.](?:\d{4}|\d{2})\b"
_MONTH_NAME = (
    r"([A-Z]{3,9},? )?(\d{1,2}(ST|ND|RD|TH|\.)?[-/ ]*[A-Z]{3,9}\.?[-/, ]*|"
    r"[A-Z]{3,9}\.?[- ]\d{1,2}(ST|ND|RD|TH)?[-, ]+)(\d{4}|\d{2})\b|\d{4}[- ][A-Z]{3,9}[- ]\d{1,2}\b"
)
_ZONE = r"(:\d\d(?:\.\d+)?) ?(?:(Z|UTC|GMT)|([-+]\d\d):?(\d\d)?)$"
_SERIAL = r"[2-6]\d{4}(?:\.\d+)?$"  # a spreadsheet's count of days, for 1954 to 2091


def parse_dates(
    text: pd.Series, context: Sequence[pd.Series]
) -> tuple[pd.Series, pd.Series, dict[str, pd.Series]]:
    """Clock times, their hours ahead of UTC if given, and a mask of the cells with each problem.

    `context` is other dates of the same file, which may show whether day or month comes first.
    """
    text = text.str.upper()
    offsets = pd.Series(np.nan, index=text.index)
    without_zone = text.str.replace(_ZONE, r"\1", regex=True)
    if (zoned := text.notna() & (without_zone != text)).any():
        zone = text[zoned].str.extract(_ZONE)
        hours, minutes = (zone[part].astype(float).fillna(0.0) for part in (2, 3))
        offsets[zoned] = hours + np.copysign(minutes / 60, hours)
    midnight = without_zone.str.contains(r"[ T]24:00")
    text = (
        without_zone.str.replace(r"([ T])24:00", r"\g<1>00:00", regex=True)
        if midnight.any()
        else without_zone
    )
    dates = pd.Series(pd.NaT, index=text.index, dtype="datetime64[us]")
    ambiguous = pd.Series(False, index=text.index)

    def parse(chosen: pd.Series, style: str, *, day_first: bool = False) -> None:
        if chosen.any():
            # `utc` only keeps a zone that was not recognised from mixing with plain times.
            parsed = pd.to_datetime(
                text[chosen], format=style, dayfirst=day_first, errors="coerce", utc=True
            )
            dates[chosen] = parsed.dt.tz_localize(None).dt.as_unit("us")

    year_first = text.str.match(_YEAR_FIRST)
    parse(year_first, "ISO8601")
    parse((year_first & dates.isna()) | text.str.match(_MONTH_NAME), "mixed")
    if (serial := text.str.match(_SERIAL)).any():
        days = pd.to_timedelta(text[serial].astype(float), unit="D").dt.round("min")
        dates[serial] = pd.Timestamp("1899-12-30") + days
    year_last = text.str.match(_YEAR_LAST)
    if year_last.any():
        parts = pd.concat([text, *context], ignore_index=True).str.extract(_YEAR_LAST)
        first, second = parts[0].astype(float), parts[2].astype(float)
        day_first = bool((first > 12).any() or (parts[1] == ".").any())
        if day_first == (second > 12).any():
            ambiguous = year_last & (first != second).to_numpy()[: len(text)]
        parse(year_last, "mixed", day_first=day_first)
    dates = dates.mask(midnight, dates + pd.Timedelta(days=1))
    remedy = "Write it as year-month-day, such as 2020-04-03."
    problems = {
        f"the file does not show whether day or month comes first. {remedy}": ambiguous,
        f"it has to be a date. {remedy}": text.notna() & ~dates.dt.year.between(1800, 2200),
    }
    return dates, offsets, problems
