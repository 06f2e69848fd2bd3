"""A table in the form that trees are grown from: each column's rows, in order of value."""

from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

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

    def sparse(self, n_rows: int) -> Any:
        """A CSR matrix that stores no zero. No value may be missing."""
        from scipy.sparse import csc_array

        arrays = self.values, self.rows, self.starts.astype(np.int32)
        matrix = csc_array(arrays, (n_rows, len(self.rest))).tocsr()
        matrix.eliminate_zeros()
        return matrix


def sort_columns(columns: Iterable[Array]) -> SortedColumns:
    """Sort columns of finite numbers and NaN, such as those of ``matrix.T``."""
    return SortedColumns.join([sort_column(column) for column in columns])


def sort_column(column: Array, guess: Ints | None = None) -> SortedColumns:
    """``guess`` is every row, as int32. The nearer it is to their order, the less work is left."""
    values = np.ascontiguousarray(column, np.float32)
    n_present = np.count_nonzero(values == values)
    listed = values != 0
    if n_present == len(values) and 2 * np.count_nonzero(listed) <= len(values):
        rows = listed.nonzero()[0].astype(np.int32)
        rows = rows.take(values.take(rows).argsort())
        return SortedColumns.of_column(rows, values.take(rows), 0.0)
    if guess is None:
        rows = values.argsort().astype(np.int32)
    else:
        rows = guess.take(values.take(guess).argsort(kind="stable"))  # quick on sorted runs
    rows = rows[:n_present]  # NaN comes last
    return SortedColumns.of_column(rows, values.take(rows), np.nan)
