"""One command at work: where it writes, what it read, and how it reaches Ray and MLflow."""

import hashlib
import json
import platform
import shutil
import tempfile
import time
from collections.abc import Callable, Mapping
from contextlib import ExitStack
from datetime import UTC, datetime
from importlib.metadata import version
from pathlib import Path
from typing import TYPE_CHECKING, Any

from phenoray.commands.results import (
    FORMAT_KEY,
    FORMAT_VERSION,
    HIDDEN,
    PARTIAL_SUFFIX,
    RECORD_FILE,
    REPORT_FILE,
    Destination,
    Result,
)
from phenoray.commands.settings import ResultSettings
from phenoray.errors import InputError
from phenoray.runtime.locations import copy_in, extended, is_remote, local_path
from phenoray.runtime.tracking import TrackedRun

if TYPE_CHECKING:
    from phenoray.models.executor import Executor

PACKAGES = ["phenoray", "numpy", "pandas", "pyarrow", "torch", "numba", "ray", "optuna", "pulp"]


class Job:
    folder: Path  # the command writes its result's files here
    _workspace: Path

    def __init__(self, command: str, settings: ResultSettings, parent: "Job | None") -> None:
        self.command, self.settings = command, settings
        self.inputs: dict[str, str] = {}  # SHA-256 by name, for `run.json`
        self.details: dict[str, Any] = {}  # anything else for `run.json`
        self.simulated = False  # set by `inputs.py` when the data is
        self.steps: dict[str, Path] = {}  # of an experiment: where each is until all are done
        self._parent = parent
        self._metrics: dict[str, float] = {}
        self._parameters = settings.model_dump(mode="json", exclude={"overwrite"})
        self.tracking: TrackedRun = TrackedRun(
            command, self._parameters, parent.tracking if parent else None
        )

    def say(self, text: str) -> None:
        print(text, flush=True)

    def report(self, metrics: Mapping[str, float], step: int = 0) -> None:
        """Record figures in MLflow, and the last of each in `run.json`."""
        self._metrics.update({name: float(value) for name, value in metrics.items()})
        self.tracking.report(metrics, step)

    def fetch(self, location: str) -> Path:
        """A local path for an input: a path, a URI, or an earlier step's result."""
        if self._parent is not None:
            return self._parent.fetch(location)
        if location in self.steps:
            return self.steps[location]
        if is_remote(location):
            return copy_in(location, self.scratch())
        path, out = local_path(location), self.settings.out
        if not path.exists():
            raise InputError(f"There is no file or folder {location}.")
        if not is_remote(out) and path.is_relative_to(local_path(out)):
            raise InputError(f"--out {out} would replace the input {location}.")
        return path

    def hash_input(self, name: str, source: object) -> None:
        """Record a file's hash, or those of a folder's files. A data frame has none."""
        if isinstance(source, Path) and source.is_dir():
            for file in sorted(filter(Path.is_file, source.iterdir())):
                self.hash_input(f"{name}/{file.name}", file)
        elif isinstance(source, Path):
            with source.open("rb") as stream:
                self.inputs[name] = hashlib.file_digest(stream, "sha256").hexdigest()

    def scratch(self) -> Path:
        """A new folder that goes away with the job."""
        return Path(tempfile.mkdtemp(dir=self._workspace))

    def executor(self, workers: int | None = None) -> "Executor":
        """Ray's executor. Ray itself starts when the first work needs it."""
        from phenoray.runtime.executor import RayExecutor

        out = self.settings.out
        shared = is_remote(out)
        storage = extended(out, PARTIAL_SUFFIX) if shared else str(self._workspace / "ray")
        return RayExecutor(storage, workers=workers, on_report=self.report)

    def carry_out(self, function: Callable[..., None]) -> Result:
        settings, started = self.settings, datetime.now(UTC)
        place = settings.out if self._parent is None else str(self._parent.steps[settings.out])
        destination = Destination(place, settings.main_table, overwrite=settings.overwrite)
        destination.check()
        with ExitStack() as stack:
            self._workspace = stack.enter_context(destination.workspace())
            self.folder = self._workspace / "result"
            self.folder.mkdir()
            try:
                function(settings, self)
                record = self._write_record(started, destination)
                copies = self._copy_for_tracking()
                destination.publish(self.folder)
            except BaseException as error:
                if any(map(Path.exists, self.steps.values())) and not is_remote(place):
                    destination.keeps_workspace = True
                    self.say(f"Until the next try, the finished steps are in {self.folder}")
                # A mistake that was caught before any work began is not a run.
                if self.tracking.id is not None or not isinstance(error, InputError):
                    self.tracking.end("FAILED" if isinstance(error, Exception) else "KILLED")
                raise
            if self._parent is None:
                self.say(f"Results: {settings.out}")
            self.tracking.end("FINISHED", copies)
        return Result(settings.out, record, settings.main_table)

    def _write_record(self, started: datetime, destination: Destination) -> dict[str, Any]:
        parquet = any(self.folder.glob("part-*.parquet"))
        versions = {"python": platform.python_version()} | {n: version(n) for n in PACKAGES}
        record = {
            FORMAT_KEY: FORMAT_VERSION,
            "command": self.command,
            "layout": "file" if destination.table else "parquet" if parquet else "folder",
            "settings": self._parameters,
            "seed": self._parameters.get("seed"),
            "simulated": self.simulated,
            "inputs": self.inputs,
            "versions": versions,
            "started": started.isoformat(timespec="seconds"),
            "duration_s": round(time.time() - started.timestamp(), 1),
            "metrics": self._metrics,
            **self.details,
        }
        text = json.dumps(record, indent=2, ensure_ascii=False)
        (self.folder / RECORD_FILE).write_text(text + "\n", encoding="utf-8")
        for name in (RECORD_FILE, REPORT_FILE) if parquet else ():
            (self.folder / name).rename(self.folder / f"{HIDDEN}{name}")
        self.tracking.tags |= {f"input.{name}": digest for name, digest in self.inputs.items()}
        self.tracking.tags |= {"version": versions["phenoray"], "simulated": str(self.simulated)}
        return record

    def _copy_for_tracking(self) -> tuple[Path, ...]:
        folder = self.scratch()
        for name in (RECORD_FILE, REPORT_FILE):
            for file in (self.folder / name, self.folder / f"{HIDDEN}{name}"):
                if file.exists():
                    shutil.copyfile(file, folder / name)
        return tuple(folder.iterdir())
