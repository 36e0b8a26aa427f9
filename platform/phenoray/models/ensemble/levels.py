"""An environment's level, to one model: its mean prediction for a fixed panel of genotypes.

The panel is drawn once, so that a prediction does not depend on what else is predicted with it.
"""

from typing import Any

import numpy as np
import pandas as pd

from phenoray.data.dataset import RECORD_COLUMNS, Environments, positions_in
from phenoray.models.interface import Model

PANEL_GENOTYPES = 64  # per type


def draw_panel(trials: pd.DataFrame, seed: int) -> pd.DataFrame:
    shuffled = trials[RECORD_COLUMNS[1:]].sample(frac=1, random_state=seed)
    return shuffled.groupby("type").head(PANEL_GENOTYPES).reset_index(drop=True)


def levels_of(
    model: Model[Any], panel: pd.DataFrame, records: pd.DataFrame, environments: Environments
) -> pd.DataFrame:
    """For each record, the level of its type in its environment: a column per trait."""
    environment, names = pd.factorize(records["environment"])
    grid = pd.DataFrame({"environment": np.asarray(names, dtype=object)}).merge(panel, how="cross")
    values = (
        model.predict(grid, environments).to_numpy(dtype=float).reshape(len(names), len(panel), -1)
    )
    of_panel, types = pd.factorize(panel["type"])
    # A type that the panel lacks gets the last column: the level of all.
    by_type = [values[:, of_panel == each].mean(axis=1) for each in range(len(types))]
    means = np.stack([*by_type, values.mean(axis=1)], axis=1)
    return pd.DataFrame(
        means[environment, positions_in(types, records["type"])], columns=model.traits
    )
