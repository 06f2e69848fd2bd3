"""Settings of the interpreter and the allocator, for a process that has finished warming up."""

import ctypes
import gc
import platform
import sys

_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD, _M_ARENA_MAX = -1, -3, -8


def tune_process() -> None:
    # Parsing a schema makes many objects and no cycles, and collecting would copy shared pages.
    gc.freeze()
    gc.set_threshold(50_000)
    # A thread that comes back from a compiled loop should not wait 5 ms for the GIL.
    sys.setswitchinterval(0.00002)
    if platform.libc_ver()[0] == "glibc":
        # Keep some freed memory. Faulting it in afresh for each request costs more than the work.
        ctypes.CDLL(None).mallopt(_M_MMAP_THRESHOLD, 32 * 2**20)
        ctypes.CDLL(None).mallopt(_M_TRIM_THRESHOLD, 64 * 2**20)
        # Otherwise each thread keeps freed memory that no other thread can use.
        ctypes.CDLL(None).mallopt(_M_ARENA_MAX, 1)
