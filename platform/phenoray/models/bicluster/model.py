"""Prediction by the mean of many biclusterings, since the single best one overfits.

Reference: Pham et al. (2022), Front. Plant Sci., doi:10.3389/fpls.2022.975976.
"""

from typing import Annotated

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from phenoray.models.bicluster.soft import draw_biclusterings
from phenoray.models.interface import ModelSettings, State
from phenoray.models.tables.cells import Cells, Positions
from phenoray.models.tables.effects import Effects
from phenoray.models.tables.model import TableModel
from phenoray.models.tables.surface import Surface, mean_surface

SWEEPS, KEPT_SWEEPS = 20, 6
CELL_VISITS, FEWEST_RESTARTS, MOST_RESTARTS = 1_500_000, 4, 24


class BiclusterSettings(ModelSettings):
    genotype_clusters: Annotated[int, Field(ge=1, le=100)] = 12
    environment_clusters: Annotated[int, Field(ge=1, le=100)] = 4
    restarts: Annotated[int, Field(ge=1, le=1000)] | None = None


class Bicluster(TableModel[BiclusterSettings]):
    """The counts of clusters are upper limits: a cluster that the table does not need dwindles."""

    settings_class = BiclusterSettings

    def fit_table(self, cells: Cells, additive: Effects) -> tuple[Surface, State]:
        settings, random = self.settings, np.random.default_rng(self.seed)
        unit = float(additive.residuals(cells).std())
        level = additive.mean + additive.columns
        scaled = cells.holding((cells.value - level[cells.column]) / unit)
        counts = (
            min(settings.genotype_clusters, cells.shape[0]),
            min(settings.environment_clusters, cells.shape[1]),
        )
        restarts = settings.restarts or int(
            np.clip(CELL_VISITS // (SWEEPS * len(cells)), FEWEST_RESTARTS, MOST_RESTARTS)
        )
        surfaces, blocks = [], []
        for _ in range(restarts):
            draws = draw_biclusterings(scaled, counts, SWEEPS, KEPT_SWEEPS, random)
            surfaces.append(mean_surface([draw.expected for draw in draws]))
            blocks.append(_evidence(cells, draws[-1].rows, draws[-1].columns, counts))
        details = {name: np.stack([block[name] for block in blocks]) for name in blocks[0]}
        return mean_surface(surfaces).rescaled(unit, level), details

    def unsupported(self, details: State, row: Positions, column: Positions) -> NDArray[np.bool_]:
        """No restart has the cell in a block with data on its genotype and on its environment."""
        lacking = np.ones(len(row), dtype=bool)
        for restart in range(len(details.get("rows", ()))):
            i, j = row[lacking], column[lacking]
            lacking[lacking] = ~(
                details["row_seen"][restart, i, details["columns"][restart, j]]
                & details["column_seen"][restart, j, details["rows"][restart, i]]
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
