"""Ray starts once, with the first test that needs it, and serves the whole session.

Work is defined inside the tests, so that it travels to the workers by value.
"""

import contextlib
import os

import numpy as np
import psutil
import pytest

from phenoray.errors import InputError
from phenoray.models.executor import Range, SerialExecutor
from phenoray.runtime.executor import RayExecutor


@pytest.fixture
def reports():
    return []


@pytest.fixture
def executor(tmp_path, reports):
    def record(metrics, step):
        reports.append((step, dict(metrics)))

    return RayExecutor(str(tmp_path), workers=2, on_report=record)


def test_map_keeps_the_order_and_reuses_workers(executor):
    def scale(factors, piece):
        return factors * piece, os.getpid(), os.environ["OMP_NUM_THREADS"]

    results = executor.map(scale, np.arange(3), [5, 4, 3, 2, 1], name="scale")

    values, processes, threads = zip(*results, strict=True)
    np.testing.assert_array_equal(values, np.outer([5, 4, 3, 2, 1], np.arange(3)))
    assert os.getpid() not in processes
    assert len(set(processes)) <= 2
    assert 2 * int(threads[0]) <= os.cpu_count()


def test_work_that_shares_a_name_is_not_taken_for_finished(tmp_path):
    executor = RayExecutor(str(tmp_path), workers=1, on_report=print)

    assert [executor.map(pow, base, [2], name="a/b") for base in (2, 3)] == [[4], [9]]


def test_a_search_goes_on_from_its_finished_trials(executor, tmp_path):
    def objective(log, choices):
        with log.open("a") as stream:
            stream.write(f"{choices['x']}\n")
        yield choices["x"] ** 2

    def search(executor):
        space = {"x": Range(-1.0, 1.0)}
        return executor.search(objective, tmp_path / "log", space, trials=6, seed=0, name="bowl")

    whole = search(executor)
    for number in (5, 6):  # as if the driver had been stopped before these
        (tmp_path / "bowl" / f"{number}.piece").unlink()

    assert search(RayExecutor(str(tmp_path), workers=2, on_report=print)) == whole
    assert len((tmp_path / "log").read_text().splitlines()) == 6 + 2


def test_a_single_piece_stays_in_this_process(executor):
    assert executor.map(lambda *_: os.getpid(), None, [0], name="one") == [os.getpid()]


def test_a_mistake_in_a_trial_reaches_the_user(executor):
    def refuse(shared, piece):
        raise InputError("No weather for Ames.")

    with pytest.raises(InputError, match=r"^No weather for Ames\.$"):
        executor.map(refuse, None, [0, 1, 2], name="refuse")


def test_search_finds_the_minimum_and_stops_poor_trials(executor):
    def objective(best, choices):
        for stage in range(1, 6):
            yield (choices["x"] - best) ** 2 + (choices["kind"] == "poor") + 1 / stage

    space = {"x": Range(-1.0, 1.0), "kind": ["good", "poor"]}
    trials = executor.search(objective, 0.3, space, trials=20, seed=0, name="bowl")

    assert len(trials) == 20
    assert trials[0].choices["kind"] == "good"
    assert trials[0].choices["x"] == pytest.approx(0.3, abs=0.3)
    assert len(trials[0].losses) == 5 > len(trials[-1].losses)


def test_two_workers_train_as_one_does_even_if_one_is_killed(executor, reports, tmp_path):
    def loop(shared, worker):
        import ray.train
        import torch

        inputs, targets, fuse = shared
        x, y = (torch.tensor(a[worker.rank :: worker.count]) for a in (inputs, targets))
        saved = worker.restore() or {"weights": np.zeros(3), "step": np.array(-1)}
        weights = torch.tensor(saved["weights"])
        for step in range(int(saved["step"]) + 1, 20):
            errors = x @ weights - y
            loss = (worker.sum(errors.square().sum()) / len(targets)).sqrt()
            weights -= 0.1 * worker.sum(x.T @ errors) / (len(targets) * loss)
            state = {"weights": weights.numpy(), "step": np.array(step)}
            worker.report({"loss": loss.item()}, step, state)
            if step == 10 and worker.rank == 1 and not fuse.exists():
                fuse.touch()
                ray.train.get_all_reported_checkpoints()  # waits until Ray has stored them
                os._exit(1)
        sockets = psutil.Process().net_connections()
        return {
            "weights": weights.numpy(),
            "workers": np.array(worker.count),
            "resumed_after": saved["step"],
            "listening": np.array([s.laddr.ip for s in sockets if s.status == "LISTEN"]),
        }

    random = np.random.default_rng(0)
    shared = random.normal(size=(41, 3)), random.normal(size=41), tmp_path / "fuse"
    serial = SerialExecutor()
    expected = serial.train(loop, shared, name="toy")

    actual = executor.train(loop, shared, name="toy")

    assert actual["workers"] == 2
    assert actual["resumed_after"] >= 0
    np.testing.assert_allclose(actual["weights"], expected["weights"], rtol=1e-12)
    curve = {step: metrics["loss"] for step, metrics in reports}
    assert curve == pytest.approx({step: metrics["loss"] for step, metrics in serial.history})
    assert {ip.removeprefix("::ffff:") for ip in actual["listening"]} == {"127.0.0.1"}


def test_more_workers_than_cores_is_refused(tmp_path):
    executor = RayExecutor(str(tmp_path), workers=os.cpu_count() + 1, on_report=print)

    with pytest.raises(InputError, match="needs as many cores"):
        executor.train(print, None, name="crowd")


def test_embedded_ray_listens_on_loopback_alone(executor):
    from phenoray.runtime.cluster import connect

    connect()

    family = [psutil.Process(), *psutil.Process().children(recursive=True)]
    addresses = set()
    for process in family:
        with contextlib.suppress(psutil.Error):  # an idle worker may end meanwhile
            addresses |= {s.laddr.ip for s in process.net_connections() if s.status == "LISTEN"}
    assert {ip.removeprefix("::ffff:") for ip in addresses} == {"127.0.0.1"}


def test_embedded_ray_starts_no_usage_reporter():
    """It would query cloud metadata addresses."""
    import ray

    from phenoray.runtime.cluster import connect

    connect()

    assert set(ray._private.worker._global_node.all_processes) <= {"gcs_server", "raylet", "reaper"}
