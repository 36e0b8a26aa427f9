"""Paths and URIs alike, through pyarrow's file systems."""

import os
import re
from pathlib import Path
from typing import Any

from pyarrow import ArrowException, fs

from phenoray.errors import InputError


def is_remote(location: str) -> bool:
    return "://" in location and not location.startswith("file://")


def open_location(location: str) -> tuple[Any, str]:
    """A pyarrow file system, and the absolute path within it."""
    if "://" not in location:
        return fs.LocalFileSystem(), Path(location).expanduser().resolve().as_posix()
    try:
        system, path = fs.FileSystem.from_uri(location)
    except (ArrowException, OSError) as error:
        raise InputError(f"Cannot open {location}: {error}") from None
    return system, path.rstrip("/")


def without_secrets(text: str) -> str:
    """pyarrow takes a store's keys from a URI such as s3://KEY:SECRET@bucket."""
    return re.sub(r"(?<=://)[^/@\s\"]*:[^@\s\"]*@", "", text)


def local_path(location: str) -> Path:
    return Path(open_location(location)[1])


def within(location: str, name: str) -> str:
    return extended(location, f"/{name}")


def extended(location: str, suffix: str) -> str:
    """A URI's options, after its `?`, stay at the end."""
    path = without_options(location)
    return f"{path.rstrip('/')}{suffix}{location.removeprefix(path)}"


def without_options(location: str) -> str:
    return location.partition("?")[0] if "://" in location else location


def copy_in(location: str, folder: Path) -> Path:
    """Download a file or folder into `folder`, under its own name."""
    system, path = open_location(location)
    found = system.get_file_info(path)
    if found.type == fs.FileType.NotFound:
        raise InputError(f"There is nothing at {location}.")
    target: Path = folder / found.base_name
    if not found.is_file:
        target.mkdir()
    fs.copy_files(path, os.fspath(target), source_filesystem=system)
    return target


def copy_out(source: Path, system: Any, path: str) -> None:
    system.create_dir(path if source.is_dir() else path.rpartition("/")[0])
    fs.copy_files(os.fspath(source), path, destination_filesystem=system)
