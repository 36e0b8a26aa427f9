"""Boruta: a marker is confirmed if it keeps beating the best of the shuffled markers.

Reference: Kursa and Rudnicki (2010), J. Stat. Softw. 36(11).

The usual algorithm shuffles only the markers still in play. Among thousands, the survivors are
then the luckiest, their shadows are not, and chance is confirmed. Here the shadows are as lucky:
each round shuffles the genotypes of all markers, and takes those that best follow the trait.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.special import bdtr

from phenoray.genetics.calls import Columns
from phenoray.genetics.forests import ForestShape, gini_importance, grow_forest
from phenoray.genetics.panel import Panel

SIGNIFICANCE = 0.05
LEAST_SHADOWS = 50


@dataclass(frozen=True)
class Verdicts:
    """By candidate. One that is neither confirmed nor rejected is tentative."""

    hit_share: NDArray[np.float64]  # of the rounds that it took part in
    confirmed: NDArray[np.bool_]
    rejected: NDArray[np.bool_]


def strongest(associations: NDArray[np.float32], count: int) -> Columns:
    return np.sort(np.argsort(-associations, kind="stable")[:count])


def boruta(
    panel: Panel, candidates: Columns, shape: ForestShape, rounds: int, seed: int
) -> Verdicts:
    random = np.random.default_rng(seed)
    orders = [random.permutation(len(panel.target)) for _ in range(rounds)]
    luck = panel.associations(np.stack([panel.target[np.argsort(order)] for order in orders]))
    real = panel.corrected(candidates)
    hits, played = np.zeros((2, len(candidates)), dtype=int)
    confirmed, rejected = np.zeros((2, len(candidates)), dtype=bool)
    for number, order in enumerate(orders, start=1):
        alive = np.flatnonzero(~rejected)
        lucky = panel.usable[strongest(luck[number - 1], max(len(alive), LEAST_SHADOWS))]
        features = np.hstack([real[:, alive], panel.corrected(lucky)[order]])
        gini = gini_importance(grow_forest(features, panel.target, shape, seed + number))
        hits[alive] += gini[: len(alive)] > gini[len(alive) :].max()
        played[alive] += 1

        # A fair coin is the null. The level is divided by the number of looks taken so far.
        undecided, level = ~confirmed & ~rejected, SIGNIFICANCE / number
        confirmed |= undecided & (bdtr(number - hits, number, 0.5) <= level)
        rejected |= undecided & (bdtr(hits, number, 0.5) <= level)
        if (confirmed | rejected).all():
            break
    return Verdicts(hits / played, confirmed, rejected)
