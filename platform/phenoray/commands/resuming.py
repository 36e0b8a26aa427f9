"""`--resume`: what a stopped command leaves, and whether another may go on from it."""

import json
import shutil
import uuid
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from phenoray.commands.provenance import code_hash
from phenoray.errors import InputError
from phenoray.runtime.journal import Journal

ORIGIN_FILE = "origin.json"
ATTEMPT_FILE = "attempt"
# These say how the work is done, and not what it is.
FREE_SETTINGS = {"out", "workers", "device"}
# Less work than this is simply done again by a command without --resume.
WORTH_ASKING_S = 300.0


def first_change(
    earlier: Mapping[str, Any],
    command: str,
    settings: Mapping[str, Any] | None,
    hash_source: Callable[[str], str],
) -> str | None:
    """In words, how this command differs from the one that wrote a record or an origin."""
    if earlier["command"] != command:
        return f"it is the work of `phenoray {earlier['command']}`"
    for name, value in (settings or {}).items():
        if name not in FREE_SETTINGS and (before := earlier["settings"].get(name)) != value:
            return f"'{name}' was {json.dumps(before)}, and is now {json.dumps(value)}"
    if earlier.get("code") != code_hash():
        return "phenoray's code has changed"
    for location, digest in earlier["sources"].items():
        if hash_source(location) != digest:
            return f"the contents of {location} have changed"
    return None


def refusal(what: str, change: str) -> InputError:
    return InputError(
        f"Cannot resume {what}: {change}. Put that back; or, to start afresh, give --overwrite in "
        "place of --resume."
    )


class Leftovers:
    """A journal, and the half-written files in this machine's workspace that belong with it."""

    def __init__(self, journal: Journal, workspace: Path) -> None:
        self.journal, self._workspace = journal, workspace
        self.origin: dict[str, Any] = json.loads(journal.read(ORIGIN_FILE) or "{}")
        self.work_s = journal.work_s() if self.origin else None
        self._attempt: str = self.origin.get("attempt", "")

    def require_leave_to_discard(self, out: str) -> None:
        if self.work_s is not None and self.work_s > WORTH_ASKING_S:
            raise InputError(
                f"An earlier command left {self.work_s / 60:.0f} minutes of work towards {out}. "
                "Add --resume to go on from it, or --overwrite to start afresh."
            )

    def discard(self) -> None:
        self.journal.clear()
        self.origin, self.work_s, self._attempt = {}, None, uuid.uuid4().hex

    def prepare_folder(self, folder: Path, *, continues_files: bool) -> None:
        """The journal in a store may have been begun anew from another machine."""
        attempt = self._workspace / ATTEMPT_FILE
        if not (continues_files and attempt.exists() and attempt.read_text() == self._attempt):
            shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir(exist_ok=True)
        attempt.write_text(self._attempt)

    def write_origin(self, origin: Mapping[str, Any]) -> None:
        self.journal.write(ORIGIN_FILE, json.dumps({**origin, "attempt": self._attempt}).encode())
