"""Audit each version that has no result, for when webhooks are lost or cannot reach us."""

import time
from contextlib import closing
from datetime import datetime

from ..execution.spool import Spool
from ..execution.tasks import Task
from ..jobs.queues import JobQueue, enqueue
from ..jobs.store import Store
from ..settings import Settings
from .client import Mlflow, tags_of
from .registered import STATUS_TAG, RegisteredVersion

_WEBHOOK_HEAD_START_SECONDS = 60
_POLLS_BEFORE_RETRY = 10


def automatic_audit(name: object, version: object) -> Task:
    registered = RegisteredVersion.model_validate(
        {"name": name, "version": str(version), "write_back": True}
    )
    return Task(analysis="audit", options={}, registered=registered)


def poll(settings: Settings, store: Store, queue: JobQueue) -> None:
    now = time.time()
    newest = now - _WEBHOOK_HEAD_START_SECONDS if settings.mlflow_webhook_secret else float("inf")
    retry_before = now - _POLLS_BEFORE_RETRY * (settings.mlflow_poll_seconds or 0)
    # Half of the queue stays free for callers, however large the registry's backlog.
    room = (settings.max_queued_jobs + 1) // 2 - store.counts()["queued"]
    with closing(Mlflow(settings)) as mlflow:
        for version in mlflow.versions():
            created = int(version["creation_timestamp"])
            is_ready = version.get("status", "READY") == "READY" and created / 1000 <= newest
            if room <= 0:
                return
            if STATUS_TAG in tags_of(version) or not is_ready:
                continue
            key = f"version:{version['name']}:{version['version']}:{created}"
            if job := store.find("", key):
                finished = job["finished_at"]
                if not finished or datetime.fromisoformat(finished).timestamp() > retry_before:
                    continue
                # It ended without leaving a tag, or the tag was removed.
                store.delete("", job["id"])
            enqueue(
                store, queue, "", automatic_audit(version["name"], version["version"]), Spool(), key
            )
            room -= 1
