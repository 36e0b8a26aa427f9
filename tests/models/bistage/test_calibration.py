from concurrent.futures import ThreadPoolExecutor
from threading import Barrier

import numpy as np
import pytest
import torch

from phenoray.crop.preset import load_crop
from phenoray.models.bistage.calibration import calibrate
from phenoray.models.bistage.descent import Descent
from phenoray.models.bistage.objective import Objective
from phenoray.models.bistage.observations import Terms
from phenoray.models.bistage.problem import build_problem
from phenoray.models.bistage.settings import BistageSettings
from programmes import BRIEF_BISTAGE, small_programme


class ThreadWorker:
    """Workers as threads that meet at a barrier."""

    device = "cpu"

    def __init__(self, rank=0, barrier=None, shelf=None, checkpoint=None):
        self.rank, self.barrier, self.shelf = rank, barrier or Barrier(1), shelf or [None]
        self.count, self.checkpoint, self.reports = len(self.shelf), checkpoint, []

    def sum(self, values):
        self.shelf[self.rank] = values
        self.barrier.wait(timeout=60)
        total = sum(self.shelf)
        self.barrier.wait(timeout=60)
        return total

    def report(self, metrics, step, checkpoint=None):
        self.reports.append((step, metrics, checkpoint))

    def restore(self):
        return self.checkpoint


def on_workers(count, work):
    barrier, shelf = Barrier(count), [None] * count
    with ThreadPoolExecutor(count) as pool:
        return list(pool.map(work, [ThreadWorker(rank, barrier, shelf) for rank in range(count)]))


def make_problem(**settings):
    settings = BistageSettings(**BRIEF_BISTAGE | settings)
    return build_problem(small_programme()[1], load_crop("sorghum"), settings, seed=0)


@pytest.fixture(scope="module")
def problem():
    return make_problem()


@pytest.mark.parametrize("workers", [2, 3])
def test_any_number_of_workers_gives_the_same_loss_and_gradient(problem, workers):
    def first_step(worker):
        descent = Descent(problem.start, dict.fromkeys(problem.start, 1.0))
        objective = Objective(problem, ~problem.held_out, worker)
        return objective.slope(descent.weights(), descent.vector, step=0)

    (slope, rrmse), *_ = on_workers(1, first_step)

    for shared_slope, shared_rrmse in on_workers(workers, first_step):
        torch.testing.assert_close(shared_rrmse, rrmse, rtol=1e-5, atol=0)
        torch.testing.assert_close(shared_slope, slope, rtol=1e-3, atol=1e-5 * slope.abs().max())


def test_the_whole_fit_is_the_same_on_one_worker_and_on_three(problem):
    alone, shared = (on_workers(n, lambda worker: calibrate(problem, worker))[0] for n in (1, 3))

    for name, weights in alone.items():
        np.testing.assert_allclose(shared[name], weights, rtol=0, atol=1e-4)


def test_a_worker_without_records_changes_nothing(problem):
    two_records = np.arange(len(problem.seasons)) < 2

    weights = {name: value.double() for name, value in problem.start.items()}

    def rrmse(worker):
        return Objective(problem, two_records, worker).rrmse(weights)

    torch.testing.assert_close(on_workers(3, rrmse)[2], on_workers(1, rrmse)[0])


def test_training_goes_on_from_a_checkpoint_to_the_same_weights(problem):
    worker = ThreadWorker()
    whole = calibrate(problem, worker)

    resumed = ThreadWorker(checkpoint=worker.reports[0][2])
    rest = calibrate(problem, resumed)

    assert [step for step, *_ in resumed.reports] == [step for step, *_ in worker.reports[1:]]
    np.testing.assert_equal(rest, whole)


def test_training_stops_when_held_out_records_no_longer_gain():
    worker = ThreadWorker()

    calibrate(make_problem(steps=2000), worker)

    assert worker.reports[-1][0] < 600
    assert "held_out_combined_rrmse_pct" in worker.reports[0][1]


def test_equal_weights_give_the_gradient_of_the_papers_loss_with_gaps_masked(problem):
    seasons = problem.seasons[["type", "day", "height_cm", "flowering_days"]].assign(weight=1.0)
    seasons = seasons[seasons["day"] > 1000]
    observed = torch.tensor(seasons[["height_cm", "flowering_days"]].to_numpy(np.float32).T)
    predicted = torch.tensor([[200.0], [70.0]]).repeat(1, len(seasons)).requires_grad_()
    pairs = [(p[~o.isnan()], o[~o.isnan()]) for p, o in zip(predicted, observed, strict=True)]
    papers = sum((p - o).square().mean().sqrt() / o.mean() for p, o in pairs) / 2
    terms = Terms.of(seasons)

    errors = terms.squared_errors(predicted)
    ours = errors @ terms.slopes(errors.detach(), terms.counts(), equal=True)

    assert observed.isnan().any()
    torch.testing.assert_close(terms.rrmse(errors, terms.counts()).mean().float(), papers)
    slopes = [torch.autograd.grad(loss, predicted)[0] for loss in (ours, papers)]
    torch.testing.assert_close(*(each / each.norm() for each in slopes), rtol=0.01, atol=1e-6)
