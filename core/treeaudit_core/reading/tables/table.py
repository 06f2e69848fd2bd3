"""A table after reading, and a file's content before."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import pyarrow as pa

from ...arrays import Array, Floats, Ints
from ...reports.common import Note


class Text(NamedTuple):
    codes: Ints
    values: Array  # the distinct values, as objects; NaN is missing


@dataclass(frozen=True)
class Table:
    n_rows: int
    columns: dict[str, Floats | Text]  # by the models' names
    notes: list[Note]
    target: str | None = None

    def sample(self, size: int) -> "Table":
        """At most ``size`` rows, evenly spaced."""
        step = -(-self.n_rows // size)
        columns = {
            name: Text(column.codes[::step], column.values)
            if isinstance(column, Text)
            else column[::step]
            for name, column in self.columns.items()
        }
        return Table(len(range(0, self.n_rows, step)), columns, [], self.target)


@dataclass(frozen=True)
class Sheet:
    """What every format gives: a header, and the cells below it in batches."""

    header: list[str] | None
    width: int
    batches: Callable[[Sequence[int]], Iterator[dict[int, pa.Array]]]  # at least these columns
    locate: Callable[[int], str]  # from a record's number to "line 7"
    has_empty_rows: bool = False  # as spreadsheets do; batches then hold every column
    uses_semicolons: bool = False
