"""One cluster, one MLflow server and one S3 server serve all of these tests."""

import os
import secrets
import subprocess
import tempfile
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
import platformdirs
import pytest

import phenoray
from cluster_support import Cluster, Tracker, python_without_phenoray
from phenoray.data.folder import read_dataset
from phenoray.models.executor import SerialExecutor
from phenoray.models.predictor import Predictor
from phenoray.runtime.grid import Grid
from runtime_support import STORE_VARIABLES, store  # noqa: F401

SIZE = {"females": 8, "males": 20, "hybrids": 70, "records": 200, "sampled_records": 8}
# Enough steps for a test to act meanwhile.
OPTION = {
    "loci": 64,
    "pretraining_steps": 5,
    "steps": 160,
    "finishing_steps": 10,
    "learning_rate": 0.005,
    "stopping_share": 0,
}
KEYS = ["environment", "female", "male", "trait"]


@dataclass(frozen=True)
class Study:
    data: Path
    expected: pd.DataFrame  # from one process, without Ray

    def arguments(self, out, data=None):
        """Of the hybrid experiment."""
        changes = ["crop=sorghum", "fit.model=bistage", "fit.workers=2", "block_records=20"]
        changes += [f"fit.option.{name}={value}" for name, value in OPTION.items()]
        sets = "".join(f" --set {change}" for change in changes)
        return f"run experiments/maize-hybrids.yaml --data {data or self.data} --out {out}{sets}"

    def check(self, grid):
        """Each row once, and the same within rounding."""
        actual, expected = (
            table.astype(dict.fromkeys(KEYS, str)).set_index(KEYS).sort_index()
            for table in (grid, self.expected)
        )
        pd.testing.assert_index_equal(actual.index, expected.index)
        values = ["predicted", "lower", "upper"]
        np.testing.assert_allclose(actual[values], expected[values], rtol=1e-3, atol=1e-2)


@pytest.fixture(scope="session")
def study(tmp_path_factory):
    folder = tmp_path_factory.mktemp("study") / "data"
    phenoray.simulate(**SIZE, sites=2, years=2, out=folder)
    data = read_dataset(folder)
    predictor = Predictor.fit("bistage", data, SerialExecutor(), settings=OPTION)
    return Study(folder, predictor.predict(Grid.of(data, data.environments).block(0)))


@pytest.fixture(scope="session")
def running_tracker(tmp_path_factory):
    tracker = Tracker(tmp_path_factory.mktemp("mlflow"))
    yield tracker
    tracker.stop()


@pytest.fixture
def tracker(running_tracker, request, monkeypatch):
    """Each test has an MLflow experiment of its own."""
    running_tracker.start()
    running_tracker.variables = {
        "MLFLOW_TRACKING_URI": running_tracker.uri,
        "MLFLOW_EXPERIMENT_NAME": request.node.name,
    }
    for name, value in running_tracker.variables.items():
        monkeypatch.setenv(name, value)
    return running_tracker


@pytest.fixture(scope="session")
def running_cluster(tmp_path_factory):
    """Its nodes have phenoray's dependencies, and not phenoray."""
    from phenoray.runtime.cluster import PRIVATE

    folder = tmp_path_factory.mktemp("cluster")
    python = python_without_phenoray(folder / "venv")
    # Unless it finds this file in HOME, the dashboard queries cloud metadata addresses.
    (folder / "ray_bootstrap_config.yaml").write_text("provider: {type: local}\n")
    # A socket's path must be short, so this is not among pytest's folders.
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as sockets:
        own = {
            "HOME": str(folder),
            "PATH": f"{python.parent}{os.pathsep}{os.environ['PATH']}",
            "PYTHONPATH": "",
            "RAY_AUTH_TOKEN": secrets.token_hex(32),
            "RAY_TMPDIR": sockets,
            "RAY_enable_metrics_collection": "false",
            "RAY_worker_niceness": "0",
            "XDG_CACHE_HOME": platformdirs.user_cache_dir(),  # the compiled crop model
        }
        environment = os.environ | PRIVATE | STORE_VARIABLES | own
        for variable in ("MLFLOW_TRACKING_URI", "MLFLOW_EXPERIMENT_NAME"):
            environment.pop(variable, None)
        del environment["GLOO_SOCKET_IFNAME"]  # phenoray finds it on a cluster
        imports = subprocess.run(
            [python, "-c", "import phenoray"], env=environment, capture_output=True
        )
        assert b"ModuleNotFoundError" in imports.stderr
        cluster = Cluster(python, environment, folder)
        yield cluster
        cluster.stop()


@pytest.fixture
def cluster(running_cluster):
    """Two nodes of one core each."""
    running_cluster.set_second_node(gpus=0)
    running_cluster.settle()
    yield running_cluster
    running_cluster.stop_jobs()
