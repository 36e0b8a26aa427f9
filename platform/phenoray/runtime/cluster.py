"""The Ray that work goes to: the one at RAY_ADDRESS, or one that starts here, on loopback."""

import logging
import os
import secrets
import site
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache
from logging.handlers import RotatingFileHandler
from pathlib import Path
from unittest.mock import DEFAULT, patch

import ray
from ray._private import ray_constants
from ray._private.node import Node

from phenoray.errors import InputError
from phenoray.runtime.home import home_folder
from phenoray.runtime.tracking import configure_mlflow

LOG_FILE = "ray.log"
LOOPBACK = "lo0" if sys.platform == "darwin" else "lo"

# Ray would otherwise report its use, and ask a public address which interface to listen on.
PRIVATE = {
    "RAY_USAGE_STATS_ENABLED": "0",
    "RAY_USAGE_STATS_REPORT_URL": "disabled://",
    "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",
    "RAY_PROMETHEUS_HOST": "disabled://",
    "RAY_GRAFANA_HOST": "DISABLED",
    "GLOO_SOCKET_IFNAME": LOOPBACK,
    "NCCL_SOCKET_IFNAME": LOOPBACK,
}
# There is no dashboard here, so nothing need be gathered for one. Each helper that this saves is
# a Python process: a second of start-up and over 100 MB.
LEAN = {
    "RAY_enable_metrics_collection": "false",
    "RAY_task_events_report_interval_ms": "0",
    "RAY_enable_worker_prestart": "false",  # those workers lack our HOME, so they would only idle
    "RAY_prestart_worker_first_driver": "false",
    "RAY_worker_niceness": "0",  # by default, any other program would starve the workers
    "RAY_TRAIN_ENABLE_STATE_TRACKING": "0",
    "RAY_TRAIN_METRICS_ENABLED": "0",
    "RAY_TRAIN_ENABLE_PREEMPTION_WATCHER": "0",
}
# The usage reporter, the autoscaler and the log relay, for which `ray.init` has no switch.
UNUSED_HELPERS = ["start_api_server", "start_monitor", "start_log_monitor"]
# Read by the driver, with any Ray.
DRIVER = {
    "RAY_TRAIN_HEALTH_CHECK_INTERVAL_S": "0.25",  # each checkpoint waits for the next check
    "RAY_TRAIN_WORKER_GROUP_START_TIMEOUT_S": "600",  # a busy machine can need more than 60
    "RAY_AIR_NEW_OUTPUT": "0",  # the new console output prints even when told to be silent
    "TUNE_DISABLE_SIGINT_HANDLER": "1",  # it would turn Ctrl-C into a partial result
}

_embedded = False


@dataclass(frozen=True)
class Share:
    """How many workers run at once, and what each has."""

    workers: int
    cores: int
    gpus: float


def has_own_ray() -> bool:
    """Whether the Ray in use is the one that started here."""
    return _embedded and bool(ray.is_initialized())


def connect() -> None:
    """Reach Ray. It then serves every later command in this process."""
    global _embedded
    for variable, value in DRIVER.items():
        os.environ.setdefault(variable, value)
    configure_mlflow()  # Ray Tune imports it
    _send_logs_to_file()
    if ray.is_initialized():
        return
    address = os.environ.get("RAY_ADDRESS", "")
    _embedded = address in ("", "local")
    if _embedded:
        _start_embedded()
        return
    try:
        ray.init(address, configure_logging=False, log_to_driver=False)
    except (ConnectionError, ValueError) as error:
        raise InputError(f"Cannot reach Ray at RAY_ADDRESS={address}: {error}") from None


@contextmanager
def session() -> Iterator[None]:
    """Connect for a piece of work. Ctrl-C disconnects, which ends all of this driver's workers."""
    try:
        connect()
        yield
    except KeyboardInterrupt:
        ray.shutdown()
        raise


def share_out(workers: int | None, pieces: int | None = None) -> Share:
    """Divide the cluster among `workers`, or by default a worker for each GPU or else each core."""
    nodes = [node["Resources"] for node in ray.nodes() if node["Alive"]]
    cores = [int(node.get("CPU", 0)) for node in nodes]
    gpus = sum(node.get("GPU", 0) for node in nodes)
    count = workers or int(gpus) or max(sum(cores), 1)
    count = min(count, pieces or count)
    if has_own_ray() and count > sum(cores):
        raise InputError(f"--workers {count} needs as many cores, but Ray has {sum(cores)}.")
    # A worker's cores are all on one node.
    fitting = (each for each in range(max(cores), 0, -1) if sum(c // each for c in cores) >= count)
    return Share(count, next(fitting, 1), 1 / -(-count // gpus) if gpus else 0.0)


def _start_embedded() -> None:
    # Unless it finds this file in HOME, Ray asks three clouds' metadata services where it runs.
    private_home = home_folder() / "ray-home"
    private_home.mkdir(exist_ok=True)
    (private_home / "ray_bootstrap_config.yaml").write_text("provider: {type: local}\n")
    own_home = str(Path.home())
    os.environ.update(PRIVATE | LEAN)
    os.environ.setdefault("RAY_AUTH_TOKEN", secrets.token_hex(32))
    ray_constants.ENABLE_RAY_CLUSTER = False  # Ray read its variable on import
    helpers = dict.fromkeys(UNUSED_HELPERS, DEFAULT)
    private = {"HOME": str(private_home), "PYTHONUSERBASE": site.getuserbase()}
    with patch.dict(os.environ, private), patch.multiple(Node, **helpers):
        ray.init(
            "local",
            include_dashboard=False,
            configure_logging=False,
            log_to_driver=False,
            runtime_env={"env_vars": {"HOME": own_home}},
        )


def _send_logs_to_file() -> None:
    """Each of Ray's libraries points its log at the console when it is imported."""
    for name in ("ray", "ray.data", "ray.train", "ray.tune"):
        logger = logging.getLogger(name)
        logger.handlers, logger.propagate = [_log_file()], False


@cache
def _log_file() -> logging.Handler:
    handler = RotatingFileHandler(
        home_folder() / LOG_FILE, maxBytes=5_000_000, backupCount=1, encoding="utf-8"
    )
    handler.setLevel(logging.INFO)
    handler.setFormatter(logging.Formatter("%(asctime)s %(process)d %(name)s: %(message)s"))
    return handler
