"""A fitted model as users meet it: with types, intervals, flags and physical limits."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from pydantic import ValidationError

from phenoray.data.dataset import (
    NO_NAME,
    RECORD_COLUMNS,
    Dataset,
    Environments,
    distinct_genotypes,
    parent_lines,
    positions_in,
)
from phenoray.data.storage import load_dataset, save_dataset
from phenoray.errors import InputError
from phenoray.evaluation.folds import Holdout
from phenoray.evaluation.intervals import calibrate, half_widths
from phenoray.evaluation.novelty import Experience
from phenoray.models.executor import Executor
from phenoray.models.interface import Model
from phenoray.models.plant_types import TypeInheritance
from phenoray.models.registry import model_class
from phenoray.models.storage import load_state, save_state

# A record gets the last of these that applies to it.
FLAGS = ["", "fallback", "unknown parent"]


def new_model(
    name: str, data: Dataset, traits: Sequence[str], settings: Mapping[str, object], seed: int
) -> Model[Any]:
    """An unfitted model, or an error that says why the data or the settings do not suit it."""
    kind = model_class(name)
    if lacking := kind.lacks(data):
        raise InputError(f"The model '{name}' needs {lacking}.")
    predictable = kind.predictable(data)
    for trait in traits:
        if trait not in predictable:
            raise InputError(
                f"The model '{name}' cannot predict '{trait}' from this data. "
                f"Choose from: {', '.join(predictable)}."
            )
    try:
        checked = kind.settings_class.model_validate(settings)
    except ValidationError as error:
        problems = "; ".join(f"{item['loc'][0]}: {item['msg']}" for item in error.errors())
        choices = ", ".join(kind.settings_class.model_fields) or "none"
        raise InputError(f"Settings of '{name}': {problems}. Its settings: {choices}.") from None
    return kind(checked, traits or predictable, seed)


@dataclass
class Predictor:
    name: str
    model: Model[Any]
    data: Dataset  # what it was fitted to
    interval_weights: dict[str, NDArray[np.float64]]  # by trait

    @classmethod
    def fit(
        cls,
        name: str,
        data: Dataset,
        executor: Executor,
        *,
        traits: Sequence[str] = (),
        settings: Mapping[str, object] | None = None,
        seed: int = 0,
    ) -> "Predictor":
        """Without `traits`, all that the model can predict."""
        model = new_model(name, data, traits, settings or {}, seed)
        rehearsals = model.fit_and_rehearse(data, executor)
        weights = {trait: _calibrate(data, trait, rehearsals) for trait in model.traits}
        return cls(name, model, data, weights)

    def save(self, folder: Path) -> None:
        state = {
            "name": self.name,
            "settings": self.model.settings.model_dump(mode="json"),
            "traits": self.model.traits,
            "seed": self.model.seed,
            "model": self.model.state,
            "interval_weights": self.interval_weights,
        }
        save_state(state, folder / "model")
        save_dataset(self.data, folder / "data")

    @classmethod
    def load(cls, folder: Path) -> "Predictor":
        state = load_state(folder / "model")
        kind = model_class(state["name"])
        settings = kind.settings_class.model_validate(state["settings"])
        model = kind(settings, state["traits"], state["seed"])
        model.state = state["model"]
        return cls(state["name"], model, load_dataset(folder / "data"), state["interval_weights"])

    def predict(
        self,
        records: pd.DataFrame,
        environments: Environments | None = None,
        *,
        day: int | None = None,
    ) -> pd.DataFrame:
        """A row per trait and record, trait by trait, each in the order of `records`.

        The columns are `RECORD_COLUMNS`, `type_inferred`, `trait`, `predicted`, `lower`, `upper`
        and `flag`; text is categorical. `records` needs `RECORD_COLUMNS`, and its `type` may be
        blank. `environments` defaults to those of the training data.
        """
        environments = environments or self.data.environments
        records = records[RECORD_COLUMNS].astype("category").reset_index(drop=True)
        records["type"], inferred = self.types(records)
        if day is None:
            values = self.model.predict(records, environments)
        else:
            values = self.model.predict_on_day(records, environments, day)
        flag = np.where(self.unknown_parents(records), 2, self.model.fallbacks(records))
        identity = records.assign(type_inferred=inferred)
        tables = []
        for number, name in enumerate(self.model.traits):
            trait, predicted = self.data.traits[name], values[name].to_numpy(dtype=np.float64)
            predicted = predicted.clip(trait.minimum, trait.maximum)
            width = half_widths(self.interval_weights[name], self._experience[name].behind(records))
            tables.append(
                identity.assign(
                    trait=pd.Categorical.from_codes(
                        np.full(len(records), number), self.model.traits
                    ),
                    predicted=predicted,
                    lower=np.maximum(predicted - width, trait.minimum),
                    upper=np.minimum(predicted + width, trait.maximum),
                    flag=pd.Categorical.from_codes(flag, FLAGS),
                )
            )
        return pd.concat(tables, ignore_index=True)

    def types(self, records: pd.DataFrame) -> tuple[pd.Categorical, NDArray[np.bool_]]:
        """Each record's type: as given, else as in the trials, else inferred; and if inferred."""
        given = pd.Categorical(records["type"])
        blank = np.asarray(given == NO_NAME)
        if self._inheritance.names.empty:
            given = pd.Categorical.from_codes(np.zeros(len(records), dtype=int), [NO_NAME])
        elif strange := set(given[~blank].unique()).difference(self._inheritance.names):
            raise InputError(
                f"The type '{min(strange)}' was not in the trials. Leave it blank, or choose "
                f"from: {', '.join(self._inheritance.names)}."
            )
        if self._inheritance.names.empty or not blank.any():
            return given, np.zeros(len(records), dtype=bool)
        genotypes, rows = distinct_genotypes(records)
        types = self._inheritance.recorded(genotypes)
        unknown = types == NO_NAME
        if unknown.any():
            types[unknown] = self.model.infer_types(
                genotypes[unknown], self._inheritance, self.data.environments
            )
        names = self._inheritance.names.union(given.categories)
        codes = np.where(blank, names.get_indexer(types)[rows], given.set_categories(names).codes)
        return pd.Categorical.from_codes(codes, names), blank & unknown[rows]

    def unknown_parents(self, records: pd.DataFrame) -> NDArray[np.bool_]:
        """The records with a parent that has neither trials nor markers."""
        genotypes, rows = distinct_genotypes(records)
        female, male = (positions_in(self._lines, parent) for parent in parent_lines(genotypes))
        unknown: NDArray[np.bool_] = (np.minimum(female, male) < 0)[rows]
        return unknown

    @cached_property
    def _lines(self) -> pd.Index:
        lines = pd.Index(pd.concat(parent_lines(self.data.trials)).unique())
        return lines if self.data.markers is None else lines.union(self.data.markers.lines)

    @cached_property
    def _inheritance(self) -> TypeInheritance:
        return TypeInheritance(self.data)

    @cached_property
    def _experience(self) -> dict[str, Experience]:
        trials = self.data.trials
        return {trait: Experience(trials[trials[trait].notna()]) for trait in self.model.traits}


def _calibrate(
    data: Dataset, trait: str, rehearsals: list[tuple[Holdout, pd.DataFrame]]
) -> NDArray[np.float64]:
    observed = data.plot_means[trait].to_numpy()
    measured = ~np.isnan(observed)
    errors, behind = [], []
    for holdout, predicted in rehearsals:
        if (scored := holdout & measured).any():
            errors.append(predicted[trait].to_numpy()[measured[holdout]] - observed[scored])
            behind.append(Experience(data.trials[measured & ~holdout]).behind(data.trials[scored]))
    if not errors:
        raise InputError(f"'{trait}' has too few records to tell how sure a prediction is.")
    return calibrate(np.concatenate(errors), pd.concat(behind))
