"""Simulated tables of genotypes by environments, and least squares the slow way."""

import numpy as np
import pandas as pd

from phenoray.data.folder import read_dataset
from phenoray.models.tables.cells import Cells, trial_cells


def cells_of(table):
    row, column = np.nonzero(~np.isnan(table))
    return Cells(row, column, table[row, column], table.shape)


def planted_table(rows=60, columns=12, counts=(3, 2), missing=0.2, noise=0.1, seed=0):
    """Row i is in cluster i % counts[0], and column j in cluster j % counts[1]."""
    random = np.random.default_rng(seed)
    table = random.normal(size=(rows, counts[1]))[:, np.arange(columns) % counts[1]]
    table += 2 * random.normal(size=(counts[0], columns))[np.arange(rows) % counts[0]]
    table += random.normal(20, noise, table.shape)
    return np.where(random.random(table.shape) < missing, np.nan, table)


def two_parts():
    table = planted_table(rows=24, columns=10, missing=0.1)
    table[:12, 5:] = table[12:, :5] = np.nan
    return table


def trials_of(table):
    cells = cells_of(table)
    return pd.DataFrame(
        {
            "environment": [f"E{j:02}" for j in cells.column],
            "genotype": [f"G{i:03}" for i in cells.row],
            "score": cells.value,
        }
    )


def real_cells(shared_data, name, trait):
    return trial_cells(read_dataset(shared_data / name).trials, trait)[0]


def indicators(codes):
    return np.eye(codes.max() + 1)[codes]


def least_squares(value, *designs):
    """The rank of the whole design, and the sum of squares that it leaves."""
    design = np.hstack(designs)
    coefficients, _, rank, _ = np.linalg.lstsq(design, value, rcond=1e-9)
    return rank, np.sum((value - design @ coefficients) ** 2)


def groups_of(labels):
    return {frozenset(np.flatnonzero(labels == label).tolist()) for label in np.unique(labels)}
