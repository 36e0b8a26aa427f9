"""Results on disk or in a store: whole or not at all, and replaced only on request."""

import hashlib
import json
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from filelock import FileLock, Timeout
from pyarrow import fs

from phenoray.errors import InputError
from phenoray.runtime.home import home_folder, is_in_job_upload
from phenoray.runtime.journal import Journal
from phenoray.runtime.locations import (
    copy_out,
    extended,
    is_remote,
    local_path,
    open_location,
    without_options,
)

if TYPE_CHECKING:
    import pandas as pd

FORMAT_KEY = "phenoray_format"
FORMAT_VERSION = 1
RECORD_FILE = "run.json"
REPORT_FILE = "report.html"
HIDDEN = "_"  # Parquet readers pass over files that begin with this
PARTIAL_SUFFIX = ".phenoray-partial"
# Lies in a folder while files are moved into it. It also makes Parquet readers refuse the folder.
UNFINISHED_FILE = "unfinished.phenoray"
TEXT_COLUMNS = [
    *("environment", "site", "scenario", "genotype", "female", "male", "line", "check"),
    *("type", "trait", "marker", "flag"),
]


@dataclass(frozen=True)
class Result:
    """What a command's Python function returns. It can be passed to the next as a path."""

    location: str
    record: dict[str, Any]  # as in `run.json`
    main_table: str | None = None

    def __fspath__(self) -> str:
        return self.location

    def table(self, name: str | None = None) -> "pd.DataFrame":
        """The predictions or the plan; or the CSV file of that name in the result's folder."""
        import pandas as pd
        import pyarrow as pa

        from phenoray.data.csv_text import unprotect

        system, path = open_location(self.location)
        if name is None and self.record["layout"] == "parquet":
            return pd.read_parquet(path, filesystem=system)
        if self.record["layout"] != "file":
            path = f"{path}/{name or self.main_table}"
        elif name is not None:
            path = beside(path, name)
        with system.open_input_stream(path) as stream:
            text = dict.fromkeys(TEXT_COLUMNS, str)
            table = pd.read_csv(stream, dtype=text, keep_default_na=False, na_values=[""])
        for column in table.columns.intersection(TEXT_COLUMNS):
            table[column] = unprotect(pa.array(table[column].fillna(""))).to_pandas()
        return table


def is_csv(location: str) -> bool:
    return without_options(location).lower().endswith(".csv")


def beside(table: str, name: str) -> str:
    """Where a one-file result keeps its other files."""
    path = without_options(table)
    return f"{path[: -len('.csv')]}.{name}{table.removeprefix(path)}"


def read_record(location: str) -> dict[str, Any] | None:
    """A result's `run.json`, or None if this is not a result."""
    system, path = open_location(location)
    places = [f"{path}/{RECORD_FILE}", f"{path}/{HIDDEN}{RECORD_FILE}"]
    for place in [beside(path, RECORD_FILE)] if is_csv(path) else places:
        try:
            with system.open_input_stream(place) as stream:
                record = json.loads(stream.read())
        except (OSError, ValueError):
            continue
        if isinstance(record, dict) and FORMAT_KEY in record:
            return record
    return None


class Destination:
    """The place that `--out` names, and the folder in which its result is prepared."""

    def __init__(self, location: str, main_table: str | None, *, overwrite: bool) -> None:
        if is_csv(location) and main_table is None:
            raise InputError(f"--out {location}: this command writes a folder, not a CSV file.")
        self.location = location
        self.table = main_table if is_csv(location) else None
        self.overwrite = overwrite
        self.keeps_workspace = False
        self.system, self.path = open_location(location)

    def record(self) -> dict[str, Any] | None:
        """That of the whole result that is here, if there is one."""
        return None if self._is_unfinished() else read_record(self.location)

    def check(self) -> None:
        """Refuse to replace anything without leave, and a stranger's folder even with it."""
        if not is_remote(self.location) and is_in_job_upload(local_path(self.location)):
            raise InputError(
                f"--out {self.location} is inside this job's upload, where it would be lost. Give "
                "an absolute path on a shared mount, or a URI such as s3://bucket/run."
            )
        try:
            found = self.system.get_file_info(self.path).type
        except OSError as error:
            raise InputError(f"Cannot reach {self.location}: {error}") from None
        if self._is_unfinished():
            return
        if self.table is not None:
            if found == fs.FileType.Directory:
                raise InputError(f"--out {self.location} is a folder. Choose another name.")
            taken = found == fs.FileType.File
        else:
            taken = found == fs.FileType.File or bool(self._contents())
            if taken and read_record(self.location) is None:
                raise InputError(
                    f"--out {self.location} exists and is not a phenoray result, so it is never "
                    "replaced. Choose another place."
                )
        if taken and not self.overwrite:
            raise InputError(f"--out {self.location} exists. Add --overwrite to replace it.")

    @property
    def journal(self) -> Journal:
        if is_remote(self.location):
            return Journal(extended(self.location, PARTIAL_SUFFIX))
        return Journal(str(self._workspace() / "journal"))

    @contextmanager
    def workspace(self) -> Iterator[Path]:
        """A folder on this machine, which goes away afterwards unless `keeps_workspace` is set."""
        folder = self._workspace()
        try:
            folder.mkdir(parents=True, exist_ok=True)
            lock = FileLock(folder / "lock").acquire(blocking=False)
        except Timeout:
            raise InputError(f"Another command is writing {self.location}.") from None
        except OSError as error:
            raise InputError(f"Cannot write {self.location}: {error.strerror}.") from None
        with lock:
            try:
                yield folder
            finally:
                if not self.keeps_workspace:
                    shutil.rmtree(folder, ignore_errors=True)

    def publish(self, folder: Path) -> None:
        """Put `folder`'s files in place. The record goes last, since it marks a whole result."""
        self.check()
        exists = self.system.get_file_info(self.path).type != fs.FileType.NotFound
        if not (exists or self.table or is_remote(self.location)):
            folder.rename(self.path)
            return
        # A folder that is there stays, since it may be a mount point or a shell's current folder.
        marker = self._place(UNFINISHED_FILE)
        self.system.open_output_stream(marker).close()
        files = sorted(folder.iterdir(), key=lambda file: file.name.endswith(RECORD_FILE))
        if self.table is None:
            replaced = self._contents()
        else:
            replaced = self.system.get_file_info([self._place(file.name) for file in files[::-1]])
        for old in replaced:
            if old.path == marker or old.type == fs.FileType.NotFound:
                continue
            if old.is_file or Path(old.path).is_symlink():
                self.system.delete_file(old.path)
            else:
                self.system.delete_dir(old.path)
        for file in files:
            if is_remote(self.location):
                copy_out(file, self.system, self._place(file.name))
            else:
                shutil.move(file, self._place(file.name))
        self.system.delete_file(marker)

    def _workspace(self) -> Path:
        """Where a later command can find it; for a local result, on the same disk."""
        if is_remote(self.location):
            return home_folder() / "partial" / hashlib.sha256(self.location.encode()).hexdigest()
        target = local_path(self.location)
        return target.with_name(f".{target.name}{PARTIAL_SUFFIX}")

    def _is_unfinished(self) -> bool:
        try:
            return bool(self.system.get_file_info(self._place(UNFINISHED_FILE)).is_file)
        except OSError:  # `check` gives the reason
            return False

    def _place(self, name: str) -> str:
        if self.table is None:
            return f"{self.path}/{name}"
        return self.path if name == self.table else beside(self.path, name)

    def _contents(self) -> list[Any]:
        """What the folder holds, its record first."""
        found = self.system.get_file_info(fs.FileSelector(self.path, allow_not_found=True))
        return sorted(found, key=lambda entry: not entry.base_name.endswith(RECORD_FILE))
