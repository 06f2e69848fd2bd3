"""A map on several threads, for work that spends its time in compiled loops."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from itertools import islice
from typing import TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")


@contextmanager
def mapped_ahead(
    work: Callable[[Item], Result], items: Iterable[Item], threads: int, ahead: int
) -> Iterator[Iterator[Result]]:
    """The results in order. Each thread starts at once, at most ``ahead`` items before the reader.

    ``items`` is advanced only in the reader's thread, which does all the work if ``threads`` is 1.
    """
    if threads < 2:
        yield map(work, items)
        return
    pool = ThreadPoolExecutor(threads)
    futures = (pool.submit(work, item) for item in items)
    waiting = deque(islice(futures, ahead * threads))

    def results() -> Iterator[Result]:
        while waiting:
            waiting.extend(islice(futures, 1))
            yield waiting.popleft().result()

    try:
        yield results()
    finally:
        pool.shutdown(cancel_futures=True)
