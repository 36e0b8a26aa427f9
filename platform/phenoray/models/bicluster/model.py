"""Prediction by the mean of many biclusterings, since the single best one overfits.

Reference: Pham et al. (2022), Front. Plant Sci., doi:10.3389/fpls.2022.975976.
"""

from itertools import islice
from typing import Annotated

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from phenoray.models.bicluster.soft import draw_biclusterings
from phenoray.models.interface import ModelSettings, State
from phenoray.models.tables.cells import Cells, Positions
from phenoray.models.tables.effects import Effects, standardise
from phenoray.models.tables.model import TableModel
from phenoray.models.tables.surface import Surface, mean_surface, thinning

SWEEPS, KEPT_SWEEPS = 40, 24
CELL_VISITS, FEWEST_RESTARTS, MOST_RESTARTS = 3_000_000, 3, 16


class BiclusterSettings(ModelSettings):
    genotype_clusters: Annotated[int, Field(ge=1, le=100)] = 8
    environment_clusters: Annotated[int, Field(ge=1, le=100)] = 5
    restarts: Annotated[int, Field(ge=1, le=1000)] | None = None


class Bicluster(TableModel[BiclusterSettings]):
    """The counts of clusters are upper limits: a cluster that the table does not need dwindles."""

    settings_class = BiclusterSettings

    def fit_table(self, cells: Cells, additive: Effects) -> tuple[Surface, State]:
        settings, random = self.settings, np.random.default_rng(self.seed)
        scaled, spread, level = standardise(cells, additive)
        counts = (
            min(settings.genotype_clusters, cells.shape[0]),
            min(settings.environment_clusters, cells.shape[1]),
        )
        restarts = settings.restarts or int(
            np.clip(CELL_VISITS // (SWEEPS * len(cells)), FEWEST_RESTARTS, MOST_RESTARTS)
        )
        step = thinning(KEPT_SWEEPS, cells.shape[0] * sum(counts))
        surfaces, blocks = [], []
        for _ in range(restarts):
            chain = draw_biclusterings(scaled, counts, random)
            draws = list(islice(chain, SWEEPS - KEPT_SWEEPS, SWEEPS, step))
            surfaces.append(mean_surface([draw.expected for draw in draws]))
            blocks += [_evidence(cells, rows, columns, counts) for rows, columns, _ in draws[::4]]
        details = {name: np.stack([block[name] for block in blocks]) for name in blocks[0]}
        return mean_surface(surfaces).rescaled(spread, level), details

    def unsupported(self, details: State, row: Positions, column: Positions) -> NDArray[np.bool_]:
        """The cell's block never has data on both its genotype and its environment."""
        lacking = np.ones(len(row), dtype=bool)
        for draw in range(len(details.get("rows", ()))):
            i, j = row[lacking], column[lacking]
            lacking[lacking] = ~(
                details["row_seen"][draw, i, details["columns"][draw, j]]
                & details["column_seen"][draw, j, details["rows"][draw, i]]
            )
        return lacking


def _evidence(cells: Cells, rows: Positions, columns: Positions, counts: tuple[int, int]) -> State:
    """The clusters, and those across in which each row and each column has a cell."""
    row_seen = np.zeros((len(rows), counts[1]), dtype=bool)
    row_seen[cells.row, columns[cells.column]] = True
    column_seen = np.zeros((len(columns), counts[0]), dtype=bool)
    column_seen[cells.column, rows[cells.row]] = True
    return {
        "rows": rows.astype(np.uint8),
        "columns": columns.astype(np.uint8),
        "row_seen": row_seen,
        "column_seen": column_seen,
    }
