"""What a result was made from: enough to tell whether a later command would make the same."""

import hashlib
import platform
from contextlib import suppress
from functools import cache
from importlib.metadata import version
from pathlib import Path

from phenoray import __version__
from phenoray.commands.results import read_record
from phenoray.errors import InputError
from phenoray.runtime.home import PACKAGE_FOLDER

PACKAGES = ["numpy", "pandas", "pyarrow", "torch", "numba", "ray", "optuna", "pulp"]


def versions() -> dict[str, str]:
    """phenoray's own may not be installed: a submitted job runs it from its upload."""
    own = {"python": platform.python_version(), "phenoray": __version__}
    return own | {name: version(name) for name in PACKAGES}


@cache
def code_hash() -> str:
    """Of the package's files, since a job's upload has no Git history."""
    files = (file for file in PACKAGE_FOLDER.rglob("*.*") if "__pycache__" not in file.parts)
    return _hash_of([file_hash(file) for file in sorted(filter(Path.is_file, files))])


def file_hash(file: Path) -> str:
    with file.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()


def source_hash(path: Path) -> str:
    """Of a file, of a result, or of the files that are read from a data folder."""
    if not path.is_dir():
        return file_hash(path)
    record = read_record(str(path))
    if record is not None and record["command"] != "simulate":
        return _hash_of(record)
    from phenoray.data.settings import TABLES
    from phenoray.data.sources import find_sources

    for wanted in (TABLES, ("environments", "weather")):
        with suppress(InputError):  # the command's own reading will name the fault
            found = find_sources(path, wanted, None)[0]
            return _hash_of([source.hashes() for name in sorted(found) for source in found[name]])
    return _hash_of([file_hash(file) for file in sorted(filter(Path.is_file, path.iterdir()))])


def _hash_of(value: object) -> str:
    return hashlib.sha256(ascii(value).encode()).hexdigest()
