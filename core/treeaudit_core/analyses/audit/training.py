"""What in the training table makes a model look steadier, or better, than it is."""

from collections import Counter

import numpy as np

from ...arrays import Array, Floats
from ...reading.tables import Table, Text
from ...reports.common import Note, note
from ...reports.reproduction import IdentifierColumn, Training
from .study import Study

_MANY_REPEATS = 0.2  # as a share of the rows, beyond those that chance gives
_FEWEST_ROWS = 30  # in a smaller table, a real quantity can be a run of whole numbers
_ODD = np.uint64(0x9E3779B97F4A7C15)  # multiplying by it spreads a value's bits


def training(study: Study) -> tuple[Training | None, list[Note]]:
    if study.tables.training is None:
        return None, []
    table, groups = study.tables.training.table, study.tables.training.observed.groups
    columns = [own for name, own in table.columns.items() if name != table.target]
    values = [own.codes if isinstance(own, Text) else own for own in columns]
    repeated, by_chance, notes = _repeated_share(values), None, []
    if repeated >= _MANY_REPEATS:
        generator = np.random.default_rng(0)
        by_chance = _repeated_share([generator.permutation(own) for own in values])
        if groups is None and repeated - by_chance >= _MANY_REPEATS:
            message = (
                f"{repeated:.0%} of the training rows repeat an earlier row. A refit then sees "
                "nearly every case, so stability and out-of-bag scores are overstated. If the "
                "repeats belong together, as one customer's do, name that with `group_column`."
            )
            notes.append(note("repeated_rows", message))
    return {
        "n_rows": table.n_rows,
        "n_groups": None if groups is None else int(groups.max()) + 1,
        "repeated_share": repeated,
        "repeated_by_chance": by_chance,
        "identifier_columns": _identifiers(study, table),
    }, notes


def _repeated_share(columns: list[Array]) -> float:
    """By a 64-bit hash of each row, which takes no copy of the table."""
    hashes = np.zeros(len(columns[0]) if columns else 1, np.uint64)
    for column in columns:
        hashes ^= np.asarray(column, np.float64).view(np.uint64)
        hashes ^= hashes >> np.uint64(32)
        hashes *= _ODD
    hashes.sort()
    return float((hashes[1:] == hashes[:-1]).sum() / len(hashes))


def _identifiers(study: Study, table: Table) -> list[IdentifierColumn]:
    model, options = study.model, study.options
    splits: Counter[str] = Counter()
    for index in model.used:
        splits[model.features[index].column.name] += int(model.split_counts[index])
    return [
        {"name": name, "splits": count}
        for name, count in splits.most_common()
        if name in (options.id_column, options.group_column)
        or (name in table.columns and _names_rows(table.columns[name]))
    ]


def _names_rows(column: Floats | Text) -> bool:
    """Text that never repeats, or whole numbers that never repeat and are in order or in a run."""
    if isinstance(column, Text):
        return len(column.values) >= len(column.codes) >= _FEWEST_ROWS
    if len(column) < _FEWEST_ROWS or not (column == np.floor(column)).all():
        return False
    steps = np.diff(column)
    if (steps > 0).all() or (steps < 0).all():
        return True
    return bool(np.ptp(column) < 10 * len(column) and len(np.unique(column)) == len(column))
