"""All that `phenoray bicluster` tells about one table of genotypes by environments."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from phenoray.analysis.biplots import Axes, principal_axes
from phenoray.analysis.table_anova import ClassicalFits
from phenoray.analysis.table_rank import additive_rank
from phenoray.data.dataset import NO_NAME
from phenoray.errors import InputError
from phenoray.models.bicluster.moves import Labels
from phenoray.models.bicluster.search import Counts, Partition, stability
from phenoray.models.bicluster.sweep import Sweep, cell_folds, held_out_scores, sums_of_squares
from phenoray.models.executor import ThreadExecutor
from phenoray.models.registry import model_class
from phenoray.models.tables.cells import Cells, Values, trial_cells
from phenoray.models.tables.effects import shrunken_effects
from phenoray.models.tables.model import TableModel
from phenoray.models.tables.surface import Surface

MOST_ENVIRONMENTS = 2000  # counting ranks takes their number cubed
BENCHMARKS = ["additive", "finlay-wilkinson", "ammi", "factor-analytic", "bicluster"]
LEADERS = 10


@dataclass(frozen=True)
class TrialTable:
    trait: str
    type: str
    cells: Cells
    genotypes: pd.DataFrame  # a row per row of the table: `genotype`, and parents if it has any
    environments: pd.Index

    @classmethod
    def of(cls, trials: pd.DataFrame, trait: str, type_name: str) -> "TrialTable":
        trials = trials[trials["type"] == type_name]
        cells, genotypes, environments = trial_cells(trials, trait)
        parents = ["female", "male"] if (trials["female"] != NO_NAME).any() else []
        known = trials.drop_duplicates("genotype").set_index("genotype")[parents]
        names = known.reindex(genotypes).reset_index(names="genotype")
        return cls(trait, type_name, cells, names, environments)

    @property
    def name(self) -> str:
        return f"'{self.trait}'" + (f" of the type '{self.type}'" if self.type else "")

    def check(self, wanted: list[Counts]) -> None:
        """Refuses a table that has nothing to cluster, or too few lines for `wanted`."""
        cells, (rows, columns) = self.cells, self.cells.shape
        size = f"{self.name} has {rows:,} genotypes in {columns:,} environments"
        if min(rows, columns) < 2:
            raise InputError(f"{size}, and an interaction needs at least two of each.")
        if columns > MOST_ENVIRONMENTS:
            raise InputError(f"{size}, but the limit is {MOST_ENVIRONMENTS:,} environments.")
        if np.ptp(cells.value) == 0:
            raise InputError(
                f"{self.name} is constant: {cells.value[0]:g} in every cell, so there is nothing "
                "to cluster by."
            )
        if additive_rank(cells) == len(cells):
            raise InputError(
                f"{size}, but they overlap too little to show an interaction: main effects alone "
                "fit every cell. Check that a genotype has the same name in every environment."
            )
        for counts in wanted:
            for count, lines, side in zip(
                counts, cells.shape, ("genotypes", "environments"), strict=True
            ):
                if count > lines:
                    raise InputError(
                        f"--clusters {counts[0]}x{counts[1]} asks for more clusters of {side} "
                        f"than there are {side}: {size}."
                    )


class TableStudy:
    """Clusters are numbered from 1, from the lowest mean to the highest."""

    def __init__(self, table: TrialTable, sweep: Sweep, seed: int) -> None:
        self.table, self.sweep, self._seed = table, sweep, seed
        self.classical = ClassicalFits(table.cells)
        self.partitions = {
            response: self._in_order(found.best()) for response, found in sweep.restarts.items()
        }
        self.partition = self.partitions[sweep.response]

    @cached_property
    def genotypes(self) -> pd.DataFrame:
        names, labels = self.table.genotypes, self.partition.rows
        restarts = self.sweep.restarts[self.sweep.response].rows
        clusters = _clusters("genotype", names["genotype"], labels, restarts)
        return pd.concat([clusters, names.iloc[:, 1:], self.classical.genotypes()], axis="columns")

    @cached_property
    def environments(self) -> pd.DataFrame:
        restarts = self.sweep.restarts[self.sweep.response].columns
        clusters = _clusters(
            "environment", self.table.environments, self.partition.columns, restarts
        )
        return clusters.assign(
            genotypes=self.table.cells.column_counts,
            adjusted_mean=self.classical.environment_levels,
            part=self.classical.parts + 1,
        )

    @cached_property
    def anova(self) -> pd.DataFrame:
        named = {f"bicluster {response}": found for response, found in self.partitions.items()}
        return self.classical.anova(named)

    @cached_property
    def responses(self) -> pd.DataFrame:
        rows = [
            {
                "response": response,
                "genotype_clusters": partition.counts[0],
                "environment_clusters": partition.counts[1],
                **sums_of_squares(self.table.cells, response, partition),
                "restarts": len(self.sweep.restarts[response].errors),
                "chosen": response == self.sweep.response,
            }
            for response, partition in self.partitions.items()
        ]
        return pd.DataFrame(rows)

    @cached_property
    def benchmarks(self) -> pd.DataFrame:
        """How well each model predicts a fifth of the cells from the others."""
        cells = self.table.cells
        held_out = cell_folds(cells, self._seed) == 0
        known, wanted = cells.subset(~held_out), cells.subset(held_out)

        def scores(known: Cells, name: str) -> dict[str, object]:
            predicted = self._fit(name, known).at(wanted.row, wanted.column)
            return {"model": name, **held_out_scores(wanted, predicted)}

        return pd.DataFrame(ThreadExecutor().map(scores, known, BENCHMARKS, name="benchmarks"))

    def leaders(self, end: str) -> pd.DataFrame:
        """The genotypes with the `highest` or `lowest` mean in each cluster of environments.

        The means are the factor-analytic model's, so one lucky plot does not make a leader.
        """
        cells, (scores, loadings) = self.table.cells, self._expected
        tables = []
        for cluster in range(self.partition.counts[1]):
            members = self.partition.columns == cluster
            predicted = scores @ loadings[members].mean(axis=0)
            # Nothing compares a genotype with environments in another part of the table.
            reached = np.isin(self.classical.parts, self.classical.parts[members])
            comparable = cells.row_sums(reached[cells.column]) > 0
            own = self.table.genotypes.assign(
                predicted_mean=predicted,
                environments_tested=cells.row_sums(members[cells.column]).astype(int),
            )[comparable]
            best = own.sort_values("predicted_mean", ascending=end == "lowest", kind="stable")
            best = best.head(LEADERS).reset_index(drop=True)
            place = {"environment_cluster": cluster + 1, "end": end, "rank": best.index + 1}
            tables.append(pd.DataFrame(place).join(best))
        return pd.concat(tables, ignore_index=True)

    @cached_property
    def ammi_axes(self) -> Axes:
        return principal_axes(self.table.cells, self._expected, centre_genotypes=True)

    @cached_property
    def gge_axes(self) -> Axes:
        return principal_axes(self.table.cells, self._expected, centre_genotypes=False)

    @cached_property
    def _expected(self) -> Surface:
        return self._fit("factor-analytic", self.table.cells)

    def _fit(self, name: str, cells: Cells) -> Surface:
        kind = model_class(name)
        model = kind(kind.settings_class(), [self.table.trait], self._seed)
        assert isinstance(model, TableModel)
        return model.fit_any_table(cells, shrunken_effects(cells))[0]

    def _in_order(self, partition: Partition) -> Partition:
        def renumbered(labels: Labels, means: Values) -> Labels:
            order = np.argsort(np.bincount(labels, means) / np.bincount(labels), kind="stable")
            renumbered: Labels = order.argsort().astype(labels.dtype)[labels]
            return renumbered

        return Partition(
            renumbered(partition.rows, self.classical.genotype_effects),
            renumbered(partition.columns, self.classical.environment_levels),
            partition.counts,
        )


def _clusters(side: str, names: pd.Series, labels: Labels, restarts: Labels) -> pd.DataFrame:
    cluster, keeps_company = labels.astype(int) + 1, stability(labels, restarts)
    return pd.DataFrame({side: names, "cluster": cluster, "cluster_stability": keeps_company})
