"""Worker processes with a deadline and a memory cap.

Each worker has a pipe of its own. In a pool they would share one, and a worker killed while it
writes would block the others; here that costs one call, and the worker is replaced.
"""

import contextlib
import os
import queue
import resource
import signal
import sys
import time
from collections.abc import Callable
from concurrent.futures import BrokenExecutor, ThreadPoolExecutor
from multiprocessing.connection import Connection, wait
from typing import Any, TypeVar

from treeaudit_core import InputError
from treeaudit_core.parent_watch import exit_with_parent

from ..logs import describe_fault, log
from ..problems import Problem, internal_error
from .forkserver import CONTEXT

T = TypeVar("T")
Watch = Callable[[tuple[int, int] | None], bool]  # gets the progress; False abandons the call

_TICK_SECONDS = 0.1


class Abandoned(Exception):
    """Nobody wants the result any more."""


class WorkerDied(Problem):
    pass


def _died(how: str) -> WorkerDied:
    return WorkerDied(
        503,
        "worker_died",
        f"The worker process died ({how}). Try again. If it happens again, the input needs more "
        "memory than the machine has: send less at a time.",
    )


def _serve(connection: Connection, memory_bytes: int, niceness: int) -> None:
    from .warm_up import rehearse

    os.setpgid(0, 0)  # so that its own children can be killed with it
    os.nice(niceness)
    exit_with_parent()
    rehearse()  # touch the shared pages now, so that the first request does not pay for it
    if sys.platform == "linux":
        resource.setrlimit(resource.RLIMIT_DATA, (memory_bytes, memory_bytes))
    with contextlib.suppress(EOFError, BrokenPipeError):
        connection.send(("ready", None))
        while True:
            connection.send(_answer(connection, *connection.recv()))


def _answer(connection: Connection, function: Any, arguments: Any) -> tuple[str, Any]:
    try:
        return "result", function(*arguments, lambda *done: connection.send(("progress", done)))
    except InputError as error:
        return "problem", Problem.of(error)
    except Problem as problem:
        return "problem", problem
    except MemoryError:
        return "memory", None
    except BrokenExecutor:
        return "problem", _died("a refit process was killed")
    except Exception as error:
        return "fault", describe_fault(error)


class _Worker:
    def __init__(self, memory_bytes: int, niceness: int) -> None:
        self.connection, theirs = CONTEXT.Pipe()
        self.process = CONTEXT.Process(target=_serve, args=(theirs, memory_bytes, niceness))
        self.process.start()
        theirs.close()
        self.is_ready = False

    def receive(self, timeout: float | None) -> tuple[str, Any] | None:
        ready = wait([self.connection, self.process.sentinel], timeout)
        if ready and self.connection not in ready:
            raise EOFError
        return self.connection.recv() if ready else None

    def await_start(self) -> None:
        if not self.is_ready:
            self.receive(None)
            self.is_ready = True

    def kill(self) -> None:
        if self.process.is_alive() and self.process.pid:
            with contextlib.suppress(ProcessLookupError, PermissionError):
                os.killpg(self.process.pid, signal.SIGKILL)
            self.process.kill()
        self.process.join()
        self.connection.close()


class Workers:
    """One lane of workers. ``call`` blocks, so async code runs it on ``threads``."""

    def __init__(self, count: int, memory_bytes: int, seconds: float, niceness: int = 0) -> None:
        self._count, self._seconds = count, seconds
        self._memory_bytes, self._niceness = memory_bytes, niceness
        self.threads = ThreadPoolExecutor(count, "worker")
        self._idle: queue.LifoQueue[_Worker] = queue.LifoQueue()
        self._closed = False
        self.deaths = 0
        for _ in range(count):
            self._idle.put(self._start())

    def _start(self) -> _Worker:
        return _Worker(self._memory_bytes, self._niceness)

    def await_start(self) -> None:
        for worker in list(self._idle.queue):
            worker.await_start()

    def call(self, function: Callable[..., T], *arguments: Any, watch: Watch | None = None) -> T:
        """Run ``function(*arguments, progress)`` in a worker."""
        worker, is_fit = self._idle.get(), False
        try:
            if not worker.process.is_alive():  # it died while idle, which need cost nothing
                worker.kill()
                worker = self._start()
            kind, value = self._converse(worker, (function, arguments), watch)
            is_fit = kind != "memory"
        except (EOFError, OSError):
            worker.kill()
            self.deaths += 1
            raise _died(f"exit code {worker.process.exitcode}") from None
        finally:
            self._release(worker, is_fit)
        if kind == "result":
            return value  # type: ignore[no-any-return]
        if kind == "fault":
            log.error("fault in a worker", extra={"fields": value})
            raise internal_error()
        raise value or _over(f"{self._memory_bytes:,} bytes of memory", "max_memory_bytes")

    def _converse(self, worker: _Worker, call: Any, watch: Watch | None) -> tuple[str, Any]:
        worker.await_start()
        worker.connection.send(call)
        deadline, progress = time.monotonic() + self._seconds, None
        while True:
            kind, value = worker.receive(_TICK_SECONDS) or ("progress", progress)
            if kind != "progress":
                return kind, value
            progress = value
            if self._closed or (watch and not watch(progress)):
                raise Abandoned
            if time.monotonic() > deadline:
                raise _over(f"{self._seconds:g} seconds", "max_seconds (for jobs, max_job_seconds)")

    def _release(self, worker: _Worker, is_fit: bool) -> None:
        try:
            if not is_fit:
                worker.kill()
                worker = worker if self._closed else self._start()
        finally:
            self._idle.put(worker)

    def close(self) -> None:
        self._closed = True
        self.threads.shutdown(cancel_futures=True)
        for _ in range(self._count):
            self._idle.get().kill()


def _over(limit: str, setting: str) -> Problem:
    return Problem(
        413,
        "memory_exceeded" if "memory" in setting else "deadline_exceeded",
        f"The work went over its limit of {limit} and was stopped. Send less at a time, ask for "
        f"fewer refits, or raise the setting {setting}.",
    )
