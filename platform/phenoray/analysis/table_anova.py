"""The classical models of a table by least squares: sums of squares, slopes and stability.

Reference: Malosetti, Ribaut and van Eeuwijk (2013), Front. Physiol. 4, 44.
"""

from collections.abc import Mapping
from functools import cached_property

import numpy as np
import pandas as pd

from phenoray.analysis.biplots import principal_axes
from phenoray.analysis.table_rank import NEGLIGIBLE, Regressions, additive_rank, multiplicative_rank
from phenoray.models.bicluster.search import Partition
from phenoray.models.tables.cells import Cells, Lines, Values, connected_parts
from phenoray.models.tables.effects import fit_effects
from phenoray.models.tables.regression import regress
from phenoray.models.tables.surface import Surface

AMMI_TERMS = 2
MOST_ROUNDS, LEAST_GAIN = 200, 1e-5
SLIGHT_RIDGE = 1e-9  # settles the scores of a line with fewer cells than terms
FEWEST_FOR_SLOPE = 3

Step = tuple[str, int, float]  # a source, and the rank and the squares left once it is fitted


class ClassicalFits:
    def __init__(self, cells: Cells) -> None:
        self.cells = cells
        effects = fit_effects(cells)
        self.interaction = cells.holding(effects.residuals(cells))
        # Parts cannot be compared, so each is taken to hold genotypes that are as good on average.
        row_part, column_part = connected_parts(cells)
        shift = np.bincount(row_part, effects.rows) / np.bincount(row_part)
        self.genotype_effects: Values = effects.rows - shift[row_part]
        self.environment_levels: Values = effects.mean + effects.columns + shift[column_part]
        self.parts = column_part

    def anova(self, partitions: Mapping[str, Partition]) -> pd.DataFrame:
        """Each model's sources in the order of fitting, then its residual."""
        cells = self.cells
        main: list[Step] = [
            ("mean", 1, _squares(cells.value - cells.value.mean())),
            (
                "environment",
                cells.shape[1],
                _squares(cells.value - cells.column_means()[cells.column]),
            ),
            ("genotype", additive_rank(cells), _squares(self.interaction.value)),
        ]
        further: dict[str, list[Step]] = {
            "additive": [],
            "all-interaction": [("interaction", len(cells), 0.0)],
            "finlay-wilkinson": [("slopes", self._lines[0], _squares(self._lines[2]))],
            "ammi": [
                (f"axis {terms}", multiplicative_rank(cells, terms), self._ammi_residual(terms))
                for terms in range(1, AMMI_TERMS + 1)
            ],
        }
        for name, partition in partitions.items():
            rank = additive_rank(partition.blocks(cells))
            further[name] = [("between blocks", rank, partition.sse_ni(cells))]
        rows = []
        for model, steps in further.items():
            last_rank, last_left = main[0][1:]
            for source, rank, left in [*main[1:], *steps, ("residual", len(cells), 0.0)]:
                # With no degrees of freedom to spare the fit is exact, whatever rounding left.
                left = min(left, last_left) if rank < len(cells) else 0.0
                rows.append((model, source, rank - last_rank, last_left - left))
                last_rank, last_left = rank, left
        table = pd.DataFrame(rows, columns=["model", "source", "df", "sum_of_squares"])
        return table.assign(mean_square=table["sum_of_squares"] / table["df"].replace(0, np.nan))

    def genotypes(self) -> pd.DataFrame:
        """Slopes and stability; blank where a genotype's cells are too few to tell.

        `deviation_variance` is that about its line (Eberhart and Russell 1966), and
        `interaction_variance` is Wricke's ecovalence per degree of freedom.
        """
        cells, counts = self.cells, self.cells.row_counts
        _, column_terms, deviations = self._lines
        index = cells.holding(self._index[cells.column])
        centred = index.value - index.row_means()[cells.row]
        spread = cells.row_sums(centred**2)
        usable = (counts >= FEWEST_FOR_SLOPE) & (spread > NEGLIGIBLE * counts)
        spread = np.where(usable, spread * self.environment_levels.var(), np.nan)
        leaning = cells.row_sums(centred * (self.interaction.value - column_terms))
        deviation = cells.row_sums(deviations**2) / np.where(usable, counts - 2, np.nan)
        ecovalence = cells.row_sums(self.interaction.value**2)
        return pd.DataFrame(
            {
                "environments": counts,
                "adjusted_mean": self.genotype_effects + self.environment_levels.mean(),
                "slope": 1 + leaning * self.environment_levels.std() / spread,
                "slope_se": np.sqrt(deviation / spread),
                "deviation_variance": deviation,
                "interaction_variance": ecovalence / np.where(counts > 1, counts - 1, np.nan),
            }
        )

    @cached_property
    def _index(self) -> Values:
        """How good each environment is, in standard deviations; 0 if all are alike."""
        centred = self.environment_levels - self.environment_levels.mean()
        alike = centred.var() <= NEGLIGIBLE * self.cells.value.var()
        index: Values = np.zeros_like(centred) if alike else centred / centred.std()
        return index

    @cached_property
    def _lines(self) -> tuple[int, Values, Values]:
        """Finlay-Wilkinson: its rank, its change to the environments' effects, its residuals."""
        design = np.column_stack([np.ones_like(self._index), self._index])
        model = Regressions(self.cells, design, np.ones((self.cells.shape[0], 1)))
        column_terms = model.column_terms(self.interaction.value)
        return model.rank(), column_terms, model.beyond_rows(self.interaction.value - column_terms)

    def _ammi_residual(self, terms: int) -> float:
        """Alternating least squares, which a complete table's singular vectors end at once."""
        if not (unit := float(self.interaction.value.std())):
            return 0.0
        cells = self.cells.holding(self.interaction.value / unit)
        nothing = Surface(np.zeros((cells.shape[0], 1)), np.zeros((cells.shape[1], 1)))
        loadings = principal_axes(cells, nothing, centre_genotypes=True).environments[:, :terms]
        column_effects, left = np.zeros(cells.shape[1]), np.inf
        for _ in range(MOST_ROUNDS):
            scores, row_effects = _fit_lines(cells.by_row, loadings, column_effects)
            loadings, column_effects = _fit_lines(cells.by_column, scores, row_effects)
            fitted = Surface(scores, loadings).at(cells.row, cells.column)
            fitted += row_effects[cells.row] + column_effects[cells.column]
            last, left = left, _squares(cells.value - fitted)
            if last - left <= LEAST_GAIN * left:
                break
        return left * unit**2


def _fit_lines(lines: Lines, factors: Values, offsets: Values) -> tuple[Values, Values]:
    """Each line's coefficients on the factors across, and its main effect."""
    design = np.column_stack([factors, np.ones(len(factors))])
    zeros = np.zeros((len(lines.start) - 1, design.shape[1]))
    ridge = np.full(design.shape[1], SLIGHT_RIDGE)
    fitted, _ = regress(lines, design, offsets, np.ones(len(lines.value)), zeros, ridge, zeros)
    return fitted[:, :-1], fitted[:, -1].copy()


def _squares(values: Values) -> float:
    return float(values @ values)
