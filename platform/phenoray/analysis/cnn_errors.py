"""The CNN's errors in and out of training, with each set of markers, and the tests between them.

Reference: Bavykina et al. (2022), section 4.2.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import pandas as pd
from scipy.stats import mannwhitneyu, wilcoxon

from phenoray.data.dataset import RECORD_COLUMNS, Dataset
from phenoray.errors import InputError
from phenoray.evaluation.metrics import absolute_errors, score
from phenoray.evaluation.schemes import Fold, training_part
from phenoray.models.executor import Executor, SerialExecutor
from phenoray.models.factory import new_model
from phenoray.models.search import search_settings

MAIN, TRAINING, VALIDATION = "as set", "training", "validation"
# The user's settings, then the paper's two sets, neither of them topped up.
MARKER_SETS: dict[str, dict[str, object]] = {
    MAIN: {},
    "union": {"marker_set": "union", "least_markers": 0},
    "cross": {"marker_set": "cross", "least_markers": 0},
}


@dataclass(frozen=True)
class CnnRecipe:
    trait: str
    settings: Mapping[str, object]
    search_trials: int
    seed: int

    def settings_for(self, data: Dataset, executor: Executor) -> dict[str, object]:
        """With the architecture that a search on this data finds, if one was asked for."""
        if not self.search_trials:
            return dict(self.settings)
        search = search_settings(
            "cnn",
            data,
            executor,
            trials=self.search_trials,
            traits=[self.trait],
            settings=self.settings,
            seed=self.seed,
        )
        return {**self.settings, **search.chosen}


def fold_predictions(
    data: Dataset, recipe: CnnRecipe, folds: Sequence[Fold], executor: Executor
) -> pd.DataFrame:
    """Records with their `marker_set`, `markers`, `fold`, `part`, `observed` and `predicted`."""
    measured = data.trials[recipe.trait].notna()
    folds = [fold for fold in folds if measured[fold.train].any() and measured[fold.test].any()]
    if not folds:
        raise InputError(
            f"No fold has '{recipe.trait}' both to learn and to score. Choose another --scheme."
        )
    tables = executor.map(_predict_fold, (data, recipe), folds, name="folds")
    return pd.concat(tables, ignore_index=True)


def _predict_fold(shared: tuple[Dataset, CnnRecipe], fold: Fold) -> pd.DataFrame:
    data, recipe = shared
    trait, training = recipe.trait, training_part(data, fold)
    settings = recipe.settings_for(training, SerialExecutor())
    rows = (fold.train | fold.test) & data.trials[trait].notna().to_numpy()
    records = data.trials.loc[rows, RECORD_COLUMNS].reset_index(drop=True)
    tables = []
    for name, choice in MARKER_SETS.items():
        model = new_model("cnn", training, [trait], settings | choice, recipe.seed)
        model.fit(training, SerialExecutor())
        tables.append(
            records.assign(
                marker_set=name,
                markers=len(model.state[trait]["markers"]["names"]),
                fold=fold.number,
                part=pd.Series(fold.test[rows]).map({False: TRAINING, True: VALIDATION}),
                observed=data.plot_means.loc[rows, trait].to_numpy(),
                predicted=model.predict(records, data.environments)[trait],
            )
        )
    return pd.concat(tables)


def error_table(predictions: pd.DataFrame) -> pd.DataFrame:
    """A row per set of markers and part, with the folds pooled."""
    rows = []
    for (name, part), table in predictions.groupby(["marker_set", "part"], sort=False):
        scores = score(table.assign(lower=table["predicted"], upper=table["predicted"]))
        kept = {key: scores[key] for key in ("median_abs_error", "rmse", "within_environment_r")}
        rows.append({"marker_set": name, "part": part, "markers": table["markers"].mean(), **kept})
    return pd.DataFrame(rows).sort_values("part", ascending=False, kind="stable")


def error_tests(predictions: pd.DataFrame) -> pd.DataFrame:
    """Two-sided tests on each fold's mean absolute error: unpaired, and paired by fold."""
    keys = [predictions[key] for key in ("marker_set", "part", "fold")]
    errors = absolute_errors(predictions).groupby(keys).mean()
    pairs = [((name, TRAINING), (name, VALIDATION)) for name in MARKER_SETS]
    rows = []
    for first, second in [*pairs, (("union", VALIDATION), ("cross", VALIDATION))]:
        one, other = errors[first], errors[second]
        unpaired = mannwhitneyu(one, other)
        paired = wilcoxon(one, other, zero_method="zsplit")
        rows.append(
            {
                "first": ", ".join(first),
                "second": ", ".join(second),
                "first_error": one.mean(),
                "second_error": other.mean(),
                "mann_whitney_u": unpaired.statistic,
                "mann_whitney_p": unpaired.pvalue,
                "wilcoxon_w": paired.statistic,
                "wilcoxon_p": paired.pvalue,
            }
        )
    return pd.DataFrame(rows)
