"""On simulated programmes, whose truth is known, the default plan beats the traditional one."""

import numpy as np

from phenoray.data.dataset import cross_names
from phenoray.models.executor import SerialExecutor
from phenoray.models.predictor import Predictor
from phenoray.selection.limits import Limits
from phenoray.selection.plan import choose_plan
from phenoray.selection.scores import traditional_scores
from programmes import BRIEF_BISTAGE, small_programme

TRAIT = "yield_mg_ha"


def true_gains(seed):
    """Of our plan and of the traditional one: true yield over the mean of the true type."""
    programme, data = small_programme(seed)
    truth = programme.true_crosses
    crosses = truth[["female", "male", "type"]].assign(
        genotype=cross_names(truth["female"], truth["male"]),
        gain=truth[TRAIT] / truth.groupby("type")[TRAIT].transform("mean") - 1,
    )
    settings = {"options": {"bistage": BRIEF_BISTAGE}}
    predictor = Predictor.fit("ensemble", data, SerialExecutor(), traits=[TRAIT], settings=settings)
    grid = crosses.merge(data.trials[["environment"]].drop_duplicates(), how="cross")
    predicted = predictor.predict(grid)["predicted"].to_numpy().reshape(len(crosses), -1)
    return [
        choose_plan(crosses.assign(score=score), Limits(n=20)).table["gain"].mean()
        for score in (predicted.mean(axis=1), traditional_scores(crosses, data.trials, TRAIT))
    ]


def test_the_twenty_crosses_selected_are_truly_better_than_by_progeny_means():
    ours, traditional = np.array([true_gains(seed) for seed in range(3)]).T

    assert (ours > traditional).all()
    assert ours.mean() > traditional.mean() + 0.02
