"""90% prediction intervals, learnt from a model's errors on records that it had not seen."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.optimize import nnls
from scipy.special import ndtri, stdtrit

from phenoray.data.dataset import positions_in

Values = NDArray[np.float64]

COVERAGE = 0.9
REWEIGHTINGS = 4
# Holdouts may be too few to show it, but what is new is never as sure as what is known. Each
# variance term is at least this share of the typical squared error.
LEAST_SHARES = np.array([0.05, 0.02, 0.05, 0.1])
LEAST_SIZE = 0.03  # of the typical width, even for a prediction of zero
PRIOR_RECORDS = 30.0  # pulls an environment's own error towards the common one


@dataclass(frozen=True)
class Intervals:
    """A half width is the product of three parts, for novelty, size and the trial's noise."""

    weights: Values  # of `_variance_terms`
    size_line: Values  # error grows with the size of the prediction: intercept and slope
    environments: pd.DataFrame  # `noise`, relative, by known environment

    @classmethod
    def learn(cls, held_out: pd.DataFrame, trait_variance: float) -> "Intervals":
        """`held_out` has `environment`, `observed`, `predicted` and `Experience`'s counts."""
        errors = (held_out["observed"] - held_out["predicted"]).abs().to_numpy()
        errors = errors + 1e-9 * (1 + errors.mean())
        terms, new = _variance_terms(held_out), held_out["environment_records"].to_numpy() == 0
        sizes = np.column_stack([np.ones(len(errors)), held_out["predicted"].abs()])
        variance, size_line = np.ones(len(errors)), np.array([1.0, 0.0])
        for _ in range(REWEIGHTINGS):  # a squared error scatters in proportion to its variance
            squares = (errors / (sizes @ size_line)) ** 2
            weights = nnls(terms / variance[:, None], squares / variance)[0]
            weights = np.maximum(weights, LEAST_SHARES * np.median(terms @ weights))
            variance = terms @ weights
            size_line = nnls(sizes, errors / np.sqrt(variance))[0]
            size_line = size_line / (sizes @ size_line).mean() + [LEAST_SIZE, 0.0]

        squares = pd.Series((errors / (sizes @ size_line)) ** 2 / variance)
        by_trial = (squares / squares.mean())[~new].groupby(
            held_out["environment"].to_numpy()[~new]
        )
        noise = np.sqrt((by_trial.sum() + PRIOR_RECORDS) / (by_trial.size() + PRIOR_RECORDS))
        unscaled = cls(weights, size_line, noise.to_frame("noise"))
        ratios = errors / unscaled.half_widths(held_out)
        weights = weights * _upper_ratio(ratios[~new] if (~new).any() else ratios) ** 2

        # All of a trial's records share the error in its level, so trials are the sample here.
        trials = held_out["environment"][new].nunique()
        if trials:
            doubt = stdtrit(max(trials, 2), (1 + COVERAGE) / 2) / ndtri((1 + COVERAGE) / 2)
            wanted = variance[new].mean() * (doubt * _upper_ratio(ratios[new])) ** 2
        else:
            wanted = (terms @ weights).mean() + trait_variance * ndtri((1 + COVERAGE) / 2) ** 2
        known = (terms[new if trials else ~new, :-1] @ weights[:-1]).mean()
        weights[-1] = max(wanted - known, LEAST_SHARES[-1] * known)
        return cls(weights, size_line, unscaled.environments)

    def half_widths(self, records: pd.DataFrame) -> Values:
        """`records` has `environment`, `predicted` and `Experience`'s counts."""
        noise = np.append(self.environments["noise"], 1.0)[
            positions_in(self.environments.index, records["environment"])
        ]
        noise = np.where(records["environment_records"] > 0, noise, 1.0)
        size = self.size_line[0] + self.size_line[1] * records["predicted"].abs().to_numpy()
        widths: Values = np.sqrt(_variance_terms(records) @ self.weights) * size * noise
        return widths


def _variance_terms(records: pd.DataFrame) -> Values:
    """(records, terms): sources of error, all but the first fading as records accumulate."""
    genotype, female, male = (
        1 / (1 + records[f"{name}_records"].to_numpy()) for name in ("genotype", "female", "male")
    )
    new = records["environment_records"].to_numpy() == 0
    return np.stack([np.ones(len(records)), genotype, female + male, new]).T


def _upper_ratio(ratios: Values) -> float:
    """The conformal quantile, which allows for the sample being finite."""
    return float(np.quantile(ratios, min(1.0, COVERAGE * (1 + 1 / len(ratios)))))
