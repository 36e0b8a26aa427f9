"""Random forests, from LightGBM: quick on few-valued columns, saved as text, and with SHAP."""

from typing import Any

import lightgbm
import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel, ConfigDict, Field

IN_BAG_SHARE = 0.632  # the distinct rows of a bootstrap sample
LEAST_COLUMNS = 8  # that a tree sees, where there are as many
MOST_LEAVES = 1024
# A shallow tree finds the same few splits in this many genotypes as in more, and each tree draws
# its own. As many give a mean SHAP value to a few percent.
ENOUGH_ROWS = 2000
MOST_BINNED_ROWS = 200_000  # LightGBM's default


class ForestShape(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)

    trees: int = Field(default=200, ge=1, le=100_000)
    depth: int = Field(default=3, ge=1, le=64)
    least_leaf: int = Field(default=5, ge=1, description="Rows in a leaf.")
    column_share: float = Field(default=0.3, gt=0, le=1, description="Drawn anew for each tree.")


def grow_forest(
    features: NDArray[np.float32],
    target: NDArray[np.floating],
    shape: ForestShape,
    seed: int,
    *,
    most_rows: int = ENOUGH_ROWS,
    **parameters: Any,
) -> lightgbm.Booster:
    """Each tree sees up to `most_rows`. `parameters` are LightGBM's own."""
    in_bag = min(IN_BAG_SHARE, most_rows / len(target)) if len(target) > 1 else 1.0
    parameters = {
        "boosting": "rf",
        "bagging_freq": 1,
        "bagging_fraction": in_bag,
        "feature_fraction": min(max(shape.column_share, LEAST_COLUMNS / features.shape[1]), 0.999),
        "max_depth": shape.depth,
        "num_leaves": max(min(2**shape.depth, len(target) // shape.least_leaf, MOST_LEAVES), 2),
        "min_data_in_leaf": shape.least_leaf,
        "max_bin": 63,
        "min_data_in_bin": 1,
        # Finding the bins sorts every column, which on all rows costs as much as the trees.
        "bin_construct_sample_cnt": min(most_rows, MOST_BINNED_ROWS),
        "seed": seed % 2**31,
        "deterministic": True,
        "force_col_wise": True,
        # These three look for savings in sparse tables, at more cost than the trees themselves.
        "enable_bundle": False,
        "is_enable_sparse": False,
        "feature_pre_filter": False,
        # Threads meet after every split, and these splits take microseconds.
        "num_threads": 1,
        "verbose": -1,
    } | parameters
    table = lightgbm.Dataset(features, target, params=parameters)
    return lightgbm.train(parameters, table, shape.trees, keep_training_booster=True)


def gini_importance(forest: lightgbm.Booster) -> NDArray[np.float64]:
    """Each column's share of the variance that all splits remove."""
    gain: NDArray[np.float64] = forest.feature_importance("gain")
    return gain / (gain.sum() or 1.0)


def shap_importance(forest: lightgbm.Booster, features: NDArray[np.float32]) -> NDArray[np.float64]:
    """Each column's mean absolute SHAP value, in the target's unit."""
    features, total = features[:: -(-len(features) // ENOUGH_ROWS)], np.zeros(features.shape[1])
    for start in range(0, len(features), 256):
        values = forest.predict(features[start : start + 256], pred_contrib=True, num_threads=1)
        total += np.abs(values)[:, :-1].sum(axis=0)
    # LightGBM sums the trees' contributions, though a forest predicts their mean.
    return total / (len(features) * int(forest.num_trees()))
