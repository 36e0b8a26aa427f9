"""The finished pieces of an unfinished command, where every node and a later command find them.

Pieces are pickled. They are the command's own scratch, and never part of its result.
"""

import contextlib
import pickle
import socket
import uuid
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from urllib.parse import quote

from pyarrow import fs

from phenoray.errors import InputError
from phenoray.runtime.locations import copy_out, is_remote, open_location, within

PIECE_SUFFIX = ".piece"
CHECKPOINT_FILE = "checkpoint.npz"
PROBE_FILE = "reachable"


@dataclass(frozen=True)
class Journal:
    location: str  # an absolute path or a URI

    def part(self, name: str) -> "Journal":
        """`name` may hold users' words."""
        return Journal(within(self.location, quote(name, safe="").replace("%", "_")))

    def write(self, name: str, content: bytes) -> None:
        """Whole or not at all: a store shows an object only once it is complete."""
        system, folder = open_location(self.location)
        path = draft = f"{folder}/{name}"
        if not is_remote(self.location):
            system.create_dir(folder)
            draft = f"{path}.{uuid.uuid4().hex}"
        with system.open_output_stream(draft) as stream:
            stream.write(content)
        if draft != path:
            system.move(draft, path)

    def read(self, name: str) -> bytes | None:
        system, folder = open_location(self.location)
        try:
            with system.open_input_stream(f"{folder}/{name}") as stream:
                return bytes(stream.read())
        except FileNotFoundError:
            return None

    def keep(self, number: int, piece: object) -> None:
        self.write(f"{number}{PIECE_SUFFIX}", pickle.dumps(piece))

    def pieces(self) -> dict[int, Any]:
        names = [file.base_name for file in self._files(recursive=False)]
        return {
            int(name.removesuffix(PIECE_SUFFIX)): pickle.loads(self.read(name) or b"")
            for name in names
            if name.endswith(PIECE_SUFFIX)
        }

    def has_checkpoint(self) -> bool:
        return any(file.base_name == CHECKPOINT_FILE for file in self._files())

    def work_s(self) -> float | None:
        """The time from the first entry to the last; None if nothing here could be resumed."""
        files = self._files()
        if not any(file.base_name.endswith((PIECE_SUFFIX, CHECKPOINT_FILE)) for file in files):
            return None
        times_ns = [file.mtime_ns for file in files]
        return float(max(times_ns) - min(times_ns)) / 1e9

    def upload(self, folder: Path) -> None:
        copy_out(folder, *open_location(self.location))

    def download(self, folder: Path, prefix: str = "") -> None:
        """The files whose names begin with `prefix`, each in its own subfolder."""
        system, root = open_location(self.location)
        for file in self._files():
            if file.base_name.startswith(prefix):
                target = folder / file.path.removeprefix(f"{root}/")
                target.parent.mkdir(parents=True, exist_ok=True)
                fs.copy_files(file.path, str(target), source_filesystem=system)

    def clear(self) -> None:
        system, folder = open_location(self.location)
        with contextlib.suppress(FileNotFoundError):
            system.delete_dir(folder)

    def leave_probe(self) -> None:
        self.write(PROBE_FILE, b"")

    def require_probe(self) -> None:
        """On a worker, which would otherwise write to a disk that the driver never reads."""
        if self.read(PROBE_FILE) is None:
            raise InputError(
                f"The node {socket.gethostname()} cannot see the place that --out names. Give one "
                "that all nodes reach: a shared mount, or a URI such as s3://bucket/run."
            )

    def _files(self, *, recursive: bool = True) -> list[Any]:
        system, folder = open_location(self.location)
        selector = fs.FileSelector(folder, allow_not_found=True, recursive=recursive)
        return [entry for entry in system.get_file_info(selector) if entry.is_file]
