"""Choose a file's reader, and turn the columns that the models want into arrays."""

import csv
import re
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ...arrays import Floats, Mask
from ...errors import InputError, about, listing, quote
from ...files import File
from ...limits import Budget
from ...options import TableOptions
from ...reports.common import Note, note
from .cells import BadCell, Categories, Numbers, in_column, is_text
from .columnar import read_data_frame, read_parquet
from .delimited import read_delimited
from .header import is_numbering, match_columns, no_rows
from .layout import Layout
from .records import read_json, read_values, read_workbook
from .table import Sheet, Table, Text


def read_table(source: Any, layout: Layout, options: TableOptions, budget: Budget) -> Table:
    """``source`` is a File, a data frame, an array, or nested lists and dicts."""
    name = source.name if isinstance(source, File) else "rows"
    with about(name):
        try:
            return _convert(_open(source, layout, budget), name, layout, options, budget)
        except UnicodeError:
            raise InputError(
                "not_utf8",
                "The file is not UTF-8 text, Parquet or xlsx. Save it as UTF-8 "
                '(in Excel: "CSV UTF-8"), uncompressed.',
            ) from None
        except csv.Error as error:
            raise InputError("unreadable_table", f"The file is not a table: {error}.") from None


def _open(source: Any, layout: Layout, budget: Budget) -> Sheet:
    if not isinstance(source, File):
        if hasattr(source, "iloc"):
            return read_data_frame(source)
        return read_values(source.tolist() if isinstance(source, np.ndarray) else source)
    data = memoryview(source.data)
    head = bytes(data[:256])
    if head.startswith(b"PAR1"):
        return read_parquet(data, budget)
    if head.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
        return read_workbook(data, layout, budget)
    if re.match(rb'(\xef\xbb\xbf)?\s*(\{\s*["}]|\[\s*[\[\]{])', head):
        return read_json(data)
    if re.fullmatch(rb"[^\n,;]+\.(csv|tsv|txt|jsonl?|parquet|xlsx)", head, re.IGNORECASE):
        raise InputError(
            "file_name_sent",
            f"Only the name {quote(head.decode())} arrived, not the file. "
            "With curl, put @ before it: -F rows=@rows.csv.",
        )
    return read_delimited(data, layout)


def _convert(
    sheet: Sheet, name: str, layout: Layout, options: TableOptions, budget: Budget
) -> Table:
    places, target = match_columns(sheet.header, sheet.width, layout)
    wanted = [c for c in (*layout.columns, target) if c is not None and c.name in places]
    numbers = Numbers(options.decimal, point_is_usual=not sheet.uses_semicolons)
    # A column that is only ever tested for being missing may hold anything.
    texts = {c.name: Categories(c) for c in wanted if c.as_text or not c.as_number}
    # Columns grow in place, since joining pieces at the end would take twice the memory.
    gathered = {column.name: bytearray() for column in wanted}
    seen, skipped, last_label = 0, [], None
    for batch in sheet.batches([places[column.name] for column in wanted]):
        cells = {column.name: _decoded(batch[places[column.name]]) for column in wanted}
        records = seen + np.arange(len(cells[wanted[0].name]))
        seen += len(records)
        if sheet.has_empty_rows and options.empty_rows == "skip" and (empty := _empty(batch)).any():
            skipped += records[empty].tolist()
            cells, records = {k: v.filter(~empty) for k, v in cells.items()}, records[~empty]
        if sheet.has_empty_rows and len(records):
            last = int(records[-1])
            last_label = last, batch[0][last - seen].as_py()
        budget.check("max_rows", seen - len(skipped))
        budget.spend("max_inflated_bytes", 8 * len(records) * len(wanted))
        try:
            values = numbers.read({key: own for key, own in cells.items() if key not in texts})
            for key, reader in texts.items():
                with in_column(key):
                    values[key] = reader.read(cells[key])
        except BadCell as bad:
            place = sheet.locate(int(records[bad.index])).capitalize()
            value = quote(cells[bad.column][bad.index].as_py())
            cause = f"{place}, column {quote(bad.column)} has {value}, {bad.why}."
            raise InputError(bad.code, cause) from None
        for key, piece in values.items():
            gathered[key] += np.ascontiguousarray(piece).data
    if seen == len(skipped):
        raise no_rows()
    if last_label and not any(last_label[1] in column.labels for column in wanted):
        _refuse_totals(sheet, *last_label)
    columns: dict[str, Floats | Text] = {
        key: texts[key].finish(np.frombuffer(data, np.int32))
        if key in texts
        else np.frombuffer(data)
        for key, data in gathered.items()
    }
    notes = _notes(sheet, name, skipped, texts)
    return Table(seen - len(skipped), columns, notes, target.name if target else None)


def _refuse_totals(sheet: Sheet, record: int, first_cell: object) -> None:
    """A spreadsheet's sums would pass for one more case."""
    if re.fullmatch(r"\s*((grand |sub)?totals?|sum):?\s*", str(first_cell), re.IGNORECASE):
        cause = f"{sheet.locate(record).capitalize()} starts with {quote(first_cell)}, so it looks"
        raise InputError("unreadable_table", f"{cause} like a row of sums. Remove it.")


def _decoded(cells: pa.Array) -> pa.Array:
    cells = cells.dictionary_decode() if pa.types.is_dictionary(cells.type) else cells
    is_bytes = pa.types.is_binary(cells.type) or pa.types.is_string_view(cells.type)
    try:
        return pc.cast(cells, pa.string()) if is_bytes else cells
    except pa.ArrowInvalid:
        raise UnicodeError from None


def _empty(batch: dict[int, pa.Array]) -> Mask:
    empty: Mask = np.ones(len(batch[0]), np.bool_)
    for cells in batch.values():
        blank = pc.utf8_is_space(cells).fill_null(True) if is_text(cells) else cells.is_null()
        empty &= blank.to_numpy(zero_copy_only=False)
        if not empty.any():
            break
    return empty


def _notes(sheet: Sheet, name: str, skipped: list[int], texts: dict[str, Categories]) -> list[Note]:
    notes = []
    if sheet.header and is_numbering(sheet.header):
        message = (
            f"{name}: the row 0, 1, ... was taken for a header. If it is a case, add a header."
        )
        notes.append(note("header_assumed", message))
    if skipped:
        notes.append(
            note(
                "empty_rows_skipped",
                f"{name}: {len(skipped):,} rows have only empty cells and were skipped, the first "
                f"at {sheet.locate(skipped[0])}. If they are cases, send empty_rows=keep.",
            )
        )
    notes += [
        note(
            "categories_respelled",
            f"{name}: in column {quote(column)}, {listing(reader.respelled)} was read as "
            f"{listing(dict.fromkeys(reader.respelled.values()))}. The model's own library would "
            "take that spelling for an unknown category.",
        )
        for column, reader in texts.items()
        if reader.respelled
    ]
    return notes
