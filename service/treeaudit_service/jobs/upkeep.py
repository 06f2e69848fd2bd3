"""Chores that every API process repeats. Doing one twice is harmless."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from ..logs import log
from ..problems import Problem
from .queues import JobQueue
from .runner import due_jobs
from .store import Store

_ANNOUNCED_AT_ONCE = 20


@contextmanager
def every(seconds: float, chore: Callable[[], None]) -> Iterator[None]:
    stop = threading.Event()

    def repeat() -> None:
        while not stop.is_set():
            try:
                chore()
            except Problem as problem:
                log.warning("upkeep failed", extra={"fields": {"code": problem.code}})
            except Exception:
                log.exception("fault in upkeep")
            stop.wait(seconds)

    thread = threading.Thread(target=repeat, daemon=True)
    thread.start()
    try:
        yield
    finally:
        stop.set()
        thread.join(timeout=5)


def tidy(store: Store, queue: JobQueue) -> None:
    for identifier in due_jobs(store, _ANNOUNCED_AT_ONCE, overdue_by=1):
        queue.announce(identifier)
    store.erase_expired()
