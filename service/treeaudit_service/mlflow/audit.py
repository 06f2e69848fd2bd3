"""Audit a registered version as its tags ask, and write the result back to it."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from treeaudit_core import File, InputError
from treeaudit_core.analyses.audit import AUDIT, AuditInputs, AuditOptions
from treeaudit_core.errors import quote
from treeaudit_core.files import as_file
from treeaudit_core.limits import Budget
from treeaudit_core.options import Progress, Resources
from treeaudit_core.reports.audit import AuditReport
from treeaudit_core.reports.common import Note, note

from ..problems import Problem
from ..settings import Settings
from . import results, tags
from .artifacts import Artifacts, NoSuchArtifact
from .client import Mlflow, ModelVersion, NotFound
from .flavors import LoggedModel
from .registered import RegisteredVersion

_MOST_ROUNDS = 3


def check_policy(settings: Settings) -> None:
    """A bad policy stops the start. Later it would have every version tagged as not auditable."""
    if settings.mlflow_policy:
        from treeaudit_core.policy import read_policy

        read_policy(as_file(settings.mlflow_policy, "policy"), Budget(settings.limits()))


def audit_registered(
    wanted: RegisteredVersion,
    options: AuditOptions,
    settings: Settings,
    progress: Progress,
) -> AuditReport:
    """Those ``options`` that were set take the place of the version's tags."""
    resources = Resources(limits=settings.limits(), workers=settings.workers, progress=progress)
    with Mlflow(settings, wanted.workspace) as mlflow:
        auditor = _Auditor(mlflow, options.model_dump(exclude_unset=True), settings, resources)
        version = mlflow.version(wanted)
        outcome = auditor.tagged(version) if wanted.write_back else auditor.outcome(version)
    if isinstance(outcome, Problem):
        raise outcome
    return outcome


@dataclass
class _Extras:
    """Inputs that nobody asked for. A bad one costs its own section, not the audit."""

    files: dict[str, File] = field(default_factory=dict)
    notes: list[Note] = field(default_factory=list)

    def leave_out(self, part: str, error: InputError) -> None:
        what = "input example" if part == "rows" else part
        self.files.pop(part, None)
        self.notes = [note("registry_input_unusable", f"The {what} was left out. {error.detail}")]


@dataclass(frozen=True)
class _Auditor:
    mlflow: Mlflow
    overrides: Mapping[str, object]
    settings: Settings
    resources: Resources

    def tagged(self, version: ModelVersion) -> AuditReport | Problem:
        results.begin(self.mlflow, version)
        outcome = self.outcome(version)
        for _ in range(_MOST_ROUNDS - 1):  # a script may register first, and then set its tags
            latest = self.mlflow.version(version)
            if tags.requested(latest) == tags.requested(version):
                break
            version, outcome = latest, self.outcome(latest)
        if isinstance(outcome, Problem):
            results.write_refusal(self.mlflow, version, outcome)
        else:
            results.write_report(self.mlflow, version, outcome)
        return outcome

    def outcome(self, version: ModelVersion) -> AuditReport | Problem:
        """The report, or what is wrong with the version. The registry's own faults are raised."""
        try:
            return self._report(version)
        except InputError as error:
            error.cause = tags.worded_as_tags(error.cause)
            return Problem.of(error)
        except Problem as problem:
            if problem.status not in (413, 422):
                raise
            return problem

    def _report(self, version: ModelVersion) -> AuditReport:
        options = tags.options_of(version, self.overrides)
        artifacts = Artifacts(self.mlflow, version)
        logged = LoggedModel(artifacts)
        given = {"model": logged.model(), **_tables(version, artifacts)}
        # An example has a handful of rows, which must not stand in for a table of real ones.
        extras = self._extras(version, logged if len(given) == 1 else None)
        while True:
            inputs = AuditInputs(policy=self.settings.mlflow_policy, **given, **extras.files)
            try:
                report = AUDIT.outcome(inputs, options, self.resources).report
            except InputError as error:
                if not extras.files:
                    raise
                extras.leave_out(list(extras.files)[-1], error)
            else:
                report["notes"] += extras.notes
                return report

    def _extras(self, version: ModelVersion, with_example: LoggedModel | None) -> _Extras:
        extras = _Extras()
        try:
            champion = self.mlflow.aliased(version.name, "champion")
        except NotFound:
            champion = version
        if champion.version == version.version:
            message = "No other version holds the alias `champion`, so there is no comparison."
            return _Extras(notes=[note("no_champion_alias", message)])
        try:
            extras.files["champion"] = LoggedModel(Artifacts(self.mlflow, champion)).model()
            if with_example and (rows := with_example.example()):
                extras.files["rows"] = rows
        except InputError as error:
            extras.leave_out("rows" if extras.files else "champion", error)
        return extras


def _tables(version: ModelVersion, artifacts: Artifacts) -> dict[str, File]:
    tables = {}
    for name, path in tags.requested(version).items():
        try:
            if name in tags.TABLES:
                tables[tags.TABLES[name]] = artifacts.of_run(path.strip())
        except NoSuchArtifact as why:
            raise InputError("invalid_tag", f"`{name}` is {quote(path)}. {why}") from None
    return tables
