"""Choose where a request's work runs, so that long work never holds up short work."""

import asyncio
import contextlib
import dataclasses
from collections import Counter
from collections.abc import Awaitable, Callable
from functools import partial
from typing import Any

from treeaudit_core import InputError
from treeaudit_core.errors import NeedsWorker
from treeaudit_core.limits import InlineLimits

from ..problems import Problem, busy
from ..settings import Settings
from .spool import Payload
from .tasks import Result, Task, UploadPart, analyse, finish, run_task
from .warm_up import sample_tree
from .workers import Abandoned, Workers

# Bare trees and forests this small are read in a few milliseconds at the worst.
_INLINE = {"max_models": 8, "max_nodes": 20_000, "max_features": 4_000, "max_inflated_bytes": 2**21}
_INLINE_BYTES = 2**17
_LONG_BYTES = 2**26
_LONG_WORKERS = 2
_LONG_NICENESS = 5


class Dispatcher:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        limits = dataclasses.asdict(settings.limits())
        self._inline = InlineLimits(**{k: min(v, _INLINE.get(k, v)) for k, v in limits.items()})
        caps = settings.max_memory_bytes, settings.max_seconds
        self.lanes = {
            "short": Workers(settings.workers, *caps),
            "long": Workers(_LONG_WORKERS, *caps, _LONG_NICENESS),
        }
        self.waiting: Counter[str] = Counter()
        for lane in self.lanes.values():
            lane.await_start()
        tree = self.lanes["short"].call(sample_tree)
        part = UploadPart(field="models", name="sample", start=0, stop=len(tree))
        with contextlib.suppress(Problem):
            self._run_inline(Task(analysis="complexity", options={}, parts=[part]), tree)

    async def run(
        self, task: Task, payload: Payload, size: int, hung_up: Callable[[], Awaitable[Any]]
    ) -> Result:
        is_small = task.analysis == "complexity" and size <= _INLINE_BYTES
        if is_small and (result := self._run_inline(task, payload)):
            return result
        refits = any(part.field == "training" for part in task.parts)
        lane = "long" if refits or task.registered or size > _LONG_BYTES else "short"
        return await self.call(lane, hung_up, run_task, task, payload, self._settings)

    def _run_inline(self, task: Task, payload: Payload) -> Result | None:
        try:
            return finish(task, analyse(task, payload, self._inline))
        except NeedsWorker:
            return None
        except InputError as error:
            raise Problem.of(error) from None

    async def call(
        self,
        lane: str,
        hung_up: Callable[[], Awaitable[Any]],
        function: Callable[..., Result],
        *arguments: Any,
    ) -> Result:
        most = self._settings.max_waiting_requests
        if self.waiting[lane] >= (most if lane == "short" else max(most // 8, 1)):
            raise busy("requests waiting")
        workers, gone = self.lanes[lane], asyncio.ensure_future(hung_up())
        call = partial(workers.call, function, *arguments, watch=lambda _: not gone.done())
        work = asyncio.get_running_loop().run_in_executor(workers.threads, call)
        self.waiting[lane] += 1
        try:
            await asyncio.wait([work, gone], return_when=asyncio.FIRST_COMPLETED)
            if not work.done():
                raise Abandoned
            return work.result()
        finally:
            self.waiting[lane] -= 1
            work.cancel()
            gone.cancel()

    def close(self) -> None:
        for lane in self.lanes.values():
            lane.close()
