"""Chores that every API process repeats. Doing one twice is harmless."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from ..logs import log
from ..problems import Problem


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
