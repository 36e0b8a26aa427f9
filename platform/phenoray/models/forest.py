"""A random forest on selected markers and the season's heat and day length.

A tree cannot reach beyond the few trials that it has seen, and would spend its splits on the
trials that vary most. So each trial's level and spread are taken out, and the forest learns where
a genotype stands within its trial. A new trial gets both from a ridge regression on its weather.
"""

from typing import ClassVar

import lightgbm
import numpy as np
import pandas as pd
from numpy.typing import NDArray
from pydantic import Field
from sklearn.linear_model import RidgeCV

from phenoray.data.dataset import Dataset, Environments, distinct_genotypes, positions_in
from phenoray.genetics.forests import ForestShape, grow_forest
from phenoray.models.executor import Executor, Range, Space
from phenoray.models.features.markers import (
    LeastMarkers,
    MarkerModel,
    MarkerSettings,
    choose_markers,
    chosen_dosages,
)
from phenoray.models.features.weather import daily_factors
from phenoray.models.interface import State

Values = NDArray[np.float64]

PERIOD_DAYS = 20
PENALTIES = np.geomspace(0.1, 100, 7)  # on weather scaled to a total variance of 1
PRIOR_RECORDS = 5  # a small trial's spread is drawn toward the common one, as by so many records
SET_OFFERS = 3  # a selected marker is offered to splits so many times as often as a spare one
BATCH_RECORDS = 65_536


class ForestSettings(MarkerSettings):
    least_markers: LeastMarkers = 150
    periods: int = Field(default=4, ge=1, le=36, description="Of 20 days each, from planting.")
    trees: int = Field(default=300, ge=1, le=100_000)
    depth: int = Field(default=16, ge=1, le=64)
    least_leaf: int = Field(default=2, ge=1, description="Records in a leaf.")
    column_share: float = Field(default=0.25, gt=0, le=1, description="Drawn at each split.")


class Forest(MarkerModel[ForestSettings]):
    settings_class = ForestSettings
    space: ClassVar[Space] = {"least_leaf": Range(1, 20, log=True), "column_share": Range(0.1, 0.9)}

    def fit(self, data: Dataset, executor: Executor) -> None:
        self.state = {trait: self._fit_trait(data, trait) for trait in self.traits}

    def predict(self, records: pd.DataFrame, environments: Environments) -> pd.DataFrame:
        genotypes, rows = distinct_genotypes(records)
        place, names = pd.factorize(records["environment"])
        periods = self._periods(environments, list(names))
        predicted = {}
        for trait, state in self.state.items():
            weather = _scaled(periods, state["weather"])
            level, log_spread = (np.c_[np.ones(len(weather)), weather] @ state["ridge"]).T
            log_spread = log_spread.clip(*state["trials"]["log_spread"].agg(["min", "max"]))
            known = state["trials"].reindex(list(names))
            level = np.where(known["level"].isna(), level, known["level"])
            spread = np.exp(np.where(known["level"].isna(), log_spread, known["log_spread"]))
            markers = _genotype_columns(state, genotypes)
            forest = lightgbm.Booster(model_str=state["forest"])
            standing = np.empty(len(records))
            for start in range(0, len(records), BATCH_RECORDS):
                batch = slice(start, start + BATCH_RECORDS)
                features = np.hstack([markers[rows[batch]], weather[place[batch]]])
                standing[batch] = forest.predict(features)
            predicted[trait] = level[place] + spread[place] * standing
        return pd.DataFrame(predicted)

    def _fit_trait(self, data: Dataset, trait: str) -> State:
        records = data.trials[data.trials[trait].notna()]
        trials = _levels_and_spreads(records[trait], records["environment"])
        place = positions_in(trials.index, records["environment"])
        periods = self._periods(data.environments, list(trials.index))
        state: State = {
            "markers": choose_markers(data, trait, self.settings, self.seed),
            "types": sorted(records["type"].unique()),
            "weather": _scaling(periods),
            "trials": trials,
        }
        weather = _scaled(periods, state["weather"])
        level, log_spread = trials.to_numpy()[place].T
        standing = (records[trait].to_numpy() - level) / np.exp(log_spread)
        genotypes, rows = distinct_genotypes(records)
        forest = grow_forest(
            np.hstack([_genotype_columns(state, genotypes)[rows], weather[place]]),
            standing,
            ForestShape(
                column_share=1.0,
                **self.settings.model_dump(include={"trees", "depth", "least_leaf"}),
            ),
            self.seed,
            feature_fraction_bynode=self.settings.column_share,
        )
        return state | {"forest": forest.model_to_string(), "ridge": _ridge(weather, trials)}

    def _periods(self, environments: Environments, names: list[str]) -> Values:
        """(environments, 2, periods): mean day length and temperature, over the days measured."""
        days = daily_factors(environments, names, range(self.settings.periods * PERIOD_DAYS))
        both = np.stack([days[:, 0], (days[:, 1] + days[:, 2]) / 2], axis=1)
        by_period = np.ma.masked_invalid(
            both.reshape(len(names), 2, self.settings.periods, PERIOD_DAYS)
        )
        means: Values = by_period.mean(axis=-1, dtype=np.float64).filled(np.nan)
        return means


def _genotype_columns(state: State, genotypes: pd.DataFrame) -> NDArray[np.float32]:
    types = genotypes["type"].to_numpy()[:, None] == np.array(state["types"], dtype=object)
    offers = np.where(state["markers"]["in_set"], SET_OFFERS, 1)
    dosages = chosen_dosages(state["markers"], genotypes).repeat(offers, axis=1)
    return np.hstack([dosages, types[:, 1:]])


def _levels_and_spreads(values: pd.Series, environment: pd.Series) -> pd.DataFrame:
    groups = values.groupby(environment)
    squares, freedom = groups.var().fillna(0) * (groups.size() - 1), groups.size() - 1
    common = squares.sum() / max(freedom.sum(), 1) or 1.0
    variance = (squares + PRIOR_RECORDS * common) / (freedom + PRIOR_RECORDS)
    return pd.DataFrame({"level": groups.mean(), "log_spread": np.log(variance) / 2})


def _scaling(periods: Values) -> State:
    """One scale for all of a factor's periods, so that a steady period is not blown up."""
    masked = np.ma.masked_invalid(periods)
    mean = masked.mean(axis=0)
    spread = (masked - mean).std(axis=(0, 2))[:, None] * np.sqrt(mean.size)
    return {"mean": mean.filled(np.nan), "scale": np.maximum(spread.filled(1.0), 1e-3)}


def _scaled(periods: Values, scaling: State) -> NDArray[np.float32]:
    """What was not measured is average."""
    scaled = np.nan_to_num((periods - scaling["mean"]) / scaling["scale"])
    return np.asarray(scaled.reshape(len(periods), scaling["mean"].size), dtype=np.float32)


def _ridge(weather: NDArray[np.float32], trials: pd.DataFrame) -> Values:
    """(1 + weather columns, 2). Each penalty is the best when a trial is left out."""
    if len(trials) < 3:
        return np.vstack([trials.mean(), np.zeros((weather.shape[1], 2))])
    ridge = RidgeCV(PENALTIES, alpha_per_target=True).fit(weather.astype(float), trials.to_numpy())
    return np.vstack([ridge.intercept_, ridge.coef_.T])
