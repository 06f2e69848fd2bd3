"""Named bytes: the one form in which files enter the library."""

import io
import mmap
import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from .errors import InputError


@dataclass(frozen=True)
class File:
    """The content of a file, with the name that reports and errors should use for it."""

    name: str
    data: bytes | memoryview


def map_file(path: str | os.PathLike[str]) -> memoryview:
    """The content of a file without a copy of it. Pipes and empty files cannot be mapped."""
    try:
        with Path(path).open("rb") as stream:
            if os.fstat(stream.fileno()).st_size == 0:
                return memoryview(stream.read())
            return memoryview(mmap.mmap(stream.fileno(), 0, access=mmap.ACCESS_READ))
    except OSError as error:
        raise InputError(
            "unreadable_file", f"Cannot read {os.fspath(path)}: {error.strerror}. Check the path."
        ) from None


def as_file(source: object, default_name: str) -> File | None:
    """``source`` as a File, or None if it is a live object such as an estimator."""
    if isinstance(source, File):
        return source
    if isinstance(source, bytes | bytearray | memoryview):
        return File(default_name, memoryview(source))
    if isinstance(source, str | os.PathLike):
        return File(Path(source).name, map_file(source))
    return None


def open_stream(data: bytes | memoryview) -> Any:
    """Copying a small buffer costs less than reading it through Python."""
    return io.BytesIO(data) if len(data) < 2**18 else Stream(data)


class Stream(io.RawIOBase):
    """A seekable stream over a buffer. BytesIO would copy it."""

    def __init__(self, data: bytes | memoryview) -> None:
        self._data = memoryview(data)
        self._position = 0

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = 0) -> int:
        position = offset + (0, self._position, len(self._data))[whence]
        if position < 0:
            raise OSError("seek before the start")
        self._position = position
        return position

    def readinto(self, buffer: Any) -> int:
        piece = self._data[self._position : self._position + len(buffer)]
        buffer[: len(piece)] = piece
        self._position += len(piece)
        return len(piece)
