"""Find the header among a file's first rows, and the models' columns in the header."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from ...errors import InputError, listing, nearest, quote
from .cells import MISSING
from .layout import ColumnSpec, Layout

HEAD_ROWS = 50
_NUMBER = re.compile(r"[-+]?[\d.,]*\d[\d.,]*(e[-+]?\d+)?")


def plain(name: str) -> str:
    """A name without what spreadsheets and LightGBM change: case, spacing and underscores."""
    return " ".join(unicodedata.normalize("NFKC", name).casefold().replace("_", " ").split())


def cell_text(cell: Any) -> str:
    """Spreadsheets store the header 7 as the number 7.0."""
    if isinstance(cell, float) and cell.is_integer():
        return str(int(cell))
    return "" if cell is None else str(cell)


def count_names(cells: Sequence[str], names: set[str]) -> int:
    return len(names.intersection(map(plain, cells)))


def find_header(rows: Sequence[Sequence[Any]], layout: Layout) -> tuple[int, bool]:
    """The first row of the table, and whether it is a header. What is above it is a title."""
    texts = [[cell_text(cell).strip() for cell in row] for row in rows]
    filled = [number for number, row in enumerate(texts) if any(row)]
    if not filled:
        raise no_rows()
    names = {plain(column.name) for column in layout.columns}
    best, most = filled[0], 0
    for number in filled:
        if (count := count_names(texts[number], names)) > most:
            best, most = number, count
        if most == len(names):
            break
    if layout.width is None:
        return best if most else max(filled, key=lambda n: sum(map(bool, texts[n]))), True
    labels = {str(label).casefold() for column in layout.columns for label in column.labels}
    above = None
    for number in filled:
        if above is None and is_numbering(texts[number]):
            return number, True
        if _is_data(texts[number], labels):
            if (
                is_numbering(texts[number])
                and above is not None
                and len(texts[above]) < len(texts[number])
            ):
                return number, True
            is_headed = above is not None and len(texts[above]) == len(texts[number])
            return (above or 0, True) if is_headed else (number, False)
        above = number
    return filled[0], True


def is_numbering(cells: list[str]) -> bool:
    """The header that pandas writes for unnamed columns, perhaps after an index."""
    numbers = cells if cells[0] else cells[1:]
    return numbers == [str(position) for position in range(len(numbers))]


def _is_data(cells: list[str], labels: set[str]) -> bool:
    folded = [cell.casefold() for cell in cells]
    if all(cell in MISSING or cell in ("true", "false") for cell in folded):
        return True
    return any(_NUMBER.fullmatch(cell) or cell in labels for cell in folded)


def no_rows() -> InputError:
    return InputError("no_rows", "The table has no rows. Send a header and at least one case.")


class _Header:
    def __init__(self, names: list[str]) -> None:
        self.names = names
        self._places: dict[str, list[int]] = defaultdict(list)
        for place, name in enumerate(names):
            self._places[plain(name)].append(place)

    def find(self, name: str) -> int | None:
        places = self._places.get(plain(name), [])
        if len(places) > 1:
            places = [place for place in places if self.names[place].strip() == name.strip()]
            if len(places) != 1:
                raise InputError(
                    "duplicate_column",
                    f"More than one column is called {quote(name)}. Rename or remove all but one.",
                )
        return places[0] if places else None

    def without_index(self) -> list[int]:
        """Every column but unnamed ones, such as the index that pandas and R write."""
        unnamed = re.compile(r"|unnamed: \d+|index level \d+")
        return [i for i, name in enumerate(self.names) if not unnamed.fullmatch(plain(name))]


def match_columns(
    header: list[str] | None, width: int, layout: Layout
) -> tuple[dict[str, int], ColumnSpec | None]:
    """Where each wanted column is, and the target with its name filled in."""
    table = _Header(header or [])
    found = {c.name: place for c in layout.columns if (place := table.find(c.name)) is not None}
    missing = [c.name for c in layout.columns if c.name not in found]
    spare = table.without_index() if header else list(range(width))
    target = layout.target
    if target and target.name:
        place = table.find(target.name)
        if place is None:
            raise _missing([target.name], header, "the target")
        spare = [other for other in spare if other != place]
    if missing and layout.width is None:
        unmatched = [name for i, name in enumerate(header or []) if i not in found.values()]
        raise _missing(missing, unmatched if header else None, "the model")
    if missing:
        found = _by_position(spare, header, layout)
        spare = []
    elif len(set(found.values())) < len(found):
        raise InputError(
            "duplicate_column",
            "The model has columns whose names differ only in case or spacing, and the table "
            "lacks one of them. Spell each exactly as the model does.",
        )
    if target is None:
        return found, None
    if not target.name:
        known = {plain(name) for name in layout.all_names}
        names = [table.names[i] for i in spare if plain(table.names[i]) not in known]
        if len(names) != 1:
            raise _which_target(names)
        target = replace(target, name=names[0].strip())
    if target.name in found or table.find(target.name) in found.values():
        raise InputError(
            "target_is_feature",
            f"The target {quote(target.name)} is one of the model's inputs. Name the label column.",
        )
    return found | {target.name: table.find(target.name) or 0}, target


def _by_position(places: list[int], header: list[str] | None, layout: Layout) -> dict[str, int]:
    if layout.target and not layout.target.name:
        raise _which_target([header[place] for place in places] if header else [])
    if len(places) != layout.width:
        raise InputError(
            "column_count",
            f"The model has no column names, so columns match by position, and it takes "
            f"{layout.width} where the table has {len(places)}. Send exactly its columns in the "
            "order of fitting, or head them x0, x1, and so on.",
        )
    return {column.name: places[column.position] for column in layout.columns}


def _which_target(candidates: list[str]) -> InputError:
    choice = f"It may be {listing(candidates)}" if candidates else "Add it, under a header"
    return InputError(
        "target_needed", f"The label column is not clear. {choice}: name it with `target`."
    )


def _missing(names: list[str], header: list[str] | None, needed_by: str) -> InputError:
    if header is None:
        hint = "It has no header: add one."
    else:
        near = [(name, nearest(name, header)) for name in names[:5]]
        hint = " ".join(f"Is {quote(has)} meant to be {quote(name)}?" for name, has in near if has)
        hint = hint or f"Its other columns are {listing(header) or 'none'}."
        hint += " Add or rename the column."
    return InputError(
        "missing_column", f"The table lacks the column {listing(names)} for {needed_by}. {hint}"
    )
