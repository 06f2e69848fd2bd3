"""An audit's tables, read only for the sections that can use them."""

from dataclasses import replace
from typing import Any

from ..errors import InputError
from ..limits import Budget
from ..model import Model
from ..refit import Recipe
from ..reports import Note, note
from ..tables import Table, TableOptions, Wanted, layout_of, read_table
from .common import read_rows


class AuditTables:
    def __init__(
        self, files: dict[str, Any], models: list[Model], recipe: Recipe | None,
        target: str | None, options: TableOptions, budget: Budget, notes: list[Note],
    ) -> None:  # fmt: skip
        self.training: Table | None = None
        self.cases: Table | None = None  # for the submitted model and its refits
        self.shared: Table | None = None  # for the submitted model and the champion
        try:
            if recipe:
                self.training = _read_training(
                    files["training"], models[:1], target, options, budget
                )
                self.cases = self.training
                if "rows" in files:
                    wanting = _with_deselected(models[:1])
                    self.cases = read_rows(files["rows"], wanting, options, budget)
            if len(models) > 1 and "rows" in files:
                self.shared = read_rows(files["rows"], models, options, budget)
            elif len(models) > 1 and "training" in files:
                self.shared = _read_training(files["training"], models, target, options, budget)
        except InputError as error:
            if error.code != "step_not_run":
                raise
            notes.append(note("rows_not_used", f"Figures that need rows are null. {error.detail}"))
        if "rows" in files and len(models) == 1 and "training" not in files:
            message = "`rows` was not used: it serves refits and the comparison with a champion."
            notes.append(note("rows_not_used", message))


def _read_training(
    source: Any, models: list[Model], target: str | None, options: TableOptions, budget: Budget
) -> Table:
    """The first model's inputs and labels, and the inputs of any others."""
    model, layout = models[0], layout_of(_with_deselected(models))
    if model.task != "anomaly_detection":
        wanted = Wanted(target or "", -1, as_number=not model.classes)
        wanted.learn(model.classes[0] if model.classes else ())
        layout = replace(layout, target=wanted)
    return read_table(source, layout, options, budget)


def _with_deselected(models: list[Model]) -> list[Model]:
    """A refit's selector may keep a column that the submitted model's dropped."""
    first, *others = models
    return [replace(first, features=first.features + first.deselected), *others]
