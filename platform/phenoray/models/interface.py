"""What every model does. Validation, grids, selection and reports are written against this."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any, ClassVar, Generic, TypeVar

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from pydantic import BaseModel, ConfigDict

from phenoray.data.dataset import RECORD_COLUMNS, Dataset, Environments
from phenoray.errors import InputError
from phenoray.evaluation.folds import Holdout, inner_holdouts
from phenoray.models.executor import Executor, SerialExecutor, Space
from phenoray.models.plant_types import TypeInheritance

# Nested dicts of arrays, data frames and plain JSON values: see `models/storage.py`.
State = dict[str, Any]


class ModelSettings(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)


Settings = TypeVar("Settings", bound=ModelSettings)


class Model(ABC, Generic[Settings]):
    """Learns from a data set, and predicts records: a genotype in an environment.

    All that `fit` learns goes in `state`, which is how a model is saved. A model is never told
    how it will be validated.
    """

    settings_class: ClassVar[type[ModelSettings]] = ModelSettings
    space: ClassVar[Space] = {}  # settings worth searching

    def __init__(self, settings: Settings, traits: Sequence[str], seed: int) -> None:
        self.settings = settings
        self.traits = list(traits)  # those to predict; others in the data may help
        self.seed = seed
        self.state: State = {}

    @classmethod
    def lacks(cls, data: Dataset) -> str | None:
        """What the data would need for this model to run, in words; None if it can."""
        return None

    @classmethod
    def predictable(cls, data: Dataset) -> list[str]:
        """The traits that this model can predict from the data."""
        return data.trial_traits

    @abstractmethod
    def fit(self, data: Dataset, executor: Executor) -> None: ...

    @abstractmethod
    def predict(self, records: pd.DataFrame, environments: Environments) -> pd.DataFrame:
        """A finite column per trait, in the order of `records`, at harvest.

        `records` has `RECORD_COLUMNS` alone, as text or categories, with types filled in. Any
        name may be new, and there may be a million rows.
        """

    def predict_on_day(
        self, records: pd.DataFrame, environments: Environments, day: int
    ) -> pd.DataFrame:
        """As `predict`, but `day` days after planting."""
        raise InputError("Only a crop model predicts a given day: fit with `--model bistage`.")

    def fallbacks(self, records: pd.DataFrame) -> NDArray[np.bool_]:
        """The records for which `predict` had to use a simpler model."""
        return np.zeros(len(records), dtype=bool)

    def infer_types(
        self, genotypes: pd.DataFrame, inheritance: TypeInheritance, environments: Environments
    ) -> NDArray[np.object_]:
        """The likeliest type of each genotype that has none on record."""
        return inheritance.likeliest(genotypes)

    def tables(self) -> dict[str, pd.DataFrame]:
        """What the fit reveals, by file name, such as combining abilities."""
        return {}

    def fit_and_rehearse(
        self, data: Dataset, executor: Executor
    ) -> list[tuple[Holdout, pd.DataFrame]]:
        """Fit, and also predict a few holdouts from the rest, to learn how large errors are."""
        holdouts = inner_holdouts(data, self.seed)
        rehearsals = executor.map(rehearse, (self, data), holdouts, name="holdouts")
        self.fit(data, executor)
        return list(zip(holdouts, rehearsals, strict=True))


def rehearse(shared: tuple[Model[Any], Dataset], holdout: Holdout) -> pd.DataFrame:
    """Predictions for the held-out records, from a fresh model fitted to the others."""
    template, data = shared
    model = type(template)(template.settings, template.traits, template.seed)
    model.fit(data.subset(~holdout), SerialExecutor())
    records = data.trials.loc[holdout, RECORD_COLUMNS].reset_index(drop=True)
    return model.predict(records, data.environments)
