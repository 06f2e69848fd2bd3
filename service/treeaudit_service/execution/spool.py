"""Bytes on their way to or from a worker: in memory while few, then in a file without a name."""

import errno
import os
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import IO, Self

from treeaudit_core.files import map_file

from ..problems import Problem, disk_full

_IN_MEMORY_BYTES = 2**19
PIECE_BYTES = 2**20
"""The most that the service holds of a response at a time."""
# An unnamed file cannot outlive us, even after kill -9. Workers reach it through /proc.
_HAS_PROC = Path("/proc/self/fd").is_dir()


Payload = bytes | str  # a spool's content, or the path of a file that holds it


def open_payload(payload: Payload) -> memoryview:
    return map_file(payload) if isinstance(payload, str) else memoryview(payload)


class Spool:
    def __init__(self) -> None:
        self.size = 0
        self._memory = bytearray()
        self._file: IO[bytes] | None = None

    def write(self, data: bytes | memoryview) -> None:
        self.size += len(data)
        if self.size <= _IN_MEMORY_BYTES:
            self._memory += data
            return
        try:
            if self._file is None:
                make = tempfile.TemporaryFile if _HAS_PROC else tempfile.NamedTemporaryFile
                self._file = make(prefix="treeaudit-")
                self._file.write(self._memory)
                self._memory.clear()
            self._file.write(data)
            self._file.flush()
        except OSError as error:
            if error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
                raise disk_full() from None
            cause = f"The data cannot be held ({error.strerror}). Check the service's TMPDIR."
            raise Problem(503, "storage_unavailable", cause) from None

    def payload(self) -> Payload:
        if self._file is None:
            return bytes(self._memory)
        return f"/proc/{os.getpid()}/fd/{self._file.fileno()}" if _HAS_PROC else self._file.name

    def chunks(self, size: int = PIECE_BYTES) -> Iterator[bytes]:
        if self._file is None:
            yield bytes(self._memory)
            return
        for start in range(0, self.size, size):
            yield os.pread(self._file.fileno(), size, start)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        if self._file is not None:
            try:
                self._file.close()
            except OSError:  # closing flushes, which fails again on a full disk
                return
