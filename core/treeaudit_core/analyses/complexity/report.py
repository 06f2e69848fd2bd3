"""The complexity report."""

from ...options import Resources
from ...reading.batches import open_batch
from ...reports.common import note
from ...reports.complexity import ComplexityReport, JudgedModel
from ..common import complexity_notes, describe_model, merge_notes
from . import ComplexityInputs, ComplexityOptions


def complexity_report(
    inputs: ComplexityInputs, options: ComplexityOptions, resources: Resources
) -> ComplexityReport:
    budget = resources.budget()
    judge = None
    if inputs.policy is not None:
        from ...policy import BatchJudge  # most calls have no policy, and need not wait for YAML

        judge = BatchJudge(inputs.policy, budget)
    batch = open_batch(inputs.models, budget)
    reports: list[JudgedModel] = []
    notes = []
    for loaded in batch.read():  # one model in memory at a time
        report = describe_model(loaded, options.max_depth)
        verdict = judge.judge(report, loaded.model) if judge else None
        reports.append({**report, "verdict": verdict})
        notes.append((loaded.model.name, complexity_notes(loaded.model, report)))
    if options.on_error == "fail":
        batch.raise_errors()
    elif batch.errors:
        message = f"{len(batch.errors)} of {len(batch)} files were skipped: see `errors`."
        batch.notes.append(note("files_skipped", message))
    errors = [error.as_failure() for error in batch.errors]
    return {
        "verdict": judge.summary(errors) if judge else None,
        "max_depth": options.max_depth,
        "models": reports,
        "errors": errors,
        "notes": batch.notes + merge_notes(notes),
    }
