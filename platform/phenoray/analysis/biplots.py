"""The two leading axes of a table, for AMMI and GGE biplots.

Reference: Yan et al. (2000), Crop Sci. 40, 597-605.
"""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from phenoray.models.tables.cells import Cells, Values
from phenoray.models.tables.surface import Surface


class Axes(NamedTuple):
    """The two sides share each singular value equally."""

    genotypes: Values  # (genotypes, 2)
    environments: Values
    shares: Values  # of the table's sum of squares, once it is centred


def principal_axes(cells: Cells, filling: Surface, *, centre_genotypes: bool) -> Axes:
    """Of the table with its empty cells taken from `filling`, without ever building it.

    Environments are centred, which gives GGE. Centring the genotypes as well gives AMMI.
    """
    rows, columns = cells.shape
    misfit = cells.value - filling.at(cells.row, cells.column)
    rest = sparse.csr_array((misfit, (cells.row, cells.column)), cells.shape)
    scores, loadings = filling.scores - filling.scores.mean(axis=0), filling.loadings
    rest_mean = cells.column_sums(misfit) / rows
    mixed = (rest.T @ scores) @ loadings.T
    gram = loadings @ (scores.T @ scores) @ loadings.T + mixed + mixed.T
    gram += (rest.T @ rest).toarray() - rows * np.outer(rest_mean, rest_mean)
    centring = np.eye(columns) - centre_genotypes / columns
    squares, axes = np.linalg.eigh(centring @ gram @ centring)
    squares, axes = squares[::-1].clip(0), centring @ axes[:, :-3:-1]
    axes *= np.where(axes[np.abs(axes).argmax(axis=0), [0, 1]] < 0, -1, 1)
    projected = scores @ (loadings.T @ axes) + rest @ axes - rest_mean @ axes
    root = squares[:2] ** 0.25
    return Axes(
        projected / np.where(root > 0, root, np.inf),
        axes * root,
        squares[:2] / (squares.sum() or 1),
    )
