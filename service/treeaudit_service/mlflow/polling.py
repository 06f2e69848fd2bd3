"""Queue audits that nobody asked for: on an event, and for each version that lacks a result."""

import time
from collections.abc import Iterator
from datetime import datetime

import sqlalchemy as sa

from ..execution.spool import Spool
from ..execution.tasks import Task
from ..jobs.queues import JobQueue, enqueue
from ..jobs.records import Job
from ..jobs.store import UNFINISHED, Store
from ..jobs.tables import jobs
from ..logs import log
from ..problems import Problem
from ..settings import Settings
from .client import Mlflow, ModelVersion
from .registered import RegisteredVersion
from .tags import REQUEST, STARTED, has_own_result, request_of

_WEBHOOK_HEAD_START_SECONDS = 60
_POLLS_BEFORE_RETRY = 10


def automatic_audit(workspace: object, name: object, version: object) -> Task:
    registered = RegisteredVersion.model_validate(
        {"workspace": workspace, "name": name, "version": str(version), "write_back": True}
    )
    return Task(analysis="audit", options={}, registered=registered)


def enqueue_once(store: Store, queue: JobQueue, task: Task, key: str) -> Job:
    """A job reads the tags when it starts, so one that waits serves every event until then."""
    waiting = _jobs_by_task(store, jobs.c.status == "queued").get(task.model_dump_json())
    if waiting and not store.find("", key):
        return store.get("", waiting)
    return enqueue(store, queue, "", task, Spool(), key)


def _jobs_by_task(store: Store, which: sa.ColumnElement[bool]) -> dict[str, str]:
    """The ids of jobs that belong to no key, by the JSON of their tasks."""
    query = sa.select(jobs.c.task, jobs.c.id).where(which, jobs.c.owner == "")
    with store.database.transaction(writes=False) as connection:
        return {row.task: row.id for row in connection.execute(query)}


def poll(settings: Settings, store: Store, queue: JobQueue) -> None:
    retry_before = time.time() - _POLLS_BEFORE_RETRY * (settings.mlflow_poll_seconds or 0)
    # Half of the queue stays free for callers, however large the registry's backlog.
    room = (settings.max_queued_jobs + 1) // 2 - store.counts()["queued"]
    under_way = _jobs_by_task(store, UNFINISHED)
    for workspace, version in _without_results(settings):
        if room <= 0:
            return
        task = automatic_audit(workspace, version.name, version.version)
        if task.model_dump_json() in under_way:
            continue
        change = f"{version.tags.get(REQUEST)} to {request_of(version)}"
        key = f"version:{workspace}:{version.created}:{change}"
        if job := store.find("", key):
            finished = job["finished_at"]
            if not finished or datetime.fromisoformat(finished).timestamp() > retry_before:
                continue
            # It ended without leaving a tag, or the tag was removed.
            store.delete("", job["id"])
        enqueue(store, queue, "", task, Spool(), key)
        room -= 1


def _without_results(settings: Settings) -> Iterator[tuple[str | None, ModelVersion]]:
    with Mlflow(settings) as mlflow:
        workspaces = mlflow.workspaces()
    for workspace in workspaces:
        try:
            with Mlflow(settings, workspace) as mlflow:
                yield from ((workspace, v) for v in mlflow.versions() if _is_due(v, settings))
        except Problem as problem:  # one that is closed to us must not hold up the others
            fields = {"code": problem.code, "workspace": workspace}
            log.warning("polling failed", extra={"fields": fields})


def _is_due(version: ModelVersion, settings: Settings) -> bool:
    age = time.time() - version.created
    is_webhooks = settings.mlflow_webhook_secret and age < _WEBHOOK_HEAD_START_SECONDS
    if is_webhooks or not version.is_ready or has_own_result(version):
        return False
    try:  # a request may be auditing it, which leaves no trace among the jobs
        started = datetime.fromisoformat(version.tags[STARTED]).timestamp()
    except (KeyError, ValueError):
        return True
    return abs(time.time() - started) > settings.max_seconds
