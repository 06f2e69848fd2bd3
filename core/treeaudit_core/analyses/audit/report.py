"""The audit report: one model in, a verdict out."""

import sys
from importlib.metadata import version
from typing import Any

from ...files import File, as_file
from ...metrics.training import training_notes
from ...model.model import Model
from ...options import Resources
from ...policy import judge, read_policy
from ...reading.batches import Loaded, hash_of, open_batch, spelled_alike
from ...reading.observations import observe
from ...refit import CannotRefit, EstimatorTemplate, TrainingData, resample, template_of
from ...reports.audit import AuditReport, InputHash
from ...reports.common import Note, note
from ..common import (
    complexity_notes,
    describe_model,
    merge_notes,
)
from . import AuditInputs, AuditOptions
from .comparison import compare
from .findings import findings
from .rules import RuleBook
from .stability import refit_section
from .tables import AuditTables

_LIBRARIES = ("treeaudit", "scikit-learn", "numpy")


def audit_report(inputs: AuditInputs, asked: AuditOptions, resources: Resources) -> AuditReport:
    model, training, rows, champion, policy = dict(inputs).values()
    target, n_refits, max_depth = asked.target, asked.n_refits, asked.max_depth
    options = asked.model_dump()
    budget, by_source = resources.budget(), asked.by_source
    budget.check("max_refits", n_refits)
    given = {"training": training, "rows": rows, "policy": policy}
    files = {part: as_file(x, part) or x for part, x in given.items() if x is not None}
    rules = read_policy(files["policy"], budget) if "policy" in files else None

    batch = open_batch(model, budget)
    loaded = [batch.read_one("the model")]
    if champion is not None:
        loaded.append(open_batch(champion, budget).read_one("the champion"))
    loaded = spelled_alike(loaded)
    models = [one.model for one in loaded]
    reports = [describe_model(one, max_depth) for one in loaded]
    notes = batch.notes + merge_notes(
        (m.name, complexity_notes(m, r)) for m, r in zip(models, reports, strict=True)
    )
    report: AuditReport = {
        "verdict": None, "findings": [], "model": reports[0], "rules": None, "structure": None,
        "stability": None, "comparison": None,
        "provenance": {"inputs": _hashes(loaded, files), "versions": {}, "options": options},
        "notes": notes,
    }  # fmt: skip

    template = _recipe(loaded[0], notes) if "training" in files else None
    tables = AuditTables(files, models, template, target, asked, budget, notes)
    refits: list[Model] = []
    if template and tables.training and tables.cases:
        options["target"] = tables.training.target
        notes += tables.training.notes + template.notes + training_notes(models[0], tables.training)
        try:
            observed = observe(models[0], tables.training)
            data = TrainingData(models[0], template, tables.training, observed)
            refits = resample(data, asked, budget, resources).models
        except CannotRefit as reason:
            notes.append(_cannot_refit(str(reason)))
        else:
            report["stability"], more = refit_section(
                models[0], refits, tables.training, tables.cases, max_depth, by_source
            )
            notes += more
    if len(models[0].trees) == 1:
        book = RuleBook(models[0])
        report["rules"], report["structure"] = book.rules(), book.structure(refits, by_source)
        notes += book.notes()
    else:
        message = "`rules` and `structure` are null, because no one rule decides in an ensemble."
        notes.append(note("rules_undefined", message))
    if champion is not None:
        report["comparison"], more = compare(
            (models[1], models[0]), (reports[1], reports[0]), tables.shared, max_depth, by_source
        )
        notes += more
    notes += _unsent(training, champion, policy)
    boosters = {"xgboost", "lightgbm"}.intersection(models[0].written_by) if refits else ()
    report["provenance"]["versions"] = {n: version(n) for n in _LIBRARIES} | {
        name: sys.modules[name].__version__ for name in sorted(boosters)
    }
    report["notes"] = list({(n["code"], n["message"]): n for n in notes}.values())
    report["verdict"] = judge(rules, report, models[0]) if rules else None
    report["findings"] = findings(report)
    return report


def _cannot_refit(reason: str) -> Note:
    return note(
        "cannot_refit", f"`stability` is null. The model cannot be refitted, because {reason}."
    )


def _recipe(loaded: Loaded, notes: list[Note]) -> EstimatorTemplate | None:
    try:
        if loaded.model.n_outputs > 1:
            raise CannotRefit("it has several outputs")
        return template_of(loaded.state)
    except CannotRefit as reason:
        notes.append(_cannot_refit(str(reason)))
        return None


def _unsent(training: Any, champion: Any, policy: Any) -> list[Note]:
    parts = {"stability": ("training", training), "comparison": ("champion", champion)}
    parts["verdict"] = ("policy", policy)
    return [
        note(f"no_{part}", f"`{section}` is null, because no `{part}` was sent.")
        for section, (part, given) in parts.items()
        if given is None
    ]


def _hashes(loaded: list[Loaded], files: dict[str, Any]) -> list[InputHash]:
    hashes: list[InputHash] = [
        {"part": part, "name": one.model.name, "sha256": one.sha256()}
        for part, one in zip(("models", "champion"), loaded, strict=False)
    ]
    for part, file in files.items():
        is_file = isinstance(file, File)
        name, sha256 = (file.name, hash_of(file)()) if is_file else (part, None)
        hashes.append({"part": part, "name": name, "sha256": sha256})
    return hashes
