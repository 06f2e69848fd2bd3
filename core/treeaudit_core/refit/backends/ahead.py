"""Refits on several threads, for fits that spend their time in compiled loops."""

from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from itertools import islice
from typing import TypeVar

from ..samples import Sample
from ..training_data import TrainingData

T = TypeVar("T")

# Below this many cells a refit is mostly Python, and threads only take turns.
_FEWEST_CELLS = 40_000
_MOST_CELLS = 2**26  # in all threads together, each of which needs about 10 bytes for a cell
_AHEAD = 8  # refits under way or waiting, for each thread


@contextmanager
def fitting_ahead(
    fit: Callable[[Sample], T], samples: Sequence[Sample], data: TrainingData, workers: int
) -> Iterator[Iterator[T]]:
    """The results in order. Threads start at once, and run only a little ahead of the reader."""
    cells = data.table.n_rows * len(data.model.columns)
    if workers < 2 or cells < _FEWEST_CELLS:
        yield map(fit, samples)
        return
    workers = min(workers, max(_MOST_CELLS // cells, 2))
    pool = ThreadPoolExecutor(workers)
    futures = (pool.submit(fit, sample) for sample in samples)
    waiting = deque(islice(futures, _AHEAD * workers))

    def results() -> Iterator[T]:
        while waiting:
            waiting.extend(islice(futures, 1))
            yield waiting.popleft().result()

    try:
        yield results()
    finally:
        pool.shutdown(cancel_futures=True)
