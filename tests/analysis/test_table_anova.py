import numpy as np
import pytest

from phenoray.analysis.biplots import principal_axes
from phenoray.analysis.table_anova import ClassicalFits
from phenoray.models.bicluster.search import Partition
from phenoray.models.tables.surface import Surface
from table_support import cells_of, indicators, least_squares, planted_table, real_cells, two_parts


def anova_of(cells, partitions=None):
    return ClassicalFits(cells).anova(partitions or {}).set_index(["model", "source"])


def test_maize_table_is_that_of_malosetti(shared_data):
    anova = anova_of(real_cells(shared_data, "maize-drought", "yield_mg_ha"))

    for source, (df, squares) in {
        ("additive", "environment"): (7, 5678.742),
        ("additive", "genotype"): (210, 614.267),
        ("additive", "residual"): (1470, 813.200),
        ("all-interaction", "interaction"): (1470, 813.200),
        ("all-interaction", "residual"): (0, 0.0),
        ("finlay-wilkinson", "slopes"): (210, 229.877),
        ("finlay-wilkinson", "residual"): (1260, 583.323),
        ("ammi", "axis 1"): (216, 242.302),
        ("ammi", "axis 2"): (214, 172.807),
        ("ammi", "residual"): (1040, 398.091),
    }.items():
        assert anova.loc[source, "df"] == df
        assert anova.loc[source, "sum_of_squares"] == pytest.approx(squares, abs=1e-3)


def test_sorghum_and_incomplete_rice_have_their_known_sums(shared_data):
    sorghum, rice = (
        anova_of(real_cells(shared_data, *table))["sum_of_squares"]
        for table in [
            ("sorghum-flowering", "flowering_gdd_f"),
            ("rice-flowering", "flowering_days"),
        ]
    )

    np.testing.assert_allclose(sorghum["additive"], [203_562_758, 49_270_381, 63_423_816], atol=1)
    assert sorghum["finlay-wilkinson", "residual"] == pytest.approx(14_487_300, abs=1)
    assert sorghum["ammi", "residual"] == pytest.approx(5_825_388, abs=1)
    np.testing.assert_allclose(rice["additive"], [478_023.21, 134_847.50, 58_086.15], atol=0.01)


@pytest.mark.parametrize("table", [planted_table(rows=40, missing=0.65, seed=4), two_parts()])
def test_degrees_of_freedom_are_ranks(table):
    cells = cells_of(table[~np.isnan(table).all(axis=1)])
    fits, random = ClassicalFits(cells), np.random.default_rng(0)
    partition = Partition(*(random.integers(3, size=n, dtype="u2") for n in cells.shape), (3, 3))
    rows, columns = indicators(cells.row), indicators(cells.column)
    blocks = indicators(partition.block_numbers(cells)).T[:, :, None]
    designs = {
        "additive": [rows, columns],
        "finlay-wilkinson": [rows, columns, rows * fits.environment_levels[cells.column, None]],
        "blocks": [*(blocks * rows), *(blocks * columns)],
    }

    anova = anova_of(cells, {"blocks": partition})

    for model, design in designs.items():
        rank, squares = least_squares(cells.value, *design)
        assert anova.loc[(model, "residual"), "df"] == len(cells) - rank
        assert anova.loc[(model, "residual"), "sum_of_squares"] == pytest.approx(squares)
    assert (anova.groupby("model")["df"].sum() == len(cells) - 1).all()


def test_ammi_fits_an_incomplete_table_of_rank_two():
    random = np.random.default_rng(0)
    table = random.normal(size=(40, 2)) @ random.normal(size=(2, 12)) + np.arange(12)
    cells = cells_of(np.where(random.random(table.shape) < 0.2, np.nan, table))

    ammi = anova_of(cells).loc["ammi"]

    assert ammi.loc["residual", "sum_of_squares"] == pytest.approx(0, abs=1e-6)
    assert ammi.loc[["axis 1", "axis 2"], "df"].tolist() == [49, 47]


def test_slopes_are_regressions_on_the_environment_means():
    table = planted_table(missing=0.0)

    genotypes = ClassicalFits(cells_of(table)).genotypes()

    (slopes, _), squares, *_ = np.polyfit(table.mean(axis=0), table.T, 1, full=True)
    np.testing.assert_allclose(genotypes["slope"], slopes)
    np.testing.assert_allclose(genotypes["deviation_variance"], squares / 10)
    np.testing.assert_allclose(genotypes["adjusted_mean"], table.mean(axis=1))


@pytest.mark.parametrize("ammi", [True, False])
def test_biplot_axes_are_the_singular_vectors_of_the_filled_table(ammi):
    table, random = planted_table(), np.random.default_rng(0)
    filling = Surface(random.normal(size=(60, 3)), random.normal(size=(12, 3))).rescaled(1.0, 20.0)
    filled = np.where(np.isnan(table), filling.scores @ filling.loadings.T, table)
    filled -= filled.mean(axis=0)
    left, sizes, right = np.linalg.svd(filled - ammi * filled.mean(axis=1, keepdims=True))

    axes = principal_axes(cells_of(table), filling, centre_genotypes=ammi)

    expected = left[:, :2] * sizes[:2] @ right[:2]
    np.testing.assert_allclose(axes.genotypes @ axes.environments.T, expected, atol=1e-9)
    np.testing.assert_allclose(axes.shares, sizes[:2] ** 2 / np.sum(sizes**2))
