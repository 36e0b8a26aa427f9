import runpy

import numpy as np
import pandas as pd
import pytest

from phenoray.evaluation.metrics import score, score_models


def table(observed, predicted, **columns):
    frame = pd.DataFrame({"environment": "E", "observed": observed, "predicted": predicted})
    return frame.assign(lower=frame["predicted"] - 1, upper=frame["predicted"] + 1, **columns)


def test_a_worked_example():
    observed = np.arange(1.0, 11.0)
    predicted = np.array([1, 2, 3, 4, 5, 6, 7, 8, 12, 10.0])

    assert score(table(observed, predicted)) == pytest.approx(
        {
            "records": 10,
            "rmse": 0.9**0.5,
            "rrmse_pct": 100 * 0.9**0.5 / 5.5,
            "median_abs_error": 0,
            "within_environment_r": np.corrcoef(observed, predicted)[0, 1],
            "top_tenth_gain_sd": 3.5 / observed.std(ddof=1),
            "coverage_pct": 90,
            "interval_width": 2,
            "interval_score": 2 + 20 * 2 / 10,
        }
    )


def test_a_constant_ranks_as_zero_and_a_small_trial_not_at_all():
    assert score(table(np.arange(10.0), 0.1))["within_environment_r"] == 0
    assert np.isnan(score(table(np.arange(9.0), np.arange(9.0)))["within_environment_r"])


def test_equal_to_the_reference_scorer_with_ties_checks_and_small_groups(shared_data):
    reference = runpy.run_path(str(shared_data.parent / "tools" / "score.py"))["score"]
    random, size = np.random.default_rng(3), 900
    observed = random.normal(10, 2, size)
    records = table(
        observed,
        (observed + random.normal(0, 2, size)).round(),
        environment=random.geometric(0.3, size).astype(str),
        genotype=np.arange(size).astype(str),
        male=random.choice(["", "M1", "M2", "M3"], size),
    )
    records.loc[records["environment"] == "2", ["predicted", "lower", "upper"]] = 9.0, 7.0, 12.0
    as_read = records.replace({"male": {"": None}})
    # The reference drops rows without a male, unless the trials have no such column.
    trials = as_read[["environment", "genotype", "observed"]].rename(columns={"observed": "value"})
    expected = reference(trials, "value", as_read)
    crosses = reference(trials.assign(male=as_read["male"]), "value", as_read)

    expected["within_tester_r"] = crosses["within_tester_r"]
    assert score(records) == pytest.approx(expected, abs=5.1e-5)  # it rounds to four decimals


def test_telling_grain_from_forage_earns_nothing():
    level = np.repeat([5.0, 25.0], 20)
    records = table(
        level + np.tile(np.linspace(-1, 1, 20), 2), level, type=np.repeat(["grain", "forage"], 20)
    ).assign(model="m", trait="yield_mg_ha", fold=1)

    metrics = score_models(records, untested_apart=False)

    assert set(metrics["type"]) == {"grain", "forage"}
    assert (metrics["within_environment_r"] == 0).all()
