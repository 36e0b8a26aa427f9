"""Values as a reader wants to see them, on a page or in a terminal."""

import math
from numbers import Integral, Real

import numpy as np
import pandas as pd

SIGNIFICANT_DIGITS = 4
MAX_DECIMALS = 6


def is_number(column: pd.Series) -> bool:
    return bool(column.dtype.kind in "iuf")


def column_texts(column: pd.Series) -> list[str]:
    """Decimals line up down the column. Whole numbers stay bare, since they may be years."""
    if column.dtype.kind == "f":
        values = column.to_numpy(dtype=np.float64, na_value=np.nan)
        finite = values[np.isfinite(values)]
        decimals = _decimals(np.abs(finite).max()) if (finite % 1).any() else 0
        return ["" if math.isnan(value) else f"{value:z.{decimals}f}" for value in values]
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


def _decimals(largest: float) -> int:
    whole_digits = math.floor(math.log10(largest)) + 1
    return min(max(SIGNIFICANT_DIGITS - whole_digits, 0), MAX_DECIMALS)
