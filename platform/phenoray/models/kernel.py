"""`kernel`: the factor-analytic table, carried beyond its edges.

Markers tell an untested genotype's scores, and weather a new environment's loadings.
"""

from typing import ClassVar

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from pydantic import Field

from phenoray.data.dataset import Dataset, Environments, distinct_genotypes, positions_in
from phenoray.genetics.calls import Dosages, evenly_spaced, filled_dosages, parent_rows
from phenoray.genetics.similarity import coefficients, learn_weights, similarity
from phenoray.models.executor import Executor, Range, Space
from phenoray.models.features.periods import period_means, period_scaling, ridge, scaled_periods
from phenoray.models.interface import State
from phenoray.models.tables.cells import Positions, Values
from phenoray.models.tables.factors import FactorAnalytic, FactorSettings
from phenoray.models.tables.surface import Surface

LEAST_GENOTYPES = 20
# The work grows with the cube of these, so beyond them the best-tested genotypes stand for all.
MOST_WEIGHING_GENOTYPES, MOST_GENOTYPES = 400, 2000
MOST_DIMENSIONS = 128  # of the weighted markers
LEAST_AXIS_SHARE = 1e-3  # of the first axis's spread
GENOTYPES_AT_ONCE = 4096


class KernelSettings(FactorSettings):
    axes: int = Field(default=3, ge=1, le=30, description="Of the table, that markers predict.")
    markers: int = Field(default=2000, ge=1, le=100_000, description="At most, evenly spaced.")
    periods: int = Field(default=4, ge=1, le=36, description="Of 20 days each, from planting.")


class Kernel(FactorAnalytic):
    """In a fit's `scores` and `loadings`, the last row is the average genotype or environment."""

    settings: KernelSettings
    settings_class = KernelSettings
    slow = forecasts = True
    space: ClassVar[Space] = {"axes": Range(1, 6), "periods": Range(2, 8)}

    def fit(self, data: Dataset, executor: Executor) -> None:
        super().fit(data, executor)
        markers = data.markers
        assert markers is not None
        dosages = filled_dosages(markers.dosage[:, evenly_spaced(markers, self.settings.markers)])
        names = pd.Index(data.trials["environment"].unique())
        means = period_means(data.environments, list(names), self.settings.periods)
        for trait in self.traits:
            measured = data.trials[data.trials[trait].notna()]
            for fit in self.state[trait]["types"]:
                genotypes = self._best_tested(measured[measured["type"] == fit["type"]])
                fit["process"] = self._fit_process(fit, genotypes, markers.lines, dosages)
                fit["weather"] = _fit_weather(fit, means[names.get_indexer(fit["places"].index)])

    def has_factors(self, fit: State, records: pd.DataFrame) -> NDArray[np.bool_]:
        if not fit["process"]:
            return super().has_factors(fit, records)
        return np.asarray((parent_rows(fit["process"]["lines"].index, records) >= 0).all(axis=0))

    def untested(self, fit: State, records: pd.DataFrame, column: Positions) -> Values:
        genotypes, rows = distinct_genotypes(records)
        departures = self._scores(fit, genotypes) - fit["scores"][-1]
        return np.where(
            self.has_factors(fit, genotypes)[rows],
            Surface(departures, fit["loadings"]).at(rows, column),
            super().untested(fit, records, column),
        )

    def elsewhere(self, fit: State, records: pd.DataFrame, environments: Environments) -> Values:
        by_place = super().elsewhere(fit, records, environments)
        if not (learnt := fit["weather"]):
            return by_place
        genotypes, rows = distinct_genotypes(records)
        column, names = pd.factorize(records["environment"])
        means = period_means(environments, list(names), self.settings.periods)
        shifts = scaled_periods(means, learnt["scaling"]) @ learnt["slopes"]
        by_weather = Surface(self._scores(fit, genotypes), shifts).at(rows, column)
        return np.where(_has_temperatures(means)[column], by_weather, by_place)

    def _scores(self, fit: State, genotypes: pd.DataFrame) -> Values:
        row = positions_in(fit["genotypes"].index, genotypes["genotype"])
        scores: Values = fit["scores"][row]
        new = np.flatnonzero((row < 0) & self.has_factors(fit, genotypes))
        for start in range(0, len(new), GENOTYPES_AT_ONCE):
            part, process = new[start : start + GENOTYPES_AT_ONCE], fit["process"]
            parents = parent_rows(process["lines"].index, genotypes.iloc[part])
            alike = similarity(process["lines"].to_numpy()[parents].mean(axis=0), process["tested"])
            scores[part] += alike @ process["coefficients"] @ process["axes_to_scores"]
        return scores

    def _best_tested(self, trials: pd.DataFrame) -> pd.DataFrame:
        """A row per genotype: those with the most records first, and equals in random order."""
        genotypes = trials.drop_duplicates("genotype").sort_values("genotype")
        genotypes = genotypes.sample(frac=1, random_state=self.seed)
        records = genotypes["genotype"].map(trials["genotype"].value_counts())
        return genotypes.iloc[np.argsort(-records.to_numpy(), kind="stable")]

    def _fit_process(
        self, fit: State, genotypes: pd.DataFrame, lines: pd.Index, dosages: Dosages
    ) -> State:
        """Nothing, if too few genotypes have markers or none differ."""
        parents = parent_rows(lines, genotypes)
        used = np.flatnonzero((parents >= 0).all(axis=0))[:MOST_GENOTYPES]
        parents, rows = parents[:, used], fit["genotypes"].index.get_indexer(genotypes["genotype"])
        departures = fit["scores"][rows[used]] - fit["scores"][-1]
        table = departures @ fit["loadings"].T
        if len(used) < LEAST_GENOTYPES or not np.ptp(table, axis=0).any():
            return {}
        _, sizes, axes = np.linalg.svd(table - table.mean(axis=0), full_matrices=False)
        targets = table @ axes[sizes > LEAST_AXIS_SHARE * sizes[0]][: self.settings.axes].T

        sample = dosages[parents[:, :MOST_WEIGHING_GENOTYPES]].mean(axis=0, dtype=np.float64)
        centre = sample.mean(axis=0)
        weights, noise_ratios = learn_weights(sample - centre, targets[: len(sample)])
        directions = np.linalg.svd((sample - centre) * np.sqrt(weights), full_matrices=False)[2]
        positions = (dosages - centre) @ (directions[:MOST_DIMENSIONS] * np.sqrt(weights)).T
        tested = positions[parents].mean(axis=0)
        return {
            "lines": pd.DataFrame(positions, lines).rename(columns=str),
            "tested": tested,
            "coefficients": coefficients(tested, targets, noise_ratios),
            "axes_to_scores": np.linalg.lstsq(targets, departures)[0],
        }


def _fit_weather(fit: State, means: Values) -> State:
    measured = _has_temperatures(means)
    if not measured.any():
        return {}
    scaling = period_scaling(means)
    # On orthonormal scores, an error in the loadings is the error in the table.
    mixing = np.linalg.qr(fit["scores"][:-1]).R
    targets = fit["loadings"][:-1][measured] @ mixing.T
    slopes = ridge(scaled_periods(means[measured], scaling), targets, one_penalty=True)[1:]
    return {"scaling": scaling, "slopes": slopes @ np.linalg.pinv(mixing.T, 1e-8)}


def _has_temperatures(means: Values) -> NDArray[np.bool_]:
    return np.asarray(~np.isnan(means[:, 1]).all(axis=1))
