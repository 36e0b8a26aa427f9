import numpy as np
import pandas as pd
import pytest
from scipy import stats

from phenoray.evaluation.comparison import compare, compare_models
from phenoray.evaluation.metrics import score


def rivals(seed, noises, environments=12, luck=0.0):
    """Predictions that miss by `noises` per record, and by `luck` for a whole environment."""
    random = np.random.default_rng(seed)
    places = np.repeat(np.arange(environments), 40)
    observed = random.normal(10, 1, len(places))
    for noise in noises:
        predicted = random.normal(observed, noise) + random.normal(0, luck, environments)[places]
        columns = {"environment": places, "observed": observed, "predicted": predicted}
        yield pd.DataFrame(columns).assign(lower=predicted - 1, upper=predicted + 1)


def by_metric(first, second):
    return pd.DataFrame(compare(first, second)).set_index("metric")


def test_ranking_is_compared_as_by_a_paired_t_test_over_environments():
    models = list(rivals(0, [1.0, 1.2]))
    each = [
        [trial["observed"].corr(trial["predicted"]) for _, trial in model.groupby("environment")]
        for model in models
    ]

    row = by_metric(*models).loc["within_environment_r"]

    expected = stats.ttest_rel(*each).confidence_interval(0.95)
    assert (row["lower"], row["upper"]) == pytest.approx(tuple(expected))
    assert row["wilcoxon_p"] == pytest.approx(stats.wilcoxon(*each).pvalue)
    assert row["mann_whitney_p"] == pytest.approx(stats.mannwhitneyu(*each).pvalue)


def test_equal_models_with_lucky_environments_are_seldom_told_apart():
    errors = [by_metric(*rivals(seed, [0.3, 0.3], luck=1.0)) for seed in range(30)]

    by_environment = np.mean([rows.loc["rmse", "verdict"] != 0 for rows in errors])
    by_record = np.mean([rows.loc["median_abs_error", "wilcoxon_p"] < 0.05 for rows in errors])

    assert by_environment <= 0.15
    assert by_record > 0.5


def test_the_better_model_is_named_whichever_way_a_metric_points():
    poor, good = rivals(1, [2.0, 0.5])
    both = pd.concat([poor.assign(model="poor"), good.assign(model="good")])

    rows = compare_models(both.assign(trait="t", type=""), untested_apart=False).set_index("metric")

    assert set(rows.drop("median_abs_error")["better"]) == {"good"}
    for metric, difference in rows["difference"].items():
        assert difference == pytest.approx(score(poor)[metric] - score(good)[metric])


def test_one_environment_gives_no_interval_and_no_winner():
    rows = by_metric(*rivals(1, [2.0, 0.5], environments=1))

    assert rows["lower"].isna().all()
    assert (rows["verdict"] == 0).all()
