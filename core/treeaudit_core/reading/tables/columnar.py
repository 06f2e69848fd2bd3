"""Formats that already have typed columns: Parquet, and data frames in memory."""

from collections.abc import Iterator, Sequence
from typing import Any

import pyarrow as pa

from ...errors import InputError, quote
from ...limits import Budget
from .layout import Layout
from .records import to_arrow
from .table import Sheet


def _row_number(record: int) -> str:
    return f"row {record + 1}"


def _unreadable(error: Exception) -> InputError:
    return InputError(
        "unreadable_table", f"The Parquet file is broken ({quote(str(error))}). Write it again."
    )


def read_parquet(data: memoryview, budget: Budget) -> Sheet:
    import pyarrow.parquet  # it brings the libraries of every cloud store into memory

    try:
        file = pyarrow.parquet.ParquetFile(pa.BufferReader(data))
        header, metadata = file.schema_arrow.names, file.metadata
        groups = [metadata.row_group(i) for i in range(metadata.num_row_groups)]
    except (pa.ArrowException, OSError) as error:
        raise _unreadable(error) from None
    budget.check("max_rows", metadata.num_rows)
    budget.check("max_inflated_bytes", sum(group.total_byte_size for group in groups))

    def batches(places: Sequence[int]) -> Iterator[dict[int, pa.Array]]:
        try:
            for batch in file.iter_batches(columns=[header[place] for place in places]):
                batch.validate(full=True)
                yield {place: batch.column(header[place]) for place in places}
        except (pa.ArrowException, OSError, KeyError) as error:
            raise _unreadable(error) from None

    return Sheet(header, len(header), batches, _row_number)


def read_data_frame(frame: Any, layout: Layout) -> Sheet:
    asked_for = [role.column for role in layout.roles]
    if levels := [name for name in frame.index.names if name in asked_for and name not in frame]:
        frame = frame.reset_index(levels)

    def batches(places: Sequence[int]) -> Iterator[dict[int, pa.Array]]:
        yield {place: to_arrow(frame.iloc[:, place].to_numpy()) for place in places}

    return Sheet(list(map(str, frame.columns)), frame.shape[1], batches, _row_number)
