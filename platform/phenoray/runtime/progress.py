"""Progress of long work: a bar on a terminal, and a line now and then in a log."""

import sys
from typing import Any

from tqdm import tqdm

LOG_EVERY_S = 15.0


class _LogLines:
    """Turns each redrawing of a bar into a line of its own."""

    _last = ""

    def write(self, text: str) -> None:
        if (line := text.strip()) not in ("", self._last):
            print(line, file=sys.stderr, flush=True)
            self._last = line

    def flush(self) -> None:
        pass


def mention(text: str) -> None:
    tqdm.write(text, file=sys.stderr)


def progress_bar(name: str, unit: str, total: int | None = None) -> Any:
    layout = "{desc}: {n_fmt}" + ("/{total_fmt}" if total else "") + " {unit}, {elapsed}{postfix}"
    if sys.stderr.isatty():
        return tqdm(desc=name, unit=unit, total=total, bar_format=None if total else layout)
    return tqdm(
        desc=name,
        unit=unit,
        total=total,
        bar_format=layout,
        file=_LogLines(),
        mininterval=LOG_EVERY_S,
        miniters=1,
    )
