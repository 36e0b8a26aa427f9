"""What all models of the table share: a table per trait and type, and records beyond it."""

from abc import abstractmethod
from collections.abc import Iterator

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from phenoray.data.dataset import Dataset, Environments, parent_lines, positions_in
from phenoray.models.executor import Executor
from phenoray.models.interface import Model, ModelSettings, Settings, State
from phenoray.models.kriging import PLACE_COLUMNS, fit_kriging, krige
from phenoray.models.tables.cells import Cells, Positions, Values, connected_parts, trial_cells
from phenoray.models.tables.effects import Effects, shrunken_effects
from phenoray.models.tables.surface import Surface

# Residuals smaller than this share of the values are rounding, and no interaction.
ROUNDING = 1e-6


class TableModel(Model[Settings]):
    """Each type has its own table, since grain and forage yields are different things.

    A genotype or an environment that is not in the table falls back to main effects: a new cross
    takes them from its parents, and a new environment from the trials nearby. So does a cell
    whose genotype and environment lie in disconnected parts of the table.
    """

    @abstractmethod
    def fit_table(self, cells: Cells, additive: Effects) -> tuple[Surface, State]:
        """The fit of a table that has interaction, and whatever `unsupported` needs."""

    def fit_any_table(self, cells: Cells, additive: Effects) -> tuple[Surface, State]:
        """A table that cannot show interaction, or shows none, gets the additive fit."""
        interacts = additive.residuals(cells).std() > ROUNDING * np.abs(cells.value).max()
        if interacts and len(cells) >= sum(cells.shape):
            return self.fit_table(cells, additive)
        return additive.surface(), {}

    def unsupported(self, details: State, row: Positions, column: Positions) -> NDArray[np.bool_]:
        """The cells of the table that are better left to the additive model."""
        return np.zeros(len(row), dtype=bool)

    def untested(self, fit: State, records: pd.DataFrame, column: Positions) -> Values:
        """How far genotypes that are not in the table stand from its average one."""
        total = np.zeros(len(records))
        for role, table in fit["parents"].items():
            total += np.append(table["effect"], 0.0)[positions_in(table.index, records[role])]
        return total

    def elsewhere(self, fit: State, records: pd.DataFrame, environments: Environments) -> Values:
        """How far environments that are not in the table stand from its average one."""
        codes, names = pd.factorize(records["environment"])
        places = environments.table.reindex(names.astype(str))
        shifts: Values = krige(fit["kriging"], fit["places"], places)[codes]
        return shifts

    def has_factors(self, fit: State, records: pd.DataFrame) -> NDArray[np.bool_]:
        """The genotypes for which `untested` is more than a main effect."""
        return np.zeros(len(records), dtype=bool)

    def fit(self, data: Dataset, executor: Executor) -> None:
        self.state = {
            trait: {
                "mean": data.trials[trait].mean(),
                "types": [
                    {"type": name} | self._fit_type(trials, trait, data.environments)
                    for name, trials in data.trials[data.trials[trait].notna()].groupby("type")
                ],
            }
            for trait in self.traits
        }

    def predict(self, records: pd.DataFrame, environments: Environments) -> pd.DataFrame:
        predicted = {
            trait: np.full(len(records), self.state[trait]["mean"]) for trait in self.traits
        }
        for trait, fit, chosen, row, column in self._lookups(records):
            # Position -1, that of a new name, holds the average genotype or environment.
            values = Surface(fit["scores"], fit["loadings"]).at(row, column)
            simple = self._unsupported(fit, row, column)
            values[simple] = Effects(**fit["additive"]).at(row[simple], column[simple])
            if (new := row < 0).any():
                values[new] += self.untested(fit, records.iloc[chosen[new]], column[new])
            if (new := column < 0).any():
                values[new] += self.elsewhere(fit, records.iloc[chosen[new]], environments)
            predicted[trait][chosen] = values
        return pd.DataFrame(predicted)

    def fallbacks(self, records: pd.DataFrame) -> NDArray[np.bool_]:
        modelled = np.zeros(len(records), dtype=int)
        for _, fit, chosen, row, column in self._lookups(records):
            known = (row >= 0) | self.has_factors(fit, records)[chosen]
            modelled[chosen] += known & (column >= 0) & ~self._unsupported(fit, row, column)
        return modelled < len(self.traits)

    def _fit_type(self, trials: pd.DataFrame, trait: str, environments: Environments) -> State:
        cells, genotypes, names = trial_cells(trials, trait)
        additive = shrunken_effects(cells)
        surface, details = self.fit_any_table(cells, additive)
        scores, loadings = (np.vstack([side, side.mean(axis=0)]) for side in surface)
        levels = loadings @ scores[-1]
        places = environments.table.reindex(names)[PLACE_COLUMNS]
        return {
            "genotypes": pd.DataFrame(index=genotypes),
            "places": places,
            "scores": scores,
            "loadings": loadings,
            "details": details,
            "parts": dict(zip(("rows", "columns"), connected_parts(cells), strict=True)),
            "additive": vars(additive),
            "kriging": fit_kriging(places, levels[:-1] - levels[-1]),
            "parents": _fit_parents(trials, cells, additive),
        }

    def _lookups(
        self, records: pd.DataFrame
    ) -> Iterator[tuple[str, State, Positions, Positions, Positions]]:
        """Each trait and fitted table, the records that belong to it, and their cells."""
        for trait in self.traits:
            for fit in self.state[trait]["types"]:
                chosen = np.flatnonzero(records["type"] == fit["type"])
                row = positions_in(fit["genotypes"].index, records["genotype"])[chosen]
                column = positions_in(fit["places"].index, records["environment"])[chosen]
                yield trait, fit, chosen, row, column

    def _unsupported(self, fit: State, row: Positions, column: Positions) -> NDArray[np.bool_]:
        known: NDArray[np.bool_] = (row >= 0) & (column >= 0)
        row, column = row[known], column[known]
        apart = fit["parts"]["rows"][row] != fit["parts"]["columns"][column]
        known[known] = apart | self.unsupported(fit["details"], row, column)
        return known


class Additive(TableModel[ModelSettings]):
    """A genotype's effect plus an environment's, each shrunken by how little it was seen."""

    def fit_table(self, cells: Cells, additive: Effects) -> tuple[Surface, State]:
        return additive.surface(), {}


def _fit_parents(trials: pd.DataFrame, cells: Cells, additive: Effects) -> State:
    """Combining abilities, from the genotypes' means as a table of females by males."""
    genotypes = trials.drop_duplicates("genotype").sort_values("genotype")
    (female, females), (male, males) = map(pd.factorize, parent_lines(genotypes))
    if len(females) == len(males) == len(genotypes):  # no two genotypes share a parent
        return {}
    means = cells.holding(additive.residuals(cells)).row_means() + additive.rows
    effects = shrunken_effects(Cells(female, male, means, (len(females), len(males))))
    return {
        "female": pd.DataFrame({"effect": effects.rows}, index=females),
        "male": pd.DataFrame({"effect": effects.columns}, index=males),
    }
