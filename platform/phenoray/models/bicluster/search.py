"""The best biclusterings of a table, on the paper's four responses or on SSE_ni directly.

Reference: Pham et al. (2022), Front. Plant Sci., doi:10.3389/fpls.2022.975976, section 2.2.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from phenoray.models.bicluster.moves import Labels, descend_block_means, descend_directly
from phenoray.models.tables.cells import Cells, Values
from phenoray.models.tables.effects import fit_effects, shrunken_effects

Counts = tuple[int, int]  # of genotype clusters, and of environment clusters

SHAKES_PER_ROUND = 4
DIRECT = "direct"
RESPONSES = {
    "1": "the difference from the overall mean",
    "2": "the difference from the genotype's and the environment's means",
    "3": "the difference from the genotype's mean",
    "4": "the difference from the environment's mean",
    DIRECT: "what the additive model leaves",
}


@dataclass(frozen=True)
class Partition:
    rows: Labels
    columns: Labels
    counts: Counts

    def blocks(self, cells: Cells) -> Cells:
        """The blocks as parts of one table that share no row or column.

        An additive fit of that table is a no-interaction model in every block.
        """
        row_clusters, column_clusters = self.counts
        return Cells(
            cells.row * column_clusters + self.columns[cells.column],
            cells.column * row_clusters + self.rows[cells.row],
            cells.value,
            (cells.shape[0] * column_clusters, cells.shape[1] * row_clusters),
        )

    def block_numbers(self, cells: Cells) -> np.ndarray:
        return self.rows[cells.row].astype(np.intp) * self.counts[1] + self.columns[cells.column]

    def sse_bc(self, response: Cells) -> float:
        """The sum of squares about the block means."""
        block = self.block_numbers(response)
        means = np.bincount(block, response.value) / np.bincount(block).clip(1)
        return float(np.sum((response.value - means[block]) ** 2))

    def sse_ni(self, cells: Cells) -> float:
        """The sum of squares left by a no-interaction model in each block."""
        blocks = self.blocks(cells)
        return float(np.sum(fit_effects(blocks).residuals(blocks) ** 2))

    def predict(self, known: Cells, wanted: Cells) -> Values:
        """From shrunken effects in each block, for values that are free of main effects."""
        blocks = self.blocks(wanted)
        return shrunken_effects(self.blocks(known)).at(blocks.row, blocks.column)


@dataclass(frozen=True)
class Restarts:
    rows: Labels  # (restarts, genotypes)
    columns: Labels  # (restarts, environments)
    errors: Values  # what each was minimising
    counts: Counts

    @classmethod
    def joined(cls, parts: Sequence["Restarts"]) -> "Restarts":
        return cls(
            np.vstack([part.rows for part in parts]),
            np.vstack([part.columns for part in parts]),
            np.concatenate([part.errors for part in parts]),
            parts[0].counts,
        )

    def partition(self, restart: int) -> Partition:
        return Partition(self.rows[restart], self.columns[restart], self.counts)

    def best(self) -> Partition:
        return self.partition(int(self.errors.argmin()))


def response_of(cells: Cells, response: str) -> Cells:
    """The paper's means are those of the observed cells."""
    if response == DIRECT:
        return cells.holding(fit_effects(cells).residuals(cells))
    centred = cells.holding(cells.value - cells.value.mean())
    rows = centred.row_means()[cells.row] if response in ("2", "3") else 0.0
    columns = centred.column_means()[cells.column] if response in ("2", "4") else 0.0
    return cells.holding(centred.value - rows - columns)


def search(
    table: Cells, response: str, counts: Counts, restarts: int, random: np.random.Generator
) -> Restarts:
    """Descend from random clusters. `table` comes from `response_of`."""
    rows = _deal(table.shape[0], np.full((restarts, counts[0]), 1 / counts[0]), random)
    # One odd trial is often best left alone, and a descent seldom gets there from equal sizes.
    columns = _deal(table.shape[1], random.dirichlet(np.ones(counts[1]), restarts), random)
    return _descend(table, response, rows, columns, counts)


def _deal(lines: int, shares: Values, random: np.random.Generator) -> Labels:
    """(restarts, lines): one line to each cluster, and the rest by `shares`."""
    restarts, clusters = shares.shape
    sizes = 1 + random.multinomial(lines - clusters, shares)
    labels = np.tile(np.arange(clusters, dtype=np.uint16), restarts).repeat(sizes.ravel())
    return random.permuted(labels.reshape(restarts, lines), axis=1)


def refine(table: Cells, response: str, found: Restarts, random: np.random.Generator) -> None:
    """Improve the best restart in place, by shaking it and descending again.

    A good grouping of the environments seldom comes with a good one of the genotypes at once,
    so this finds lower sums than as many more restarts would.
    """
    best = int(found.errors.argmin())
    tries = -(-len(found.errors) // SHAKES_PER_ROUND)
    for _ in range(tries):
        shaken = [_shake(found.partition(best), kind, random) for kind in range(SHAKES_PER_ROUND)]
        rows, columns = map(np.stack, zip(*shaken, strict=True))
        again = _descend(table, response, rows, columns, found.counts)
        if again.errors.min() < found.errors[best]:
            better = again.best()
            found.rows[best], found.columns[best] = better.rows, better.columns
            found.errors[best] = again.errors.min()


def _shake(partition: Partition, kind: int, random: np.random.Generator) -> tuple[Labels, Labels]:
    rows, columns = partition.rows.copy(), partition.columns.copy()
    if kind % 2:  # a few environments change their cluster
        moved = random.integers(len(columns), size=1 + len(columns) // 20)
        columns[moved] = random.integers(partition.counts[1], size=len(moved))
    if kind < 2:  # a share of all genotypes are dealt out anew
        dealt = random.random(len(rows)) < random.random()
    else:  # or those of two clusters
        dealt = np.isin(rows, random.integers(partition.counts[0], size=2))
    rows[dealt] = random.permutation(rows[dealt])
    return rows, columns


def _descend(
    table: Cells, response: str, rows: Labels, columns: Labels, counts: Counts
) -> Restarts:
    descend = descend_directly if response == DIRECT else descend_block_means
    errors = descend(table.by_row, table.by_column, rows, columns, counts)
    return Restarts(rows, columns, errors, counts)


def stability(best: Labels, restarts: Labels) -> Values:
    """How far each line keeps its company: 1 if always, near 0 if never.

    It is the mean over restarts of the Jaccard index between the line's companions in that
    restart and in the best one.
    """
    total = np.zeros(len(best))
    in_best = np.bincount(best)[best] - 1
    for labels in restarts:
        pairs = best.astype(np.intp) * (int(labels.max()) + 1) + labels
        both = np.bincount(pairs)[pairs] - 1
        either = in_best + np.bincount(labels)[labels] - 1 - both
        total += np.where(either > 0, both / either.clip(1), 1.0)
    return total / len(restarts)
