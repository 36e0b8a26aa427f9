"""90% prediction intervals, learnt from a model's errors on records that it had not seen."""

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.optimize import nnls

COVERAGE = 0.9
REWEIGHTINGS = 4


def variance_terms(behind: pd.DataFrame) -> NDArray[np.float32]:
    """(records, terms): sources of error, each of which fades as records accumulate."""
    fading = 1.0 / (1.0 + behind)
    return np.column_stack(
        [
            np.ones(len(behind), dtype=np.float32),
            fading["genotype"],
            fading["female"] + fading["male"],
            behind["environment"] == 0,
        ]
    )


def calibrate(errors: NDArray[np.float64], behind: pd.DataFrame) -> NDArray[np.float64]:
    """A weight per variance term, scaled so that `half_widths` cover `COVERAGE` of the errors."""
    terms = variance_terms(behind).astype(np.float64)
    floor = 1e-6 * np.mean(errors**2) + np.finfo(np.float32).tiny
    variance = np.ones(len(errors))
    for _ in range(REWEIGHTINGS):  # a squared error scatters in proportion to its variance
        weights, _ = nnls(terms / variance[:, None], errors**2 / variance)
        variance = terms @ weights + floor
    scaled: NDArray[np.float64] = weights * np.quantile(errors**2 / variance, COVERAGE)
    return scaled


def half_widths(weights: NDArray[np.float64], behind: pd.DataFrame) -> NDArray[np.float64]:
    widths: NDArray[np.float64] = np.sqrt(variance_terms(behind) @ weights)
    return widths
