"""Turn the wanted columns of a file into arrays, a batch at a time."""

import re

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ...arrays import Floats, Ints, Mask
from ...errors import InputError, listing, quote
from ...limits import Budget
from ...options import TableOptions
from ...reports.common import Note, note
from .cells import BadCell, Categories, Numbers, in_column, is_text
from .header import Match, is_numbering, match_columns, no_rows
from .labels import class_codes, has_coded_classes
from .layout import ColumnSpec, Layout
from .table import ID_OPTION, Sheet, Table, Text
from .verbatim import Verbatim


def convert(
    sheet: Sheet, name: str, layout: Layout, options: TableOptions, budget: Budget
) -> Table:
    match = match_columns(sheet.header, sheet.width, layout)
    rows = _Rows(sheet, layout, match.target, options)
    columns = _Columns(layout, match, Numbers(options.decimal, not sheet.uses_semicolons))
    for batch in sheet.batches(columns.places):
        first = rows.count
        cells = rows.cases(batch, columns.places)
        budget.check("max_rows", rows.count)
        try:
            columns.read(cells, budget)
        except BadCell as bad:
            value = cells[bad.place][bad.index].as_py()
            raise _refusal(bad, rows.locate(first + bad.index), columns, value) from None
    if not rows.count:
        raise no_rows()
    rows.refuse_totals()
    table = columns.finish(rows)
    if isinstance(ids := table.roles.get(ID_OPTION), Text):
        _require_unique(ids, rows)
    table.notes.extend(
        note(entry["code"], f"{name}: {entry['message']}")
        for entry in (*rows.notes(), *columns.notes(table))
    )
    return table


class _Rows:
    """Tells the cases from a spreadsheet's other rows, and knows where each is in the file."""

    def __init__(
        self, sheet: Sheet, layout: Layout, target: ColumnSpec | None, options: TableOptions
    ) -> None:
        self._sheet = sheet
        self._known = [column.labels for column in (*layout.columns, target) if column]
        self._skips = sheet.has_empty_rows and options.empty_rows == "skip"
        self._skipped: list[int] = []
        self._last_start: object = None
        self.count = 0

    def cases(self, batch: dict[int, pa.Array], places: list[int]) -> dict[int, pa.Array]:
        cells = {place: _decoded(batch[place]) for place in places}
        kept: Ints = np.arange(len(cells[places[0]]))
        if self._skips and (empty := _empty(batch)).any():
            self._skipped += (self.count + len(self._skipped) + kept[empty]).tolist()
            cells, kept = {place: own.filter(~empty) for place, own in cells.items()}, kept[~empty]
        if self._sheet.has_empty_rows and len(kept):
            self._last_start = batch[0][int(kept[-1])].as_py()
        self.count += len(kept)
        return cells

    def locate(self, row: int) -> str:
        record = row
        for skipped in self._skipped:
            record += skipped <= record
        return self._sheet.locate(record)

    def refuse_totals(self) -> None:
        """A spreadsheet's sums would pass for one more case."""
        start = self._last_start
        is_sum = re.fullmatch(r"\s*((grand |sub)?totals?|sum):?\s*", str(start), re.IGNORECASE)
        if is_sum and not any(start in labels for labels in self._known):
            raise InputError(
                "unreadable_table",
                f"{self.locate(self.count - 1).capitalize()} starts with {quote(start)}, so it "
                "looks like a row of sums. Remove it.",
            )

    def notes(self) -> list[Note]:
        notes = []
        if self._sheet.header and is_numbering(self._sheet.header):
            message = "the row 0, 1, ... was taken for a header. If it is a case, add a header."
            notes.append(note("header_assumed", message))
        if self._skipped:
            message = (
                f"{len(self._skipped):,} rows have only empty cells and were skipped, the first at "
                f"{self._sheet.locate(self._skipped[0])}. If they are cases, send empty_rows=keep."
            )
            notes.append(note("empty_rows_skipped", message))
        return notes


class _Columns:
    """Reads each wanted column by its place. One column can be read in two ways for two uses."""

    def __init__(self, layout: Layout, match: Match, numbers: Numbers) -> None:
        self._layout, self._match, self._numbers = layout, match, numbers
        self.names = {place: name for name, place in match.places.items()}
        self.names |= {place: role.column for role, place in match.roles.items()}
        self.places = list(self.names)
        self._categories: dict[int, Categories] = {}
        self._verbatim: dict[int, Verbatim] = {}
        # Columns grow in place, since joining pieces at the end would take twice the memory.
        self._floats: dict[int, bytearray] = {}
        self._codes: dict[int, bytearray] = {}
        for column in filter(None, (*layout.columns, match.target)):
            place = match.places[column.name]
            if column is match.target and has_coded_classes(column):
                self._verbatim[place] = Verbatim()
            elif column.as_number and not column.as_text:
                self._floats[place] = bytearray()
            else:  # also a column that is only tested for being missing, and may hold anything
                self._categories[place], self._codes[place] = Categories(column), bytearray()
        for role, place in match.roles.items():
            if role.as_number:
                self._floats[place] = bytearray()
            else:
                self._verbatim[place] = Verbatim()

    def read(self, cells: dict[int, pa.Array], budget: Budget) -> None:
        budget.spend("max_inflated_bytes", 8 * sum(map(len, cells.values())))
        numbers = self._numbers.read({place: cells[place] for place in self._floats})
        for place, values in numbers.items():
            self._floats[place] += np.ascontiguousarray(values).data
        for place, categories in self._categories.items():
            with in_column(place):
                self._codes[place] += np.ascontiguousarray(categories.read(cells[place])).data
        for place, verbatim in self._verbatim.items():
            with in_column(place):
                budget.spend("max_inflated_bytes", verbatim.read(cells[place]))

    def finish(self, rows: _Rows) -> Table:
        target = self._match.target
        floats = {place: np.frombuffer(data) for place, data in self._floats.items()}
        texts = {place: verbatim.finish() for place, verbatim in self._verbatim.items()}
        labels: tuple[str, ...] = ()
        if target and has_coded_classes(target):
            place = self._match.places[target.name]
            text, known = texts[place], self._layout.target_labels
            try:
                with in_column(place):
                    floats[place], labels = class_codes(
                        text, len(target.labels), known, self._numbers
                    )
            except BadCell as bad:
                value = text.values[text.codes[bad.index]]
                raise _refusal(bad, rows.locate(bad.index), self, value) from None
        columns: dict[str, Floats | Text] = {
            name: self._categories[place].finish(np.frombuffer(self._codes[place], np.int32))
            if place in self._categories
            else floats[place]
            for name, place in self._match.places.items()
        }
        roles: dict[str, Floats | Text] = {
            role.option: floats[place] if role.as_number else texts[place]
            for role, place in self._match.roles.items()
        }
        return Table(rows.count, columns, [], target.name if target else None, roles, labels)

    def notes(self, table: Table) -> list[Note]:
        notes = [
            note(
                "categories_respelled",
                f"in column {quote(self.names[place])}, {listing(reader.respelled)} was read as "
                f"{listing(dict.fromkeys(reader.respelled.values()))}. The model's own library "
                "would take that spelling for an unknown category.",
            )
            for place, reader in self._categories.items()
            if reader.respelled
        ]
        if table.target_labels and not self._layout.target_labels:
            message = (
                f"the labels {listing(table.target_labels)} in column {quote(table.target)} were "
                f"read as the model's classes {listing(range(len(table.target_labels)))}. That is "
                "sorted order, which LabelEncoder uses. If they were coded in another order, send "
                "the classes instead."
            )
            notes.append(note("labels_matched", message))
        if self._match.roles_as_inputs:
            message = (
                f"{listing(self._match.roles_as_inputs)} was also read as an input, because the "
                "model has no column names and takes exactly as many columns as the table has."
            )
            notes.append(note("role_taken_as_input", message))
        return notes


def _refusal(bad: BadCell, line: str, columns: _Columns, value: object) -> InputError:
    column = quote(columns.names[bad.place])
    return InputError(
        bad.code, f"{line.capitalize()}, column {column} has {quote(value)}, {bad.why}."
    )


def _require_unique(ids: Text, rows: _Rows) -> None:
    blank = (ids.values != ids.values)[ids.codes]
    if blank.any():
        raise InputError(
            "missing_id",
            f"`id_column` is empty in {int(blank.sum()):,} of {rows.count:,} rows, first at "
            f"{rows.locate(int(blank.argmax()))}. Give every row an id.",
        )
    if len(ids.values) < rows.count:
        # Codes count up in order of appearance, so the first that falls behind is a repeat.
        again = int((ids.codes != np.arange(rows.count)).argmax())
        first = int(ids.codes[again])
        raise InputError(
            "duplicate_id",
            f"`id_column` has {quote(ids.values[first])} at both {rows.locate(first)} and "
            f"{rows.locate(again)}, and only {len(ids.values):,} different values in "
            f"{rows.count:,} rows. Name a column that is different in every row.",
        )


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
