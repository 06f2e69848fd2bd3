"""An audit's tables, read only for the sections that can use them."""

from dataclasses import replace
from typing import Any

from ...errors import InputError
from ...limits import Budget
from ...model.model import Model
from ...options import TableOptions
from ...reading.tables import ColumnSpec, Layout, Table, layout_of, read_table
from ...refit import EstimatorTemplate
from ...reports.common import Note, note


class AuditTables:
    def __init__(
        self,
        files: dict[str, Any],
        models: list[Model],
        template: EstimatorTemplate | None,
        target: str | None,
        options: TableOptions,
        budget: Budget,
        notes: list[Note],
    ) -> None:
        self.training: Table | None = None
        self.cases: Table | None = None  # for the submitted model and its refits
        self.shared: Table | None = None  # for the submitted model and the champion
        done: dict[str, tuple[Layout, Table]] = {}

        def read(part: str, layout: Layout) -> Table:
            """A champion usually wants the same columns, and then the file is read once."""
            if part not in done or done[part][0] != layout:
                done[part] = layout, read_table(files[part], layout, options, budget)
            return done[part][1]

        try:
            if template:
                self.cases = self.training = read("training", _labelled(models[:1], target))
                if "rows" in files:
                    self.cases = read("rows", layout_of(_with_deselected(models[:1])))
            if len(models) > 1 and "rows" in files:
                self.shared = read("rows", layout_of(models))
            elif len(models) > 1 and "training" in files:
                self.shared = read("training", _labelled(models, target))
        except InputError as error:
            if error.code != "step_not_run":
                raise
            notes.append(note("rows_not_used", f"Figures that need rows are null. {error.detail}"))
        if "rows" in files and len(models) == 1 and "training" not in files:
            message = "`rows` was not used: it serves refits and the comparison with a champion."
            notes.append(note("rows_not_used", message))


def _labelled(models: list[Model], target: str | None) -> Layout:
    """The first model's inputs and labels, and the inputs of any others."""
    model, layout = models[0], layout_of(_with_deselected(models))
    if model.task != "anomaly_detection":
        wanted = ColumnSpec(target or "", -1, as_number=not model.classes)
        wanted.learn(model.classes[0] if model.classes else ())
        layout = replace(layout, target=wanted)
    return layout


def _with_deselected(models: list[Model]) -> list[Model]:
    """A refit's selector may keep a column that the submitted model's dropped."""
    first, *others = models
    return [replace(first, features=first.features + first.deselected), *others]
