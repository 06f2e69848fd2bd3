"""Disk space kept back beside an SQLite store. SQLite writes to its log even to erase."""

import os
from contextlib import suppress
from pathlib import Path

# Room to merge a full log into the file, and then to log the erasure of one chunk.
_BYTES = 2**24


class Reserve:
    def __init__(self, database_file: str | None) -> None:
        self._path = Path(f"{database_file}-reserve") if database_file else None

    def hold(self) -> None:
        """Raises OSError if the disk has no room for it."""
        if self._path and not (self._path.exists() and self._path.stat().st_size == _BYTES):
            self._path.write_bytes(os.urandom(_BYTES))  # a file system may compress zeros away

    def release(self) -> None:
        if self._path:
            with suppress(OSError):
                self._path.unlink()
