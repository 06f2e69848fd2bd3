"""A request as data, and the one function that carries it out for requests and jobs alike."""

from typing import Any, Literal, NamedTuple

import orjson
from pydantic import BaseModel

import treeaudit_core
from treeaudit_core import File, Limits
from treeaudit_core.options import Progress

from ..mlflow.audit import RegisteredVersion, audit_registered
from ..options import Format
from ..problems import Problem
from ..rendering import render
from ..settings import Settings
from .spool import Payload, open_payload

Analysis = Literal["complexity", "stability", "explanations", "audit"]


class UploadPart(BaseModel):
    field: str
    name: str
    start: int
    stop: int


class Task(BaseModel):
    """Jobs store this as JSON, so a field is never renamed and a new one needs a default."""

    analysis: Analysis
    options: dict[str, Any]
    parts: list[UploadPart] = []
    registered: RegisteredVersion | None = None
    enforce: bool = False
    format: Format = "json"


class Result(NamedTuple):
    body: bytes
    verdict: str | None


def analyse(
    task: Task, payload: Payload, limits: Limits, workers: int = 1, progress: Progress | None = None
) -> Any:
    data = open_payload(payload)
    files = [(part.field, File(part.name, data[part.start : part.stop])) for part in task.parts]
    models = [file for field, file in files if field == "models"]
    arguments = task.options | {field: file for field, file in files if field != "models"}
    if task.analysis == "audit":
        arguments |= {"workers": workers, "progress": progress}
    return getattr(treeaudit_core, task.analysis)(models, **arguments, limits=limits)


def run_task(task: Task, payload: Payload, settings: Settings, progress: Progress) -> Result:
    if task.registered:
        return finish(task, audit_registered(task.registered, task.options, settings))
    return finish(task, analyse(task, payload, settings.limits(), settings.workers, progress))


def reformat(task: Task, stored: Payload, progress: Progress) -> Result:
    """A job's stored report, in the format that ``task`` names."""
    return finish(task, orjson.loads(open_payload(stored)))


def finish(task: Task, report: Any) -> Result:
    verdict = report.get("verdict")
    status = verdict and verdict["status"]
    if task.enforce and status == "fail" and task.format == "json":
        failed = " ".join(c["message"] for c in verdict["checks"] if c["result"] == "fail")
        report = Problem(409, "policy_failed", failed).body() | report
    return Result(render(task.analysis, report, task.format), status)
