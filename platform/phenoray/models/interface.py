"""What every model does. Validation, grids, selection and reports are written against this."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, ClassVar, Generic, Self, TypeVar

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from pydantic import BaseModel, ConfigDict

from phenoray.data.dataset import RECORD_COLUMNS, Dataset, Environments
from phenoray.errors import InputError
from phenoray.evaluation.folds import Holdout, inner_holdouts
from phenoray.evaluation.schemes import Fold, training_part
from phenoray.models.executor import Executor, SerialExecutor, Space
from phenoray.models.plant_types import TypeInheritance

if TYPE_CHECKING:
    from phenoray.models.bistage.model import Bistage

# Nested dicts of arrays, data frames and plain JSON values: see `models/storage.py`.
State = dict[str, Any]
# Each inner holdout, and its records as predicted by a model that was fitted without them.
Rehearsals = list[tuple[Holdout, pd.DataFrame]]


class ModelSettings(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)


Settings = TypeVar("Settings", bound=ModelSettings)


class Model(ABC, Generic[Settings]):
    """Learns from a data set, and predicts records: a genotype in an environment.

    All that `fit` learns goes in `state`, which is how a model is saved. A model is never told
    how it will be validated. Its line in `registry.py` says what data it must have.
    """

    settings_class: ClassVar[type[ModelSettings]] = ModelSettings
    space: ClassVar[Space] = {}  # settings worth searching
    slow: ClassVar[bool] = False  # whether a fit takes longer than starting a cluster's workers
    shards: ClassVar[bool] = False  # whether a fit spreads itself over workers, by `train`
    forecasts: ClassVar[bool] = False  # whether weather or place tell it a new trial's level
    explains: ClassVar[bool] = False  # whether an ensemble keeps it for its `tables` alone

    def __init__(self, settings: Settings, traits: Sequence[str], seed: int) -> None:
        self.settings = settings
        self.traits = list(traits)  # those to predict; others in the data may help
        self.seed = seed
        self.state: State = {}
        # In a rehearsal, the state of a fit to all the training data. Variance components may
        # be taken from it. Effects may not, since they have seen the held-out records.
        self.head_start: State = {}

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

    def crop_model(self) -> "Bistage | None":
        """The fitted crop model that this model is, or holds."""
        return None

    def tables(self) -> dict[str, pd.DataFrame]:
        """What the fit reveals, by file name, such as combining abilities."""
        return {}

    def remarks(self) -> list[str]:
        """What a user should be told about this fit."""
        return []

    def saved(self) -> State:
        settings = self.settings.model_dump(mode="json")
        return {"settings": settings, "traits": self.traits, "seed": self.seed, "state": self.state}

    def unfitted(self) -> Self:
        return type(self)(self.settings, self.traits, self.seed)

    def understudy(self) -> Self:
        """The unfitted model that stands in for this one on holdouts."""
        return self.unfitted()

    def fitted_without(self, data: Dataset, holdout: Holdout) -> Self:
        model = self.understudy()
        model.head_start = self.state
        model.fit(training_part(data, Fold(0, ~holdout, holdout)), SerialExecutor())
        return model

    def fit_and_rehearse(self, data: Dataset, executor: Executor) -> Rehearsals:
        """Fit, and also predict a few holdouts from the rest, to learn how large errors are."""
        holdouts = inner_holdouts(data, self.seed)
        if self.slow and not self.shards:  # the fit is then one more piece for the workers
            pieces = [None, *holdouts]
            self.state, *rehearsals = executor.map(
                _fit_or_rehearse, (self, data), pieces, name="holdouts"
            )
        else:
            self.fit(data, executor)
            runner = executor if self.slow else SerialExecutor()
            rehearsals = runner.map(rehearse, (self, data), holdouts, name="holdouts")
        return list(zip(holdouts, rehearsals, strict=True))


def rehearse(shared: tuple[Model[Any], Dataset], holdout: Holdout) -> pd.DataFrame:
    """Predictions for the held-out records, from a fresh model fitted to the others."""
    template, data = shared
    records = data.trials.loc[holdout, RECORD_COLUMNS].reset_index(drop=True)
    return template.fitted_without(data, holdout).predict(records, data.environments)


def _fit_or_rehearse(shared: tuple[Model[Any], Dataset], holdout: Holdout | None) -> Any:
    """Without a holdout, the state of a fit to all the data."""
    if holdout is not None:
        return rehearse(shared, holdout)
    model = shared[0].unfitted()
    model.fit(shared[1], SerialExecutor())
    return model.state
