import numpy as np
import pytest

from phenoray.models.tables.effects import fit_effects
from phenoray.models.tables.regression import regress
from phenoray.models.tables.surface import Surface, mean_surface
from table_support import cells_of, indicators, least_squares, planted_table, two_parts


def chain_of_trials():
    """Each trial shares genotypes with the next alone, which is the slowest case to converge."""
    row, column = np.indices((160, 40))
    values = np.random.default_rng(0).normal(column, 1.0)
    return np.where(np.abs(row // 4 - column) <= 1, values, np.nan)


@pytest.mark.parametrize("table", [planted_table(), two_parts(), chain_of_trials()])
def test_additive_fit_is_least_squares(table):
    cells = cells_of(table)
    _, expected = least_squares(cells.value, indicators(cells.row), indicators(cells.column))

    assert np.sum(fit_effects(cells).residuals(cells) ** 2) == pytest.approx(expected, rel=1e-10)


def test_ridges_give_the_mixed_model_equations():
    cells = cells_of(planted_table())
    design = np.hstack([indicators(cells.row), indicators(cells.column)])
    ridges = np.diag(np.repeat([2.0, 0.5], cells.shape))
    expected = np.linalg.solve(
        design.T @ design + ridges, design.T @ (cells.value - cells.value.mean())
    )

    effects = fit_effects(cells, 2.0, 0.5)

    np.testing.assert_allclose(np.append(effects.rows, effects.columns), expected, atol=1e-7)


def test_each_row_gets_its_posterior_mean_and_a_draw():
    cells, random = cells_of(planted_table(rows=5, missing=0.6)), np.random.default_rng(1)
    design, offset = random.normal(size=(12, 3)), random.normal(size=12)
    weight, precision = random.uniform(0.5, 2, len(cells)), np.array([0.5, 1.0, 2.0])
    prior, noise = random.normal(size=(2, 5, 3))

    means, draws = regress(cells.by_row, design, offset, weight, prior, precision, noise)

    for row in range(5):
        own = cells.row == row
        x, y = design[cells.column[own]], (cells.value - offset[cells.column])[own]
        information = x.T * weight[own] @ x + np.diag(precision)
        mean = np.linalg.solve(information, x.T * weight[own] @ y + precision * prior[row])
        spread = np.linalg.solve(np.linalg.cholesky(information).T, noise[row])
        np.testing.assert_allclose([means[row], draws[row]], [mean, mean + spread])


def test_mean_of_surfaces_is_the_mean_of_their_tables():
    random = np.random.default_rng(2)
    surfaces = [Surface(random.normal(size=(9, 3)), random.normal(size=(5, 3))) for _ in range(4)]

    scores, loadings = mean_surface(surfaces)

    expected = np.mean([one.scores @ one.loadings.T for one in surfaces], axis=0)
    np.testing.assert_allclose(scores @ loadings.T, expected)
