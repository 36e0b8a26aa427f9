"""An environment's level, to one model: its mean prediction for a fixed panel of genotypes.

The panel is drawn once, so that a prediction does not depend on what else is predicted with it.
"""

from operator import attrgetter
from typing import Any

import numpy as np
import pandas as pd
from cachetools import LRUCache, cachedmethod
from numpy.typing import NDArray

from phenoray.data.dataset import RECORD_COLUMNS, Environments, positions_in
from phenoray.models.interface import Model

PANEL_GENOTYPES = 64  # per type


def draw_panel(trials: pd.DataFrame, seed: int) -> pd.DataFrame:
    shuffled = trials[RECORD_COLUMNS[1:]].sample(frac=1, random_state=seed)
    return shuffled.groupby("type").head(PANEL_GENOTYPES).reset_index(drop=True)


class Levels:
    """One model's. The last are kept, since each block of a grid has the same environments."""

    def __init__(self, model: Model[Any], panel: pd.DataFrame) -> None:
        self._model, self._panel = model, panel
        self._type_of_panel, self._types = pd.factorize(panel["type"])
        self._recent: LRUCache[object, object] = LRUCache(1)

    def of(self, records: pd.DataFrame, environments: Environments) -> pd.DataFrame:
        """For each record, the level of its type in its environment: a column per trait."""
        environment, names = pd.factorize(records["environment"])
        means = self._means(environments, tuple(names))
        levels = means[environment, positions_in(self._types, records["type"])]
        return pd.DataFrame(levels, columns=self._model.traits)

    @cachedmethod(attrgetter("_recent"))
    def _means(self, environments: Environments, names: tuple[str, ...]) -> NDArray[np.float64]:
        """(environments, types, traits). A type that the panel lacks gets the last: that of all."""
        grid = pd.DataFrame({"environment": names}, dtype=object).merge(self._panel, how="cross")
        values = self._model.predict(grid, environments).to_numpy(dtype=float)
        values = values.reshape(len(names), len(self._panel), -1)
        by_type = [values[:, self._type_of_panel == each] for each in range(len(self._types))]
        return np.stack([each.mean(axis=1) for each in [*by_type, values]], axis=1)
