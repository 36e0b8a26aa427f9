"""A small regression for every row of a table, or for every column."""

import numpy as np

from phenoray.models.tables.cells import Lines, Values
from phenoray.models.tables.kernels import kernel


@kernel
def regress(
    lines: Lines,
    design: Values,
    offset: Values,
    weight: Values,
    prior_mean: Values,
    prior_precision: Values,
    noise: Values,
) -> tuple[Values, Values]:
    """Each line's posterior mean, and a draw from its posterior, given standard normal `noise`.

    `design` and `offset` have an entry per line across, `weight` one per cell, and
    `prior_mean` and `noise` one per line. The coefficients are independent under the prior.
    """
    count, size = prior_mean.shape
    means, draws = np.empty((count, size)), np.empty((count, size))
    factor, half = np.empty((size, size)), np.empty(size)
    for line in range(count):
        factor[:] = 0.0
        for k in range(size):
            factor[k, k] = prior_precision[k]
            half[k] = prior_precision[k] * prior_mean[line, k]
        for cell in range(lines.start[line], lines.start[line + 1]):
            other = lines.across[cell]
            target = lines.value[cell] - offset[other]
            for k in range(size):
                weighted = weight[cell] * design[other, k]
                half[k] += weighted * target
                for m in range(k + 1):
                    factor[k, m] += weighted * design[other, m]
        # Cholesky's factor, with the reciprocals on its diagonal, and the forward solve.
        for k in range(size):
            for m in range(k + 1):
                rest = factor[k, m]
                for n in range(m):
                    rest -= factor[k, n] * factor[m, n]
                if m < k:
                    factor[k, m] = rest * factor[m, m]
                    half[k] -= factor[k, m] * half[m]
                else:
                    factor[k, k] = 1 / np.sqrt(max(rest, prior_precision[k]))
            half[k] *= factor[k, k]
        for k in range(size - 1, -1, -1):
            mean, draw = half[k], half[k] + noise[line, k]
            for m in range(k + 1, size):
                mean -= factor[m, k] * means[line, m]
                draw -= factor[m, k] * draws[line, m]
            means[line, k], draws[line, k] = mean * factor[k, k], draw * factor[k, k]
    return means, draws
