"""Values as a reader wants to see them, on a page or in a terminal."""

import math
from numbers import Integral, Real

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

SIGNIFICANT_DIGITS = 4
MAX_DECIMALS = 6


def is_number(column: pd.Series) -> bool:
    return bool(column.dtype.kind in "iuf")


def column_texts(column: pd.Series, decimals: int | pd.Series | None = None) -> list[str]:
    """Decimals line up down the column. Whole numbers stay bare, since they may be years."""
    if column.dtype.kind == "f":
        values = column.to_numpy(dtype=np.float64, na_value=np.nan)
        finite = values[np.isfinite(values)]
        if decimals is None:
            decimals = decimals_for(finite) if (finite % 1).any() else 0
        each = zip(values, np.broadcast_to(decimals, len(values)).tolist(), strict=True)
        return ["" if math.isnan(value) else f"{value:z.{places}f}" for value, places in each]
    if column.dtype.kind == "b":
        column = column.map({True: "yes", False: "no"})
    texts: list[str] = column.astype(str).fillna("").tolist()
    return texts


def value_text(value: object) -> str:
    if isinstance(value, bool | np.bool_):
        return "yes" if value else "no"
    if isinstance(value, Integral):
        return f"{value:,}"
    if isinstance(value, Real):
        return column_texts(pd.Series([float(value)]))[0]
    return "" if value is None else str(value)


def decimals_for(values: ArrayLike, digits: int = SIGNIFICANT_DIGITS) -> int:
    """As many as give the largest of the values this many digits."""
    sizes = np.abs(np.asarray(values, dtype=np.float64))
    largest = sizes.max(initial=0.0, where=np.isfinite(sizes)) or 1.0
    return min(max(digits - math.floor(math.log10(largest)) - 1, 0), MAX_DECIMALS)
