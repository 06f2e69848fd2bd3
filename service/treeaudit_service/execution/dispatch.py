"""Choose where a request's work runs, so that long work never holds up short work."""

import asyncio
from collections import Counter
from collections.abc import Awaitable, Callable
from functools import partial
from typing import Any

from ..problems import busy
from ..settings import Settings
from .spool import Payload
from .tasks import Result, Task, run_request
from .workers import Abandoned, Workers

_LONG_BYTES = 2**26
_LONG_WORKERS = 2
_LONG_NICENESS = 5


class Dispatcher:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        caps = settings.max_memory_bytes, settings.max_seconds
        self.lanes = {
            "short": Workers(settings.workers, *caps),
            "long": Workers(_LONG_WORKERS, *caps, _LONG_NICENESS),
        }
        self.waiting: Counter[str] = Counter()
        for lane in self.lanes.values():
            lane.await_start()

    async def run(
        self, task: Task, payload: Payload, size: int, hung_up: Callable[[], Awaitable[Any]]
    ) -> Result:
        is_long = any(part.field == task.entry.long_with for part in task.parts)
        lane = "long" if is_long or task.registered or size > _LONG_BYTES else "short"
        return await self.call(lane, hung_up, run_request, task, payload, self._settings)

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
