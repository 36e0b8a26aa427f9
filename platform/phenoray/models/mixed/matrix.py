"""All terms' designs side by side. Markers fill theirs, and multiply faster as a plain array."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

Values = NDArray[np.float64]

DENSE_SPEED_UP = 30  # of a multiplication in a plain array, over one in a sparse array
LEAST_DENSE_COLUMNS = 16


class Matrix:
    def __init__(
        self, designs: Sequence[sparse.csr_array], row_scales: Values, column_scales: Values
    ) -> None:
        is_full = [
            each.shape[1] >= LEAST_DENSE_COLUMNS and 2 * each.nnz > np.prod(each.shape)
            for each in designs
        ]
        pairs = list(zip(designs, is_full, strict=True))
        self._is_dense = np.repeat(is_full, [each.shape[1] for each in designs])
        self._dense = np.hstack(
            [np.empty((len(row_scales), 0)), *(each.toarray() for each, full in pairs if full)]
        )
        self._dense *= column_scales[self._is_dense]
        self._dense *= row_scales[:, None]
        # The dense columns keep their places here, empty.
        rest = [sparse.csr_array(each.shape) if full else each for each, full in pairs]
        self._sparse = sparse.hstack(rest, "csr")
        self._sparse.data *= column_scales[self._sparse.indices]
        self._sparse.data *= row_scales.repeat(np.diff(self._sparse.indptr))
        self._transposed = self._sparse.T.tocsr()

    def __matmul__(self, columns: Values) -> Values:
        product: Values = self._sparse @ columns
        if self._dense.size:
            product += self._dense @ columns[self._is_dense]
        return product

    def transposed_times(self, columns: Values) -> Values:
        product: Values = self._transposed @ columns
        product[self._is_dense] = self._dense.T @ columns
        return product

    def squares(self) -> Values:
        """Each column's sum of squares."""
        sums = np.bincount(self._sparse.indices, self._sparse.data**2, len(self._is_dense))
        sums[self._is_dense] = np.einsum("ij,ij->j", self._dense, self._dense)
        return np.asarray(sums, dtype=np.float64)

    def products(self, columns: NDArray[np.intp]) -> Values:
        """The cross-products of some columns."""
        rows, is_dense = self._transposed[columns], self._is_dense[columns]
        entries = np.bincount(rows.indices, minlength=rows.shape[1]) + is_dense.sum()
        if not is_dense.any() and DENSE_SPEED_UP * np.mean(entries**2) < len(columns) ** 2:
            return np.asarray((rows @ rows.T).toarray())
        plain: Values = rows.toarray()
        plain[is_dense] = self._dense.T[(np.cumsum(self._is_dense) - 1)[columns[is_dense]]]
        return plain @ plain.T
