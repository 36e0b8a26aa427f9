"""Markers ranked by Gini, SHAP and Boruta, and the sets on which these agree.

Reference: Bavykina et al. (2022), section 3.3.
"""

import numpy as np
import pandas as pd
from kneed import KneeLocator
from numpy.typing import NDArray

from phenoray.genetics.boruta import boruta, strongest
from phenoray.genetics.forests import ForestShape, gini_importance, grow_forest, shap_importance
from phenoray.genetics.panel import Panel

# The elbow of a curve moves down it as its flat tail grows, so the tail is cut to one length.
ELBOW_RANKS = 500
# Ranking takes one forest where Boruta takes many, so that one can be larger.
RANKING_TREE_FACTOR = 5


def elbow_count(importance: NDArray[np.float64]) -> int:
    """How many of the largest values stand at or above the elbow of their curve."""
    curve = np.sort(importance[importance > 0])[::-1][:ELBOW_RANKS]
    if len(curve) < 3 or curve[0] == curve[-1]:
        return len(curve)
    found = KneeLocator(np.arange(len(curve)), curve, curve="convex", direction="decreasing")
    # The farthest point from the chord. The first local one, `found.knee`, is often a stray step.
    return int(np.argmax(found.y_difference)) + 1


def select_quickly(panel: Panel, seed: int) -> pd.DataFrame:
    """Untuned, for where selection is repeated: in folds and resamples."""
    return select_markers(panel, ForestShape(trees=100), most_candidates=500, rounds=20, seed=seed)


def select_markers(
    panel: Panel, shape: ForestShape, *, most_candidates: int, rounds: int, seed: int
) -> pd.DataFrame:
    """A row per candidate, best first, indexed by its place among all markers.

    Candidates are the markers that best follow the trait on their own. `rounds` limits Boruta's.
    """
    candidates = panel.usable[strongest(panel.associations(panel.target), most_candidates)]
    features = panel.corrected(candidates)
    larger = shape.model_copy(update={"trees": RANKING_TREE_FACTOR * shape.trees})
    forest = grow_forest(features, panel.target, larger, seed)
    table = pd.DataFrame(
        {"gini": gini_importance(forest), "shap": shap_importance(forest, features)}, candidates
    )
    del forest, features
    verdicts = boruta(panel, candidates, shape, rounds, seed)
    table["boruta"] = verdicts.hit_share
    table["boruta_decision"] = np.select(
        [verdicts.confirmed, verdicts.rejected], ["confirmed", "rejected"], "tentative"
    )
    ranks = table[["gini", "shap"]].rank(ascending=False, method="first")
    for measure in ranks:
        table[f"by_{measure}"] = ranks[measure] <= elbow_count(table[measure].to_numpy())
    table["by_boruta"] = verdicts.confirmed
    votes = table[["by_gini", "by_shap", "by_boruta"]].sum(axis="columns")
    table = table.assign(cross=votes == 3, union=votes >= 2)
    return table.iloc[np.lexsort([ranks.sum(axis="columns"), -votes])]
