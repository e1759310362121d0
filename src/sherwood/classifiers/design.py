"""One-hot features of a coded table, with an intercept, and fast products with them."""

from collections.abc import Sequence
from functools import lru_cache

import numpy as np
from scipy import sparse

from sherwood.arrays import Codes, Floats, Ints
from sherwood.encoding.domain import Domain, Marginal

_ROWS_PER_BUNDLED_CELL = 32
_MOST_BUNDLED_CELLS = 4096


class Design:
    """Holds the one-hot matrix as (rows x cells) @ (cells x features).

    Small columns are bundled into one cell number a row, so that a product touches a few numbers
    for each row and not one for each column.
    """

    def __init__(self, codes: Codes, domain: Domain, columns: Marginal) -> None:
        self._codes, self._domain, self._columns = codes, domain, columns
        self.rows = len(codes)
        self.width = sum(domain.shape(columns)) + 1
        self.row_norm = float(np.sqrt(len(columns) + 1))
        most_cells = min(_MOST_BUNDLED_CELLS, self.rows // _ROWS_PER_BUNDLED_CELL)
        bundles, self._features = _bundled(domain, columns, most_cells)
        self._cells = _indicators(
            [domain.cell_of(codes, bundle) for bundle in bundles],
            [domain.cells(bundle) for bundle in bundles],
        )
        self._cells_transposed, self._features_transposed = self._cells.T, self._features.T

    def times(self, weights: Floats) -> Floats:
        """Return the scores. The last row of `weights` is the intercept."""
        return self._cells @ (self._features @ weights[:-1]) + weights[-1]

    def transposed_times(self, by_row: Floats) -> Floats:
        by_feature = self._features_transposed @ (self._cells_transposed @ by_row)
        # Every row has exactly one of the first column's features.
        intercept = by_feature[: self._domain.sizes[self._columns[0]]].sum(axis=0)
        return np.vstack([by_feature, intercept])

    def one_hot(self, rows: Ints | slice = slice(None)) -> sparse.csr_array:
        """Return the plain matrix, without the intercept."""
        return _indicators(
            [self._codes[rows, column] for column in self._columns],
            self._domain.shape(self._columns),
        )


@lru_cache(maxsize=8)
def _bundled(
    domain: Domain, columns: Marginal, most_cells: int
) -> tuple[list[Marginal], sparse.csr_array]:
    bundles: list[Marginal] = []
    for column in columns:
        if bundles and domain.cells((*bundles[-1], column)) <= most_cells:
            bundles[-1] += (column,)
        else:
            bundles.append((column,))
    shapes = [domain.shape(bundle) for bundle in bundles]
    blocks = [_indicators(list(np.indices(s).reshape(len(s), -1)), s) for s in shapes]
    return bundles, sparse.block_diag(blocks, format="csr")


def _indicators(columns: Sequence[Ints], sizes: Sequence[int]) -> sparse.csr_array:
    positions = np.empty((len(columns[0]), len(columns)), dtype=np.int32)
    for index, offset in enumerate(np.cumsum([0, *sizes[:-1]], dtype=np.int32)):
        positions[:, index] = columns[index] + offset
    row_starts = np.arange(0, positions.size + 1, len(columns), dtype=np.int32)
    return sparse.csr_array(
        (np.ones(positions.size), positions.ravel(), row_starts),
        shape=(len(positions), sum(sizes)),
    )
