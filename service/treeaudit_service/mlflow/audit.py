"""Audit a registered version, and write the result back to it."""

import re
from contextlib import ExitStack, closing
from typing import Any

import yaml

from treeaudit_core import File, InputError
from treeaudit_core.analyses.audit import AUDIT, AuditInputs, AuditOptions
from treeaudit_core.files import as_file
from treeaudit_core.limits import Budget
from treeaudit_core.options import Resources
from treeaudit_core.reports.audit import AuditReport
from treeaudit_core.reports.common import Note, note

from ..catalog import render
from ..execution.spool import Spool, open_payload
from ..problems import Problem
from ..settings import Settings
from .client import Mlflow, NotFound, tags_of
from .registered import PREFIX, STATUS_TAG, RegisteredVersion

_LARGEST_MLMODEL = 2**22


def check_policy(settings: Settings) -> None:
    """A bad policy stops the start. Later it would have every version tagged as not auditable."""
    if settings.mlflow_policy:
        from treeaudit_core.policy import read_policy

        read_policy(as_file(settings.mlflow_policy, "policy"), Budget(settings.limits()))


class _Files:
    """One version's files."""

    def __init__(self, mlflow: Mlflow, version: dict[str, Any], stack: ExitStack) -> None:
        self._mlflow, self._version, self._stack = mlflow, version, stack
        self._label = f"{version['name']}/{version['version']}"
        try:
            text = self._fetch("MLmodel").data[:_LARGEST_MLMODEL]
            # BaseLoader makes only strings, lists and dicts. The trusted types in it are ignored.
            self._description = yaml.load(str(text, "utf-8"), yaml.BaseLoader)
        except (yaml.YAMLError, UnicodeError, RecursionError):
            raise self._refusal("damaged_model", "Its MLmodel file is not YAML.") from None

    def _refusal(self, code: str, cause: str) -> InputError:
        error = InputError(
            code,
            f"{cause} Log the model with mlflow.sklearn.log_model(model, serialization_format="
            '"skops", skops_trusted_types=[...]) and register that.',
        )
        error.file = self._label
        return error

    def _entry(self, *path: str) -> str | None:
        value = self._description
        for key in path:
            value = value.get(key) if isinstance(value, dict) else None
        return value if isinstance(value, str) else None

    def _fetch(self, path: str) -> File:
        spool = self._stack.enter_context(Spool())
        try:
            self._mlflow.download(self._version, path, spool)
        except NotFound:
            raise self._refusal("no_models", f"It has no file {path[:100]!r}.") from None
        return File(f"{self._label}/{path}", open_payload(spool.payload()))

    def model(self) -> File:
        path = self._entry("flavors", "sklearn", "pickled_model")
        if path is None:
            raise self._refusal("unsupported_model", "It has no scikit-learn flavor.")
        if self._entry("flavors", "sklearn", "serialization_format") != "skops":
            raise self._refusal(
                "pickle_refused", "It is stored as a pickle, which is never loaded."
            )
        return self._fetch(path)

    def example(self) -> File | None:
        path = self._entry("saved_input_example_info", "artifact_path")
        return self._fetch(path) if path else None


def audit_registered(
    wanted: RegisteredVersion, options: AuditOptions, settings: Settings
) -> AuditReport:
    with ExitStack() as stack:
        mlflow = stack.enter_context(closing(Mlflow(settings)))
        version = mlflow.version(wanted.name, wanted.version, wanted.alias)
        try:
            report = _audit(mlflow, version, options, settings, stack)
        except (InputError, Problem) as error:
            if wanted.write_back and getattr(error, "status", 422) in (413, 422):
                _tag(mlflow, version, {"detail": error.detail, "status": "not_auditable"})
            raise
        if wanted.write_back:
            _write_back(mlflow, version, report)
        return report


def _audit(
    mlflow: Mlflow,
    version: dict[str, Any],
    options: AuditOptions,
    settings: Settings,
    stack: ExitStack,
) -> AuditReport:
    """A bad champion or input example costs its own section, not the audit."""
    files, notes = _Files(mlflow, version, stack), list[Note]()
    model, optional = files.model(), dict[str, File]()
    try:
        champion = mlflow.version(version["name"], None, "champion")
    except NotFound:
        champion = version
    try:
        if champion["version"] == version["version"]:
            message = "No other version holds the alias `champion`, so there is no comparison."
            notes.append(note("no_champion_alias", message))
        else:
            optional["champion"] = _Files(mlflow, champion, stack).model()
            if rows := files.example():
                optional["rows"] = rows
    except InputError as error:
        notes = [_left_out("rows" if optional else "champion", error)]
    while True:
        try:
            inputs = AuditInputs(model=model, policy=settings.mlflow_policy, **optional)
            report = AUDIT.outcome(inputs, options, Resources(limits=settings.limits())).report
        except InputError as error:
            if not optional:
                raise
            notes = [_left_out(optional.popitem()[0], error)]
        else:
            report["notes"] += notes
            return report


def _left_out(part: str, error: InputError) -> Note:
    what = "input example" if part == "rows" else part
    return note("registry_input_unusable", f"The {what} was left out. {error.detail}")


def _write_back(mlflow: Mlflow, version: dict[str, Any], report: AuditReport) -> None:
    # Copies of a version share its folder, so the path names the version.
    name = re.sub(r"[^\w-]", "_", version["name"], flags=re.ASCII)
    path = f"treeaudit/{name}-{version['version']}/report"
    files = {f"{path}.{kind}": render("audit", report, kind) for kind in ("json", "html")}
    try:
        stored = f"{path}.json" if mlflow.upload(version, files) else None
    except Problem as problem:
        if problem.status == 503:
            raise
        stored = None
    model, comparison = report["model"], report["comparison"]
    tags = {
        "verdict": report["verdict"]["status"] if report["verdict"] else "none",
        "sha256": model["sha256"],
        "fingerprint": model["fingerprint"],
        **model["complexity"],
        **model["totals"],
        "decision_changed": comparison
        and comparison["rows"]
        and comparison["rows"]["decision_changed"],
        "detail": report["findings"][0]["text"],
        "report": stored or "not stored: MLflow does not proxy this store, or refused the upload",
        "status": "audited",
    }
    _tag(mlflow, version, tags)


def _tag(mlflow: Mlflow, version: dict[str, Any], tags: dict[str, object]) -> None:
    """Old tags go first and the status comes last, so that a status vouches for all the others."""
    old = [key for key in tags_of(version) if key.startswith(PREFIX)]
    for key in sorted(old, key=STATUS_TAG.__ne__):
        mlflow.delete_tag(version, key)
    for key, value in tags.items():
        if value is not None:
            mlflow.set_tag(version, PREFIX + key, str(value))
