"""Taking block effects out of records' means.

Within an environment, a plot is its genotype (fixed) plus its block (random) plus noise. So blocks
are compared only through the genotypes that they share, and a block that happens to hold the best
genotypes is not taken for a good block. The variances come from Henderson's method 3.

Reference: Henderson (1953), Biometrics 9, 226-252.
"""

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from phenoray.errors import InputError

if TYPE_CHECKING:
    from scipy import sparse

MOST_BLOCKS = 3000  # that are linked to one another by genotypes

Floats = NDArray[np.float64]
Codes = NDArray[np.intp]


def without_block_effects(
    means: pd.DataFrame, plots: pd.DataFrame, traits: Sequence[str]
) -> pd.DataFrame:
    """Those of `traits` that `plots` has: each record's mean, less that of its blocks' effects."""
    adjusted = {}
    for trait in (name for name in traits if name in plots):
        measured = plots[trait].notna().to_numpy()
        record, block = (plots[key].to_numpy()[measured] for key in ("record", "block"))
        value, weight = (plots[key].to_numpy(float)[measured] for key in (trait, "n_plots"))
        total = np.bincount(record, weight, len(means))
        effect = _block_effects(record, block, value, weight)[block]
        shift = np.bincount(record, weight * effect, len(means)) / np.maximum(total, 1)
        # A score that ends at 0 or 100 in the field ends there after adjustment too.
        low = 0.0 if value.min(initial=0.0) >= 0 else -np.inf
        high = 100.0 if value.max(initial=0.0) == 100 else np.inf
        adjusted[trait] = (means[trait] - shift).clip(low, high)
    return pd.DataFrame(adjusted, index=means.index)


def _block_effects(record: Codes, block: Codes, value: Floats, weight: Floats) -> Floats:
    from scipy import sparse

    effects = np.zeros(block.max(initial=0) + 1)
    replicated = np.bincount(record)[record] > 1
    if not replicated.any():
        return effects
    record, block = record[replicated], block[replicated]
    value, weight = value[replicated], weight[replicated]
    total = np.maximum(np.bincount(record, weight), 1)
    within = value - (np.bincount(record, weight * value) / total)[record]
    # The blocks' normal equations, once genotypes are absorbed.
    shape = (len(total), len(effects))
    incidence = sparse.csr_array((weight / np.sqrt(total[record]), (record, block)), shape)
    if np.diff(incidence.indptr).max() > MOST_BLOCKS:
        raise _too_many_blocks()
    information = sparse.diags_array(np.bincount(block, weight, shape[1])) - incidence.T @ incidence
    totals = np.bincount(block, weight * within, shape[1])

    parts = []
    for members, matrices in _linked_sets(information.tocoo()):
        sizes, directions = np.linalg.eigh(matrices)
        known = sizes > 1e-8
        along = np.einsum("sbd,sb->sd", directions, totals[members]) * known
        parts.append((members, directions, np.where(known, sizes, np.inf), along))
    block_df = sum(np.isfinite(sizes).sum() for _, _, sizes, _ in parts)
    between = sum((along**2 / sizes).sum() for _, _, sizes, along in parts)
    error_df = len(record) - np.count_nonzero(np.bincount(record)) - block_df
    if error_df > 0:
        noise = max((weight * within**2).sum() - between, 0.0) / error_df
        if between <= block_df * noise:
            return effects
        shrinkage = noise * information.diagonal().sum() / (between - block_df * noise)
    else:
        shrinkage = 1.0  # nothing tells blocks from noise, so they are taken to be as large
    for members, directions, sizes, along in parts:
        effects[members] = np.einsum("sbd,sd->sb", directions, along / (sizes + shrinkage))
    return effects


def _linked_sets(information: "sparse.coo_array") -> Iterator[tuple[Codes, Floats]]:
    """The sets of blocks that genotypes link, stacked by size: their members and dense matrices."""
    from scipy.sparse.csgraph import connected_components

    _, label = connected_components(information, directed=False)
    size = np.bincount(label)[label]
    if size.max() > MOST_BLOCKS:
        raise _too_many_blocks()
    order = np.lexsort((label, size))
    for count in np.unique(size[size > 1]):
        members = order[size[order] == count].reshape(-1, count)
        stack, place = np.zeros((2, len(label)), dtype=np.intp)
        stack[members], place[members] = np.indices(members.shape)
        here = size[information.row] == count
        row, column = information.row[here], information.col[here]
        matrices = np.zeros((len(members), count, count))
        matrices[stack[row], place[row], place[column]] = information.data[here]
        yield members, matrices


def _too_many_blocks() -> InputError:
    return InputError(
        f"An environment of the trials has over {MOST_BLOCKS:,} blocks. Check that the `block` "
        "and `replicate` columns do not number the plots."
    )
