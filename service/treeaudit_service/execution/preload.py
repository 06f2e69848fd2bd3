"""Imported once by the process that workers are forked from, so that each starts warm."""

import os

# Set before the libraries load. Work is spread over processes, and idle threads of BLAS and
# the gigabyte that Arrow's allocator reserves would count against a worker's memory cap.
os.environ |= {"OPENBLAS_NUM_THREADS": "1", "OMP_NUM_THREADS": "1"}
os.environ["MIMALLOC_ARENA_RESERVE"] = "64MiB"

from . import tasks, tuning, warm_up, workers  # noqa: F401

warm_up.warm_up()
tuning.tune_process()
