"""How good out-of-fold predictions are: their error, their ranking and their intervals.

A table of predictions has `environment`, `observed`, `predicted`, `lower` and `upper`, and `male`
where there are crosses.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from phenoray.data.dataset import NO_NAME
from phenoray.evaluation.intervals import COVERAGE

FEWEST_TO_RANK = 10  # a smaller group has no top tenth, and its correlation is noise
# What is scored apart. `subset` is ALL, or UNTESTED for genotypes that training never saw.
STRATUM = ["trait", "type", "subset"]
ALL, UNTESTED, OVERALL = "all", "untested", "overall"


def score(predictions: pd.DataFrame) -> dict[str, float]:
    """A ranking metric is NaN if no group is large enough to give it."""
    totals = environment_sums(predictions).sum().to_frame().T
    metrics = metrics_from_sums(totals).iloc[0].to_dict()
    median = float(absolute_errors(predictions).median())
    first = {"records": len(predictions), "rmse": np.nan, "rrmse_pct": np.nan}
    return {**first, "median_abs_error": median, **metrics}


def score_models(predictions: pd.DataFrame, *, untested_apart: bool) -> pd.DataFrame:
    """A row per stratum, model and fold. The fold OVERALL pools the folds' records."""
    rows = []
    for stratum, table in strata(predictions, untested_apart=untested_apart):
        for model, own in table.groupby("model", sort=False):
            for fold, part in [(OVERALL, own), *own.groupby("fold")]:
                rows.append({"model": model, **stratum, "fold": str(fold), **score(part)})
    return pd.DataFrame(rows)


def strata(
    predictions: pd.DataFrame, *, untested_apart: bool
) -> Iterator[tuple[dict[str, str], pd.DataFrame]]:
    """Types are never pooled: telling grain from forage would pass for skill."""
    for trait, of_trait in predictions.groupby("trait", sort=False):
        for kind, table in of_trait.groupby("type"):
            yield {"trait": trait, "type": kind, "subset": ALL}, table
            if untested_apart and table[UNTESTED].any():
                yield {"trait": trait, "type": kind, "subset": UNTESTED}, table[table[UNTESTED]]


def absolute_errors(predictions: pd.DataFrame) -> pd.Series:
    return (predictions["predicted"] - predictions["observed"]).abs()


def environment_sums(predictions: pd.DataFrame) -> pd.DataFrame:
    """A row per environment. Rows add up, so any set of environments is scored from its total."""
    observed, predicted, lower, upper = (
        predictions[name].to_numpy(dtype=np.float64)
        for name in ("observed", "predicted", "lower", "upper")
    )
    places, names = pd.factorize(predictions["environment"], sort=True)
    outside = np.maximum(lower - observed, 0.0) + np.maximum(observed - upper, 0.0)
    by_record = {
        "records": None,
        "observed": observed,
        "squared_error": (predicted - observed) ** 2,
        "covered": outside == 0,
        "width": upper - lower,
        "outside": outside,
    }
    sums = {name: np.bincount(places, values) for name, values in by_record.items()}
    sums |= _rankings(places, observed, predicted)
    if "male" in predictions:
        males, male_names = pd.factorize(predictions["male"])
        families, groups = np.unique(places * len(male_names) + males, return_inverse=True)
        ranked = _rankings(groups, observed, predicted)
        crossed = np.asarray(male_names != NO_NAME)[families % len(male_names)]
        for name in ("ranked", "r"):
            sums[f"tester_{name}"] = np.bincount(
                families // len(male_names), ranked[name] * crossed
            )
    return pd.DataFrame(sums, index=names, dtype=np.float64)


def metrics_from_sums(sums: pd.DataFrame) -> pd.DataFrame:
    """The metrics of each row.

    The interval score is that of Winkler (1972), J. Am. Stat. Assoc. 67, 187-191. Lower is better,
    and unlike coverage it cannot be won by widening.
    """
    means = sums.div(sums["records"], axis="index")
    rmse = np.sqrt(means["squared_error"].clip(lower=0.0))

    def average(name: str, count: str) -> pd.Series:
        return sums[name] / sums[count].where(sums[count] > 0)

    metrics = {
        "rmse": rmse,
        "rrmse_pct": 100 * rmse / means["observed"].where(means["observed"] > 0),
        "within_environment_r": average("r", "ranked"),
        "top_tenth_gain_sd": average("gain", "ranked"),
    }
    if "tester_r" in sums:
        metrics["within_tester_r"] = average("tester_r", "tester_ranked")
    metrics["coverage_pct"] = 100 * means["covered"]
    metrics["interval_width"] = means["width"]
    metrics["interval_score"] = means["width"] + 2 / (1 - COVERAGE) * means["outside"]
    return pd.DataFrame(metrics)


def _rankings(
    groups: NDArray[np.intp], observed: NDArray[np.float64], predicted: NDArray[np.float64]
) -> dict[str, NDArray[Any]]:
    """Per group: whether it is `ranked`; Pearson's `r`; and the `gain` of the predicted top tenth,
    ties included, in standard deviations. Both are 0 where there is nothing to rank."""
    size = np.bincount(groups)
    ends = np.cumsum(size)

    def centred(values: NDArray[np.float64]) -> NDArray[np.float64]:
        return values - (np.bincount(groups, values) / size)[groups]

    ascending, truth = (values[np.lexsort((values, groups))] for values in (predicted, observed))
    ranked = size >= FEWEST_TO_RANK
    varied = (ascending[ends - size] < ascending[ends - 1]) & (truth[ends - size] < truth[ends - 1])
    chosen = predicted >= ascending[ends - np.maximum(size // 10, 1)][groups]
    above, hoped = centred(observed), centred(predicted)
    spread = np.sqrt(np.bincount(groups, above**2))
    with np.errstate(divide="ignore", invalid="ignore"):
        r = np.bincount(groups, above * hoped) / (spread * np.sqrt(np.bincount(groups, hoped**2)))
        lead = np.bincount(groups, above * chosen) / np.bincount(groups, chosen)
        gain = lead * np.sqrt(size - 1) / spread
    usable = ranked & varied
    return {"ranked": ranked, "r": np.where(usable, r, 0.0), "gain": np.where(usable, gain, 0.0)}
