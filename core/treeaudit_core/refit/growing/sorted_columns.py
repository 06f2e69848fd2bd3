"""A table in the form that trees are grown from: each column's rows, in order of value."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from ...arrays import Array, Ints


class SortedColumns(NamedTuple):
    """Columns end to end. The rows that a column does not list all have its ``rest`` value.

    That is NaN for missing values, and 0 for a one-hot column, which so lists only its ones.
    """

    starts: Ints  # int64: where each column begins, then the length of ``rows``
    rows: Ints  # int32
    values: Array  # float32, as scikit-learn's trees see them; finite and rising in each column
    rest: Array  # float32, one for each column

    @classmethod
    def of_column(cls, rows: Ints, values: Array, rest: float) -> "SortedColumns":
        return cls(np.array([0, len(rows)]), rows, values, np.array([rest], np.float32))

    @classmethod
    def join(cls, parts: Sequence["SortedColumns"]) -> "SortedColumns":
        starts, rows, values, rest = zip(*parts, strict=True)
        sizes = np.concatenate([[0], *(own[1:] - own[:-1] for own in starts)])
        return cls(sizes.cumsum(), *map(np.concatenate, (rows, values, rest)))

    def dense(self, n_rows: int) -> Array:
        matrix = np.empty((n_rows, len(self.rest)), np.float32, order="F")
        for column, rest in enumerate(self.rest):
            own = slice(*self.starts[column : column + 2])
            matrix[:, column] = rest
            matrix[self.rows[own], column] = self.values[own]
        return matrix


def sort_columns(columns: Iterable[Array]) -> SortedColumns:
    """Sort columns of finite numbers and NaN, such as those of ``matrix.T``."""
    return SortedColumns.join([sort_column(column) for column in columns])


def sort_column(column: Array) -> SortedColumns:
    values = np.ascontiguousarray(column, np.float32)
    missing = np.isnan(values)
    is_sparse = not missing.any() and 2 * np.count_nonzero(values) <= len(values)
    rows = np.flatnonzero(values if is_sparse else ~missing).astype(np.int32)
    rows = rows[np.argsort(values[rows])]
    return SortedColumns.of_column(rows, values[rows], 0.0 if is_sparse else np.nan)
