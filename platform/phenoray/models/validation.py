"""Out-of-fold predictions of several models on the same folds."""

import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from phenoray.data.dataset import NO_NAME, RECORD_COLUMNS, Dataset
from phenoray.errors import InputError
from phenoray.evaluation.folds import genotype_groups
from phenoray.evaluation.schemes import Fold, training_part
from phenoray.models.executor import Choice, Executor, SerialExecutor
from phenoray.models.factory import new_model
from phenoray.models.predictor import Predictor
from phenoray.models.registry import model_class
from phenoray.models.search import open_space, search_settings


@dataclass(frozen=True)
class Entry:
    """A model in a comparison. One model may enter twice, with other settings and labels."""

    label: str
    name: str
    settings: Mapping[str, object] = field(default_factory=dict)


@dataclass(frozen=True)
class FoldResult:
    entry: Entry
    fold: Fold
    # Per trait and measured record: `RECORD_COLUMNS`, `trait`, `predicted`, `lower`, `upper`,
    # `model`, `fold`, `observed`, `untested` (training had no record of the genotype) and `flag`.
    predictions: pd.DataFrame
    chosen: dict[str, Choice]  # by this fold's own search
    seconds: float
    remarks: list[str]


@dataclass(frozen=True)
class _Study:
    data: Dataset
    traits: Sequence[str]
    search_trials: int
    seed: int


def cross_validate(
    data: Dataset,
    entries: Sequence[Entry],
    folds: Sequence[Fold],
    executor: Executor,
    *,
    traits: Sequence[str],
    search_trials: int = 0,
    seed: int = 0,
) -> list[FoldResult]:
    """Entry by entry, each fold that has a trait both to learn and to score.

    With `search_trials`, each fold first searches settings on its training part alone.
    """
    for entry in entries:  # mistakes show before any work starts
        new_model(entry.name, data, traits, entry.settings, seed)
    if search_trials and not any(open_space(entry.name, entry.settings) for entry in entries):
        raise InputError("None of these models has settings left to search. Leave out --search.")
    study = _Study(data, traits, search_trials, seed)
    scorable = [_scorable(study, fold) for fold in folds]
    for trait in traits:
        if not any(trait in names for names in scorable):
            raise InputError(
                f"No fold has '{trait}' both in its training and in its held-out records. "
                "Choose another --scheme."
            )
    folds = [fold for fold, names in zip(folds, scorable, strict=True) if names]
    pieces = sorted(((entry, fold) for entry in entries for fold in folds), key=_starting_order)
    results = executor.map(_fit_and_predict, study, pieces, name="folds")
    labels = [entry.label for entry in entries]
    return sorted(results, key=lambda done: (labels.index(done.entry.label), done.fold.number))


def _starting_order(piece: tuple[Entry, Fold]) -> tuple[bool, bool, int]:
    """The slowest first, so that quick fits fill the cores while the last of them end."""
    entry, fold = piece
    return entry.name != "ensemble", not model_class(entry.name).slow, -int(fold.train.sum())


def _scorable(study: _Study, fold: Fold) -> list[str]:
    measured = study.data.plot_means[list(study.traits)].notna()
    return list(measured.columns[measured[fold.train].any() & measured[fold.test].any()])


def _fit_and_predict(study: _Study, piece: tuple[Entry, Fold]) -> FoldResult:
    entry, fold = piece
    started_s = time.perf_counter()
    training, traits = training_part(study.data, fold), _scorable(study, fold)
    chosen: dict[str, Choice] = {}
    try:
        if study.search_trials and open_space(entry.name, entry.settings):
            chosen = search_settings(
                entry.name,
                training,
                SerialExecutor(),
                trials=study.search_trials,
                traits=traits,
                settings=entry.settings,
                seed=study.seed,
            ).chosen
        predictor = Predictor.fit(
            entry.name,
            training,
            SerialExecutor(),
            traits=traits,
            settings={**entry.settings, **chosen},
            seed=study.seed,
        )
        predictions = _predict_held_out(predictor, study.data, fold, entry.label)
    except InputError as error:
        raise InputError(f"Fold {fold.number} of '{entry.label}': {error}") from None
    return FoldResult(
        entry, fold, predictions, chosen, time.perf_counter() - started_s, predictor.model.remarks()
    )


def _predict_held_out(predictor: Predictor, data: Dataset, fold: Fold, label: str) -> pd.DataFrame:
    traits = predictor.model.traits
    records = data.trials.loc[fold.test, RECORD_COLUMNS]
    # A type that training never met is left for the model to infer, and still scored as itself.
    known = records["type"].isin(predictor.data.trials["type"].unique())
    predicted = predictor.predict(records.assign(type=records["type"].where(known, NO_NAME)))
    genotypes = genotype_groups(data.trials)
    table = pd.concat([records] * len(traits), ignore_index=True).assign(
        trait=predicted["trait"].astype(str),
        **predicted[["predicted", "lower", "upper"]],
        model=label,
        fold=fold.number,
        observed=data.plot_means.loc[fold.test, traits].to_numpy().ravel(order="F"),
        untested=np.tile(~np.isin(genotypes[fold.test], genotypes[fold.train]), len(traits)),
        flag=predicted["flag"].astype(str),
    )
    table = table[table["observed"].notna()]
    if not np.isfinite(table["predicted"]).all():  # pandas would leave these out of the scores
        raise ValueError(f"'{label}' left records of fold {fold.number} without a prediction.")
    return table
