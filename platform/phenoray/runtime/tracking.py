"""Runs in MLflow: at MLFLOW_TRACKING_URI if that is set, else in the user's own store."""

import json
import logging
import os
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from filelock import FileLock

from phenoray.runtime.home import home_folder

if TYPE_CHECKING:
    from mlflow import MlflowClient

DEFAULT_EXPERIMENT = "phenoray"
FLUSH_EVERY_S = 5.0
RETRY_AFTER_S = 60.0
# MLflow would otherwise report its use, and fetch a catalogue of language models.
OFFLINE = {"MLFLOW_DISABLE_TELEMETRY": "true", "DO_NOT_TRACK": "1", "MLFLOW_MODEL_CATALOG_URI": ""}
# By default MLflow retries a server that is down for minutes.
PATIENCE = {
    "MLFLOW_HTTP_REQUEST_MAX_RETRIES": "2",
    "MLFLOW_HTTP_REQUEST_BACKOFF_FACTOR": "0",
    "MLFLOW_HTTP_REQUEST_TIMEOUT": "20",
}
QUIET = {"MLFLOW_LOGGING_LEVEL": "ERROR", "MLFLOW_SUPPRESS_PRINTING_URL_TO_STDOUT": "true"}

Status = Literal["FINISHED", "FAILED", "KILLED"]

log = logging.getLogger(__name__)


def embedded_store() -> str:
    return f"sqlite:///{home_folder().as_posix()}/mlflow.db"


def tracking_uri() -> str:
    return os.environ.get("MLFLOW_TRACKING_URI") or embedded_store()


class TrackedRun:
    """One MLflow run. MLflow takes seconds to load, so it is reached only when there is something
    to keep, and then in batches. A store that fails costs the tracking, never the result: figures
    wait here, and the store is tried again a minute later."""

    def __init__(
        self,
        name: str,
        parameters: Mapping[str, object],
        parent: "TrackedRun | None" = None,
        *,
        started_s: float | None = None,
    ) -> None:
        self.id: str | None = None
        self.tags: dict[str, str] = {}
        self.resumes: str | None = None  # the id of the run that this one goes on from
        self.on_open: Callable[[], None] = lambda: None
        self._name, self._parameters, self._parent = name, parameters, parent
        self._flushed_s = time.time()
        self._started_s = started_s or self._flushed_s
        self._metrics: list[tuple[str, float, int, int]] = []
        self._root: TrackedRun = self if parent is None else parent._root
        self._retry_at_s = 0.0

    def report(self, metrics: Mapping[str, float], step: int = 0) -> None:
        now_s = time.time()
        self._metrics += [
            (metric_name(name), float(value), int(now_s * 1000), step)
            for name, value in metrics.items()
        ]
        if now_s - self._flushed_s > FLUSH_EVERY_S:
            self.flush()

    def flush(self) -> None:
        self._try(self._send)
        self._flushed_s = time.time()

    def end(self, status: Status, files: tuple[Path, ...] = ()) -> None:
        def finish() -> None:
            client, run = self._send()
            try:
                for file in files:
                    client.log_artifact(run, str(file))
            finally:
                client.set_terminated(run, status)

        self._try(finish)

    def _send(self) -> tuple["MlflowClient", str]:
        client, run = self._open()
        from mlflow.entities import Metric, RunTag

        client.log_batch(
            run,
            metrics=[Metric(*metric) for metric in self._metrics],
            tags=[RunTag(metric_name(name), value) for name, value in self.tags.items()],
        )
        self._metrics = []
        return client, run

    def _open(self) -> tuple["MlflowClient", str]:
        client, experiment = connect()
        if self.id is None:
            from mlflow.entities import Param
            from mlflow.exceptions import MlflowException

            tags = {"mlflow.parentRunId": self._parent._send()[1]} if self._parent else {}
            tags |= {"resumes": self.resumes} if self.resumes else {}
            run = client.create_run(experiment, int(self._started_s * 1000), tags, self._name)
            self.id = str(run.info.run_id)
            self.on_open()
            parameters = [Param(metric_name(name), text) for name, text in _flat(self._parameters)]
            client.log_batch(self.id, params=parameters)
            # A driver that was killed outright could not say so itself.
            with suppress(MlflowException):  # that run may be in another store
                if self.resumes and client.get_run(self.resumes).info.status == "RUNNING":
                    client.set_terminated(self.resumes, "KILLED")
        return client, self.id

    def _try(self, action: Callable[[], object]) -> None:
        if time.time() < self._root._retry_at_s:
            return
        try:
            action()
        except Exception as error:
            if not self._root._retry_at_s:
                log.warning("MLflow could not record this run, which goes on without it: %s", error)
            self._root._retry_at_s = time.time() + RETRY_AFTER_S


def metric_name(name: str) -> str:
    """Users' trait names may hold signs that MLflow refuses."""
    return "".join(sign if sign.isalnum() or sign in "_-. /" else "_" for sign in name)


def configure_mlflow() -> None:
    """MLflow reads these when it is imported."""
    for variable, value in (OFFLINE | PATIENCE | QUIET).items():
        os.environ.setdefault(variable, value)


def connect() -> tuple["MlflowClient", str]:
    """A client, and the id of the experiment that runs go into."""
    return _connect(tracking_uri(), os.environ.get("MLFLOW_EXPERIMENT_NAME") or DEFAULT_EXPERIMENT)


@cache
def _connect(uri: str, name: str) -> tuple["MlflowClient", str]:
    configure_mlflow()
    from mlflow import MlflowClient

    # MLflow would put the embedded store's reports in the current folder.
    artifacts = (home_folder() / "artifacts").as_uri() if uri == embedded_store() else None
    with FileLock(home_folder() / "mlflow.lock"):  # two first commands would both make the tables
        client = MlflowClient(uri)
        found = client.get_experiment_by_name(name)
        return client, found.experiment_id if found else client.create_experiment(name, artifacts)


def _flat(values: Mapping[str, object], prefix: str = "") -> Iterator[tuple[str, str]]:
    for name, value in values.items():
        if isinstance(value, Mapping):
            yield from _flat(value, f"{prefix}{name}.")
        else:
            yield prefix + name, value if isinstance(value, str) else json.dumps(value)
