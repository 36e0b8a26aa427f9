"""The training loop that every worker runs: descend, stop early, then finish on all records."""

import numpy as np
import torch
from torch import Tensor

from phenoray.models.bistage.descent import Descent
from phenoray.models.bistage.objective import PRIORS_AND_RATES, Objective, Problem
from phenoray.models.executor import Arrays, Worker

CHECK_EVERY_STEPS = 20
PATIENCE_CHECKS = 2
LEAST_GAIN = 0.001  # in the mean logarithm of the held-out RRMSEs
WARM_UP_STEPS = 5


def calibrate(problem: Problem, worker: Worker) -> Arrays:
    """The learnt weights. They do not depend on the number of workers, rounding aside."""
    run = _Calibration(problem, worker)
    if checkpoint := worker.restore():
        run.resume(checkpoint)
    run.descend()
    run.finish()
    return {name: _array(value.float()) for name, value in run.descent.weights().items()}


class _Calibration:
    def __init__(self, problem: Problem, worker: Worker) -> None:
        self.problem, self.worker, self.settings = problem, worker, problem.settings
        self.descent = Descent(
            {name: value.to(worker.device) for name, value in problem.start.items()},
            {name: rate for name, (_, rate) in PRIORS_AND_RATES.items()},
        )
        self.step, self.stop_step = 0, self.settings.steps
        self.best_step, self.best_score = 0, np.inf
        self.best_vector = self.descent.vector.detach().clone()

    def descend(self) -> None:
        held_out = self.problem.held_out
        training = Objective(self.problem, ~held_out, self.worker)
        stopping = Objective(self.problem, held_out, self.worker) if held_out.any() else None
        while self.step < self.stop_step:
            rrmse = self._advance(training, min(1.0, (self.step + 1) / WARM_UP_STEPS))
            if self.step % CHECK_EVERY_STEPS == 0:
                metrics = self._metrics("training", training, rrmse)
                if stopping is not None:
                    metrics |= self._check(stopping)
                self.worker.report(metrics, self.step, self._checkpoint())

    def finish(self) -> None:
        everything = Objective(self.problem, np.ones_like(self.problem.held_out), self.worker)
        last_step = self.stop_step + self.settings.finishing_steps
        while self.step < last_step:
            self._advance(everything, (last_step - self.step) / self.settings.finishing_steps)
        rrmse = everything.rrmse(self.descent.weights())
        self.worker.report(
            self._metrics("training", everything, rrmse), self.step, self._checkpoint()
        )

    def resume(self, checkpoint: Arrays) -> None:
        with torch.no_grad():
            for name, tensor in self._tensors().items():
                tensor.copy_(torch.tensor(checkpoint[name]))
        self.step, self.stop_step, self.best_step = checkpoint["steps"].tolist()
        self.best_score = float(checkpoint["best_score"])

    def _advance(self, objective: Objective, pace: float) -> Tensor:
        slope, rrmse = objective.slope(self.descent.weights(), self.descent.vector, self.step)
        self.step += 1
        self.descent.step(slope, self.settings.learning_rate * pace, self.step)
        return rrmse

    def _check(self, stopping: Objective) -> dict[str, float]:
        rrmse = stopping.rrmse(self.descent.weights())
        shares = stopping.counts / stopping.counts.sum()
        score = float(shares @ rrmse.clamp(min=1e-6).log())
        if score < self.best_score - LEAST_GAIN:
            self.best_step, self.best_score = self.step, score
            self.best_vector.copy_(self.descent.vector.detach())
        elif self.step - self.best_step >= PATIENCE_CHECKS * CHECK_EVERY_STEPS:
            self.stop_step = self.step
            if score > self.best_score:
                self.descent.vector.detach().copy_(self.best_vector)
        return self._metrics("held_out", stopping, rrmse)

    def _metrics(self, label: str, objective: Objective, rrmse: Tensor) -> dict[str, float]:
        """The paper's combined RRMSE, with equal weights."""
        return {f"{label}_combined_rrmse_pct": 100 * float(rrmse[objective.counts > 0].mean())}

    def _checkpoint(self) -> Arrays:
        return {name: _array(tensor) for name, tensor in self._tensors().items()} | {
            "steps": np.array([self.step, self.stop_step, self.best_step]),
            "best_score": np.array(self.best_score),
        }

    def _tensors(self) -> dict[str, Tensor]:
        return {
            "vector": self.descent.vector,
            "moments": self.descent.moments,
            "best_vector": self.best_vector,
        }


def _array(tensor: Tensor) -> np.ndarray:
    return tensor.detach().cpu().numpy().copy()
