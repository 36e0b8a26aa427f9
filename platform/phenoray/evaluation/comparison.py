"""Whether one model is really better than another on the same records."""

from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd
from scipy import stats

from phenoray.evaluation.metrics import (
    STRATUM,
    absolute_errors,
    environment_sums,
    metrics_from_sums,
    strata,
)

CONFIDENCE = 0.95
HIGHER_IS_BETTER = {
    "rmse": False,
    "rrmse_pct": False,
    "within_environment_r": True,
    "top_tenth_gain_sd": True,
    "within_tester_r": True,
    "interval_score": False,
}
COLUMNS = [*STRATUM, "model", "reference", "metric", "difference", "lower", "upper", "better"]
COLUMNS += ["unit", "units", "wilcoxon_p", "mann_whitney_p"]


def compare_models(predictions: pd.DataFrame, *, untested_apart: bool) -> pd.DataFrame:
    """A row per stratum, pair of models and metric. Each model has the same records, in order."""
    rows = []
    for stratum, table in strata(predictions, untested_apart=untested_apart):
        by_model = dict(list(table.groupby("model", sort=False)))
        for model, reference in combinations(by_model, 2):
            for row in compare(by_model[model], by_model[reference]):
                better = {1: model, -1: reference, 0: ""}[row.pop("verdict")]
                rows.append(stratum | {"model": model, "reference": reference, "better": better})
                rows[-1] |= row
    return pd.DataFrame(rows, columns=COLUMNS)


def compare(model: pd.DataFrame, reference: pd.DataFrame) -> list[dict[str, Any]]:
    """Per metric, `model` less `reference`. The `verdict` is 1 if `model` is surely better, -1 if
    it is surely worse, and else 0.

    The records of one trial share its season and its luck, so the environment is the unit: of the
    interval, a leave-one-out jackknife with Student's t, and of the rank tests. The last row gives
    the tests as papers do, on each record's absolute error, which overstates the evidence.
    """
    sums = [environment_sums(table) for table in (model, reference)]
    each = [metrics_from_sums(table) for table in sums]
    whole = [metrics_from_sums(table.sum().to_frame().T).iloc[0] for table in sums]
    without_one = [metrics_from_sums(table.sum() - table) for table in sums]
    rows = []
    for metric in each[0].columns.intersection(list(HIGHER_IS_BETTER)):
        counted = each[0][metric].notna()
        if not counted.any():
            continue
        difference = whole[0][metric] - whole[1][metric]
        margin = _jackknife_margin((without_one[0][metric] - without_one[1][metric])[counted])
        sign = np.sign(difference) * (1 if HIGHER_IS_BETTER[metric] else -1)
        rows.append(
            {
                "metric": metric,
                "difference": difference,
                "lower": difference - margin,
                "upper": difference + margin,
                "verdict": int(sign) if abs(difference) > margin else 0,
                **_rank_tests("environments", each[0][metric][counted], each[1][metric][counted]),
            }
        )
    errors = absolute_errors(model), absolute_errors(reference)
    median = {"metric": "median_abs_error", "difference": errors[0].median() - errors[1].median()}
    return [*rows, median | {"verdict": 0} | _rank_tests("records", *errors)]


def _jackknife_margin(without_one: pd.Series) -> float:
    count = len(without_one)
    if count < 2:
        return np.nan
    error = np.sqrt((count - 1) * without_one.var(ddof=0))
    return float(stats.t.ppf((1 + CONFIDENCE) / 2, count - 1) * error)


def _rank_tests(unit: str, first: pd.Series, second: pd.Series) -> dict[str, Any]:
    """Two-sided. Wilcoxon's test pairs the values; Mann and Whitney's does not."""
    differences = first.to_numpy() - second.to_numpy()
    alike = not differences.any()
    return {
        "unit": unit,
        "units": len(differences),
        "wilcoxon_p": 1.0 if alike else stats.wilcoxon(differences[differences != 0]).pvalue,
        "mann_whitney_p": 1.0 if alike else stats.mannwhitneyu(first, second).pvalue,
    }
