"""How the loops over cells are compiled."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba

Function = TypeVar("Function", bound=Callable[..., Any])


def kernel(function: Function) -> Function:
    """Compiled once and kept on disk; runs without the GIL; may reorder its sums."""
    options: Any = {"fastmath": {"reassoc", "contract", "nsz", "arcp"}, "error_model": "numpy"}
    return cast(Function, numba.njit(cache=True, nogil=True, **options)(function))
