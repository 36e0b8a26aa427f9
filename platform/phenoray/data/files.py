"""A file's bytes and text, and how large a file may be."""

import gzip
import zlib
from pathlib import Path

import charset_normalizer
import numpy as np

from phenoray.errors import InputError

MOST_BYTES = 1 << 30  # of a table, once unpacked
MOST_CELLS = 500_000_000
MOST_COLUMNS = 1_000_000
_BEST_GZIP_RATIO = 1032
_ENCODINGS = ["utf_8", "utf_16", "cp1252"]  # the first that fits: cp1252 fits nearly anything
_DOUBLE_ENDINGS = (".hmp.txt", ".hmp.csv", ".hmp.tsv")


def split_name(path: Path) -> tuple[str, str]:
    """The name without its ending, and the ending in lower case. `.gz` is part of neither."""
    plain = Path(path.stem) if path.suffix.lower() in (".gz", ".bgz") else path
    if plain.name.lower().endswith(_DOUBLE_ENDINGS):
        plain = Path(plain.stem)
    return plain.stem, plain.suffix.lower()


def too_large(file: str, what: str) -> InputError:
    return InputError(
        f"{file} is too large: {what}. Leave out the rows and columns that are not needed."
    )


def read_bytes(path: Path, limit: int = MOST_BYTES) -> bytes:
    """The content, unpacked if the name ends in `.gz`."""
    packed = path.suffix.lower() == ".gz"
    try:
        if path.stat().st_size <= limit and not (packed and _stated_bytes(path) > limit):
            with (gzip.open if packed else open)(path, "rb") as stream:
                content: bytes = stream.read(limit + 1)
            if len(content) <= limit:
                return content
    except (OSError, EOFError, zlib.error) as error:
        raise InputError(f"{path} cannot be read: {error}") from None
    raise too_large(path.name, f"it holds over {limit >> 20:,} MiB{', or is cut short' * packed}")


def _stated_bytes(path: Path) -> int:
    """What a gzip file's last bytes say that it holds, if that is possible. It may hold more."""
    size = path.stat().st_size
    with path.open("rb") as file:
        file.seek(max(size - 4, 0))
        stated = int.from_bytes(file.read(), "little")
    return stated if stated <= size * _BEST_GZIP_RATIO else 0


def read_text(path: Path, limit: int = MOST_BYTES) -> str:
    """The content, with plain line ends."""
    readings = charset_normalizer.from_bytes(
        read_bytes(path, limit), cp_isolation=_ENCODINGS, threshold=np.inf, enable_fallback=False
    )
    if not readings:
        raise InputError(f"{path.name} is not a text file. Save it as CSV in UTF-8.")
    text = str(min(readings, key=lambda reading: _ENCODINGS.index(reading.encoding)))
    return text.replace("\r\n", "\n").replace("\r", "\n")
