"""The complexity report."""

from typing import Any, Literal

from ..limits import Budget, Limits
from ..reading.batches import open_batch
from ..reports.common import note
from ..reports.complexity import ComplexityReport
from .common import check_options, complexity_notes, describe_model, merge_notes


def complexity(
    models: Any,
    *,
    max_depth: int = 3,
    on_error: Literal["fail", "skip"] = "fail",
    limits: Limits | None = None,
) -> ComplexityReport:
    """How hard each model is to read.

    ``models`` is a path, bytes, a File or a fitted estimator, or a list of those.
    """
    check_options(max_depth=max_depth, on_error=on_error)
    batch = open_batch(models, Budget(limits or Limits()))
    reports, notes = [], []
    for loaded in batch.read():  # one model in memory at a time
        reports.append(describe_model(loaded, max_depth))
        notes.append((loaded.model.name, complexity_notes(loaded.model, reports[-1])))
    if on_error == "fail":
        batch.raise_errors()
    elif batch.errors:
        message = f"{len(batch.errors)} of {len(batch)} files were skipped: see `errors`."
        batch.notes.append(note("files_skipped", message))
    return {
        "max_depth": max_depth,
        "models": reports,
        "errors": [error.as_failure() for error in batch.errors],
        "notes": batch.notes + merge_notes(notes),
    }
