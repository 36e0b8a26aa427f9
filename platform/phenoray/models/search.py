"""A search of a model's own space of settings, judged on holdouts of the data it is given."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from phenoray.data.dataset import Dataset
from phenoray.errors import InputError
from phenoray.evaluation.folds import Holdout, inner_holdouts
from phenoray.models.executor import Choice, Executor, Space, Trial, best_first
from phenoray.models.factory import new_model
from phenoray.models.interface import rehearse
from phenoray.models.registry import model_class


@dataclass(frozen=True)
class Search:
    trials: list[Trial]  # best first; the one without choices has the model's defaults

    @property
    def chosen(self) -> dict[str, Choice]:
        return self.trials[0].choices

    def table(self) -> pd.DataFrame:
        """A trial's loss is over the holdouts that it reached before it was stopped."""
        return pd.DataFrame(
            {
                "rank": rank,
                "loss": trial.losses[-1],
                "holdouts": len(trial.losses),
                "defaults": not trial.choices,
                **trial.choices,
            }
            for rank, trial in enumerate(self.trials, start=1)
        )


@dataclass(frozen=True)
class _Problem:
    name: str
    data: Dataset
    traits: Sequence[str]
    settings: Mapping[str, object]
    seed: int


def open_space(name: str, settings: Mapping[str, object]) -> Space:
    """What is left to search, since the user's own settings stand."""
    return {key: span for key, span in model_class(name).space.items() if key not in settings}


def search_settings(
    name: str,
    data: Dataset,
    executor: Executor,
    *,
    trials: int,
    traits: Sequence[str] = (),
    settings: Mapping[str, object],
    seed: int = 0,
) -> Search:
    """`trials` draws, and the defaults, which stay unless a draw beats them."""
    problem = _Problem(
        name, data, new_model(name, data, traits, settings, seed).traits, settings, seed
    )
    space = open_space(name, settings)
    if not space:
        raise InputError(f"The model '{name}' has no settings left to search. Leave out --search.")
    # Other holdouts than those that size the intervals, on which the winner would look too good.
    holdouts = inner_holdouts(data, seed + 1)
    if not holdouts:
        raise InputError("There are too few records to search settings. Leave out --search.")
    losses = executor.map(_loss, problem, holdouts, name="default-settings")
    defaults = Trial({}, (np.cumsum(losses) / np.arange(1, len(losses) + 1)).tolist())
    drawn = executor.search(
        _running_loss, (problem, holdouts), space, trials=trials, seed=seed, name="search"
    )
    return Search(best_first([defaults, *drawn]))


def _running_loss(
    shared: tuple[_Problem, list[Holdout]], choices: dict[str, Choice]
) -> Iterator[float]:
    problem, holdouts = shared
    problem = replace(problem, settings={**problem.settings, **choices})
    total = 0.0
    for count, holdout in enumerate(holdouts, start=1):
        total += _loss(problem, holdout)
        yield total / count


def _loss(problem: _Problem, holdout: Holdout) -> float:
    """The share of variance left unexplained, averaged over traits: half for the values, and half
    for the differences within an environment, which the environments' levels would drown."""
    data = problem.data
    model = new_model(problem.name, data, problem.traits, problem.settings, problem.seed)
    predicted = rehearse((model, data), holdout)[model.traits]
    records = data.trials[holdout].reset_index(drop=True)
    observed = data.plot_means.loc[holdout, model.traits].reset_index(drop=True)
    errors = predicted - observed
    types, fields = [records["type"]], [records["type"], records["environment"]]

    def centred(values: pd.DataFrame, groups: list[pd.Series]) -> pd.DataFrame:
        return values - values.groupby(groups).transform("mean")

    def share(left: pd.DataFrame, groups: list[pd.Series]) -> pd.Series:
        # A type counts by its records, not by the size of its numbers.
        total = (centred(observed, groups) ** 2).groupby(types).sum()
        weights = observed.groupby(types).count().where(total > 0)
        return ((left**2).groupby(types).sum() / total * weights).sum() / weights.sum()

    shares = pd.concat([share(errors, types), share(centred(errors, fields), fields)])
    return float(shares.mean()) if shares.notna().any() else 0.0
