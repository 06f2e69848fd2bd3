"""CSV and TSV. CleverCSV finds the separator and Arrow reads the cells, all of them as text."""

import csv
import io
import re
from collections.abc import Iterator, Sequence
from itertools import islice

import pyarrow as pa
import pyarrow.csv
from clevercsv import Detector

from ...errors import InputError
from ...files import Stream
from .header import HEAD_ROWS, count_names, find_header, plain
from .layout import Layout
from .table import Sheet

_SEPARATORS = ",;\t|"
_BLOCK_BYTES = 2**22
_SAMPLE_CHARACTERS = 1_000  # of each line: the detector is slow on long ones


def _text(data: memoryview) -> io.TextIOWrapper:
    return io.TextIOWrapper(io.BufferedReader(Stream(data)), "utf-8", newline="")


def _separator(lines: list[str], layout: Layout) -> str:
    """Titles would mislead the detector, so it sees the header and the rows just below."""
    lines = [line for line in lines if line.strip(f"{_SEPARATORS} \r\n")]
    names = {plain(column.name) for column in layout.columns}
    start, most = max(len(lines) - 3, 0), 0
    for number, line in enumerate(lines):
        if (count := count_names(re.split(f'[{_SEPARATORS}"]', line), names)) > most:
            start, most = number, count
        if 2 * most > len(names):
            break
    sample = [line.rstrip("\r\n")[:_SAMPLE_CHARACTERS] for line in lines[start : start + 3]]
    if most:  # whatever the rows hold, the header has the separator
        candidates = [separator for separator in _SEPARATORS if separator in sample[0]]
    else:
        candidates = [separator for separator in _SEPARATORS if separator in "".join(sample)]
    if len(candidates) < 2:
        return candidates[0] if candidates else ";" if most else ","
    dialect = Detector().detect("\n".join(sample), delimiters=candidates)
    return (dialect and dialect.delimiter) or candidates[0]


def read_delimited(data: memoryview, layout: Layout) -> Sheet:
    data = data[3:] if bytes(data[:3]) == b"\xef\xbb\xbf" else data
    lines = list(islice(_text(data), HEAD_ROWS))
    if "\0" in "".join(lines):
        raise UnicodeError
    separator = _separator(lines, layout)
    reader = csv.reader(lines, delimiter=separator)
    rows, ends = [], [0]
    for row in reader:
        rows.append(row)
        ends.append(reader.line_num)
    first, has_header = find_header(rows, layout)
    skipped = ends[first + has_header]
    body = _Body(
        data[len("".join(lines[:skipped]).encode()) :], separator, len(rows[first]), skipped
    )
    return Sheet(
        rows[first] if has_header else None,
        body.width,
        body.batches,
        body.locate,
        has_empty_rows=body.width > 1,
        uses_semicolons=separator == ";" and body.width > 1,
    )


class _Body:
    def __init__(self, data: memoryview, separator: str, width: int, lines_above: int) -> None:
        tail = bytes(data[-4096:])
        self._data = data[: len(data) - len(tail) + len(tail.rstrip(b"\r\n"))]
        self._separator = separator
        self.width = width
        self._lines_above = lines_above

    def batches(self, _: Sequence[int]) -> Iterator[dict[int, pa.Array]]:
        if not len(self._data):
            return
        names = list(map(str, range(self.width)))
        last = None
        try:
            for batch in pyarrow.csv.open_csv(
                pa.BufferReader(self._data),
                pyarrow.csv.ReadOptions(column_names=names, block_size=_BLOCK_BYTES),
                pyarrow.csv.ParseOptions(
                    delimiter=self._separator,
                    newlines_in_values=True,
                    ignore_empty_lines=self.width > 1,  # in one column it is a missing value
                    invalid_row_handler=self._skip_if_blank,
                ),
                pyarrow.csv.ConvertOptions(
                    column_types=dict.fromkeys(names, pa.string()),
                    null_values=[""],
                    strings_can_be_null=True,
                ),
            ):
                last = batch.column(self.width - 1)[-1].as_py() if len(batch) else last
                yield dict(enumerate(batch.columns))
        except pa.ArrowInvalid:
            raise self._fault() from None
        if last and "\n" in last and self._data[-1] != ord('"'):  # a quote swallowed the rest
            raise self._fault()

    def _skip_if_blank(self, row: pyarrow.csv.InvalidRow) -> str:
        return "error" if row.text.strip(f"{_SEPARATORS} ") else "skip"

    def _records(self) -> Iterator[tuple[int, list[str]]]:
        """A slow second reading, for the line numbers that Arrow does not keep."""
        reader = csv.reader(_text(self._data), delimiter=self._separator)
        line = self._lines_above + 1
        try:
            for row in reader:
                if len(row) == self.width or self.width == 1 or "".join(row).strip():
                    yield line, row or [""]
                line = self._lines_above + reader.line_num + 1
        except csv.Error:
            yield line, []

    def locate(self, record: int) -> str:
        for line, _ in islice(self._records(), record, None):
            return f"line {line}"
        return f"row {record + 1}"

    def _fault(self) -> InputError:
        line, row = self._lines_above + 1, list[str]()
        for line, row in self._records():  # noqa: B007
            if len(row) != self.width:
                break
        if not row or len(row) == self.width or "\n" in row[-1]:
            cause = f"Line {line} opens a quote that is never closed. Close or remove it."
        else:
            cause = (
                f"Line {line} has {len(row)} cells where the table has {self.width}, with "
                f"{self._separator!r} as the separator. Give every row the same number of cells, "
                "and put quotes around values that contain the separator."
            )
        return InputError("unreadable_table", cause)
