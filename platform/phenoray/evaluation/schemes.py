"""Validation schemes: which records each fold learns from, and which it predicts."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from phenoray.data.dataset import Dataset, parent_lines
from phenoray.errors import InputError
from phenoray.evaluation.folds import Holdout, deal, genotype_groups

DEFAULT_FOLDS = 5
# The two protocols of Ni et al. (2025), Front. Plant Sci., doi:10.3389/fpls.2025.1617753.
SPLIT, PRETRAINED = "60-40", "pretrained"
SPLIT_PARTS, SPLIT_TEST_PARTS = 5, 2
_OTHER_NAME = {"hybrids": "genotypes", "genotypes": "hybrids"}


@dataclass(frozen=True)
class Fold:
    """A record may be in neither part: a later year's, or a held-out parent's other progeny."""

    number: int
    train: Holdout
    test: Holdout
    before_year: float | None = None  # nothing from this year on may be learnt


def make_folds(data: Dataset, scheme: str, count: int | None = None, seed: int = 0) -> list[Fold]:
    """No record is predicted twice. Without `count`, the data's own folds, if it has them."""
    given = given_column(data, scheme, count)
    numbers = None if data.folds is None or given is None else data.folds[given].to_numpy()
    if scheme == "years":
        return _forward_in_time(data, numbers, count)
    if numbers is None:
        numbers = _deal(data, scheme, count, np.random.default_rng(seed))
    elif numbers.min() == numbers.max():
        raise InputError(f"The column '{given}' of `folds` has one fold. Give --folds instead.")
    tested = np.unique(numbers[numbers > 0] if scheme in (SPLIT, PRETRAINED) else numbers)
    folds = [Fold(int(number), numbers != number, numbers == number) for number in tested]
    if scheme == "parents" and given is None:
        return [_without_siblings(data.trials, fold) for fold in folds]
    return folds


def given_column(data: Dataset, scheme: str, count: int | None) -> str | None:
    """The column of the data's `folds` that `make_folds` follows, if any."""
    if count is not None or data.folds is None:
        return None
    return next((name for name in (scheme, _OTHER_NAME.get(scheme)) if name in data.folds), None)


def training_part(data: Dataset, fold: Fold) -> Dataset:
    """The data as it would have been read if only the fold's training records had been grown."""
    part = data.subset(fold.train)
    growth = part.growth
    if growth is not None:
        # A sample need not belong to a record, and would still tell of what is held out.
        known, gone = _names(part.trials), _names(data.trials[~fold.train])
        telling = np.zeros(len(growth), dtype=bool)
        for kind, columns in _names(growth).items():
            held_out = set(pd.concat(gone[kind])).difference(pd.concat(known[kind]))
            telling |= np.any([column.isin(held_out) for column in columns], axis=0)
        if fold.before_year is not None:
            telling |= ~(_years(data, growth) < fold.before_year)
        growth = None if telling.all() else growth[~telling].reset_index(drop=True)
    empty = [name for name in part.trial_traits if part.trials[name].isna().all()]
    sampled = [] if growth is None else list(growth)
    trials = part.trials.drop(columns=empty)
    return replace(
        part,
        trials=trials,
        plot_means=part.plot_means.drop(columns=empty),
        traits={name: kind for name, kind in part.traits.items() if name in [*trials, *sampled]},
        growth=growth,
    )


def _names(records: pd.DataFrame) -> dict[str, list[pd.Series]]:
    female, male = parent_lines(records)
    return {
        "environment": [records["environment"]],
        "cross": [female + "\n" + male, male + "\n" + female],
        "line": [female, male],
    }


def _deal(
    data: Dataset, scheme: str, count: int | None, random: np.random.Generator
) -> NDArray[np.intp]:
    """Each record's fold, from 1. Fold 0 only ever trains."""
    groups, things = _groups(data.trials, scheme)
    groups = np.unique(groups, return_inverse=True)[1]
    available, spare = int(groups.max()) + 1, int(scheme == PRETRAINED)
    if scheme == SPLIT and count is not None:
        raise InputError(f"The scheme '{SPLIT}' is a single split. Leave out --folds.")
    if count == 1 and not spare:
        raise InputError("--folds 1 would leave nothing to learn from. Give at least 2.")
    least = SPLIT_PARTS if scheme == SPLIT else (count or 2) + spare
    if available < least:
        raise InputError(
            f"The scheme '{scheme}' needs at least {least} {things}"
            f"{f' for {count} folds' if count else ''}, and the trials have {available}."
        )
    if scheme == SPLIT:
        return (deal(groups, SPLIT_PARTS, random) < SPLIT_TEST_PARTS).astype(np.intp)
    return deal(groups, (count or DEFAULT_FOLDS) + spare, random) + 1 - spare


def _groups(trials: pd.DataFrame, scheme: str) -> tuple[NDArray[np.intp], str]:
    """A number shared by the records that stay together, and what to call such groups."""
    environments = pd.factorize(trials["environment"], sort=True)[0]
    if scheme == "environments":
        return environments, "environments"
    if scheme == "parents":
        return pd.factorize(_candidate_parents(trials), sort=True)[0], "parents to hold out"
    genotypes = genotype_groups(trials)
    if scheme in _OTHER_NAME:
        return genotypes, "genotypes"
    return environments * (genotypes.max() + 1) + genotypes, "records"


def _candidate_parents(trials: pd.DataFrame) -> pd.Series:
    """Of each record's parents, the one on trial rather than its tester.

    That is the parent from the role with more lines, or else the one with fewer records. A × B
    and B × A get the same.
    """
    female, male = parent_lines(trials)
    larger_role = male if male.nunique() > female.nunique() else female
    lines = pd.concat([female, male]).value_counts().rename_axis("line").reset_index()
    lines["tester"] = ~lines["line"].isin(larger_role)
    order = pd.Index(lines.sort_values(["tester", "count", "line"])["line"])
    return female.where(order.get_indexer(female) <= order.get_indexer(male), male)


def _without_siblings(trials: pd.DataFrame, fold: Fold) -> Fold:
    """A held-out line leaves training altogether, also where it was another line's tester."""
    held_out = _candidate_parents(trials)[fold.test].unique()
    female, male = parent_lines(trials)
    return replace(fold, train=~(female.isin(held_out) | male.isin(held_out)).to_numpy())


def _forward_in_time(
    data: Dataset, numbers: NDArray[np.intp] | None, count: int | None
) -> list[Fold]:
    years = _years(data, data.trials)
    if np.isnan(years).any():
        raise InputError(
            "The scheme 'years' needs each environment's `year` or `planting_date` in "
            f"`environments`, and '{data.trials['environment'][np.isnan(years)].iloc[0]}' has none."
        )
    numbers = years.astype(np.intp) if numbers is None else numbers
    starts = pd.Series(years).groupby(numbers).min().sort_values()
    folds = [
        Fold(int(number), years < start, numbers == number, start)
        for number, start in starts[starts > years.min()].items()
    ]
    if len(folds) < (count or 1):
        raise InputError(
            f"The scheme 'years' needs {count or 1} to predict and an earlier one to learn from, "
            f"and the trials have {', '.join(f'{year:.0f}' for year in np.unique(years))}."
        )
    return folds[-count:] if count else folds


def _years(data: Dataset, records: pd.DataFrame) -> NDArray[np.float64]:
    years = data.environments.table["year"].reindex(records["environment"])
    return np.asarray(years, dtype=np.float64)
