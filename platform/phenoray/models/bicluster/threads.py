"""An executor for work that would be over before Ray had started."""

import os
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial

from phenoray.models.executor import Piece, Result, SerialExecutor, Shared


class ThreadExecutor(SerialExecutor):
    """Maps on a thread per core, which pays because the kernels release the GIL."""

    def map(
        self,
        function: Callable[[Shared, Piece], Result],
        shared: Shared,
        pieces: Sequence[Piece],
        *,
        name: str,
    ) -> list[Result]:
        with ThreadPoolExecutor(os.cpu_count()) as pool:
            return list(pool.map(partial(function, shared), pieces))
