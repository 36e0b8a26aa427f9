"""What the years of a replay add up to: the mean, the bad year, and the chance of a win."""

import math
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.special import ndtr, ndtri

from phenoray.evaluation.intervals import COVERAGE
from phenoray.models.predictor import Predictor
from phenoray.selection.criteria import Goal
from phenoray.selection.trust import ranking_errors

Values = NDArray[np.float64]

BAD_SHARE = 0.2  # of a site's years
BISECTIONS = 40
_TAIL = (1 - COVERAGE) / 2


def bad_year(predicted: Values, goal: Goal) -> Values:
    """(..., years) -> (...): the mean of the worst fifth of the years, and at least of one."""
    worst_first = np.argsort(goal.score(predicted), axis=-1)
    count = math.ceil(BAD_SHARE * predicted.shape[-1])
    values: Values = np.take_along_axis(predicted, worst_first[..., :count], -1).mean(axis=-1)
    return values


def grid_bad_years(
    grid: Path, names: list[str], traits: set[str], weights: pd.Series, sites: pd.Series, goal: Goal
) -> pd.DataFrame:
    """By genotype and trait, the sites' weighted `bad_year`. Each file holds whole genotypes."""
    parts, by_name = [], weights.groupby(sites)
    for file in sorted(grid.glob("*.parquet")):
        table = pd.read_parquet(
            file,
            columns=[*names, "trait", "environment", "predicted"],
            filters=[("trait", "in", traits)],
        )
        wide = table.pivot(index=[*names, "trait"], columns="environment", values="predicted")
        by_site = [bad_year(wide[own].to_numpy(), goal) for own in by_name.groups.values()]
        parts.append(
            pd.DataFrame({"bad_year": by_name.sum().to_numpy() @ by_site}, wide.index).reset_index()
        )
    return pd.concat(parts).astype(dict.fromkeys([*names, "trait"], str))


def site_risks(
    predictions: pd.DataFrame,
    places: pd.DataFrame,
    check: pd.Series,
    predictor: Predictor,
    goal: Goal,
) -> pd.DataFrame:
    """A row per site and genotype, from one trait's predictions in every replayed season.

    `check` names each genotype's check, which is among the genotypes too.
    """
    trait = predictor.data.traits[predictions["trait"].iloc[0]]
    genotypes = predictions.drop_duplicates("genotype").set_index("genotype")
    wide = predictions.pivot(
        index="genotype", columns="environment", values=["predicted", "lower", "upper"]
    )
    wide = wide.loc[genotypes.index]
    rival = genotypes.index.get_indexer(check.reindex(genotypes.index))
    errors = ranking_errors(predictor, trait.name, genotypes.reset_index())
    compared = (rival >= 0) & (rival != np.arange(len(rival)))
    tables = []
    for site, seasons in places.groupby("site", sort=False):
        predicted, lower, upper = (
            wide[name][seasons.index].to_numpy(float) for name in ("predicted", "lower", "upper")
        )
        # An end that meets a physical limit is cut short, so the longer side gives the width.
        spread = np.maximum(upper - predicted, predicted - lower) / ndtri(1 - _TAIL)
        lead = goal.score(predicted) - goal.score(predicted[rival])
        chance = ndtr(lead / np.hypot(errors, errors[rival])[:, None]).mean(axis=1)
        table = {
            "site": site,
            "years": len(seasons),
            "predicted": predicted.mean(axis=1),
            "lower": _mixture_quantile(predicted, spread, _TAIL).clip(min=trait.minimum),
            "upper": _mixture_quantile(predicted, spread, 1 - _TAIL).clip(max=trait.maximum),
            "bad_year": bad_year(predicted, goal),
            "margin": np.where(compared, (predicted - predicted[rival]).mean(axis=1), np.nan),
            "beats_check_pct": np.where(compared, 100 * chance, np.nan),
        }
        tables.append(pd.DataFrame(table, index=genotypes.index))
    return pd.concat(tables).reset_index()


def _mixture_quantile(means: Values, spreads: Values, share: float) -> Values:
    """By row, of an equal mixture of normal distributions: the years, each with its error."""
    own = means + ndtri(share) * spreads
    low, high = own.min(axis=1), own.max(axis=1)
    for _ in range(BISECTIONS):
        middle = (low + high) / 2
        below = ndtr((middle[:, None] - means) / (spreads + 1e-12)).mean(axis=1) < share
        low, high = np.where(below, middle, low), np.where(below, high, middle)
    quantiles: Values = (low + high) / 2
    return quantiles
