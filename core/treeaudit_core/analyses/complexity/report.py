"""The complexity report."""

from ...options import Resources
from ...reading.batches import open_batch
from ...reports.common import note
from ...reports.complexity import ComplexityReport
from ..common import complexity_notes, describe_model, merge_notes
from . import ComplexityInputs, ComplexityOptions


def complexity_report(
    inputs: ComplexityInputs, options: ComplexityOptions, resources: Resources
) -> ComplexityReport:
    batch = open_batch(inputs.models, resources.budget())
    reports, notes = [], []
    for loaded in batch.read():  # one model in memory at a time
        reports.append(describe_model(loaded, options.max_depth))
        notes.append((loaded.model.name, complexity_notes(loaded.model, reports[-1])))
    if options.on_error == "fail":
        batch.raise_errors()
    elif batch.errors:
        message = f"{len(batch.errors)} of {len(batch)} files were skipped: see `errors`."
        batch.notes.append(note("files_skipped", message))
    return {
        "max_depth": options.max_depth,
        "models": reports,
        "errors": [error.as_failure() for error in batch.errors],
        "notes": batch.notes + merge_notes(notes),
    }
