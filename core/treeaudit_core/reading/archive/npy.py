"""An array in a zip member, whose shape is known and checked before its content is inflated."""

import ast
import math
import re
from functools import lru_cache
from typing import Any

import numpy as np

from ...arrays import Array
from ...errors import InputError, damaged, quote
from .zips import Zip

# np.load would inflate before we could check, and its header parser costs more than a small tree.
_HEADER = re.compile(
    rb"\x93NUMPY(?:\x01\x00(..)|[\x02\x03]\x00(....))"
    rb"\{'descr': (.+), 'fortran_order': (True|False), 'shape': \(([\d, ]{0,80})\), \}",
    re.DOTALL,
)
_HEADER_ROOM = 1024


@lru_cache(maxsize=64)
def _dtype(description: bytes) -> np.dtype[Any]:
    return np.lib.format.descr_to_dtype(ast.literal_eval(description.decode()))


class LazyArray:
    def __init__(self, archive: Zip, name: str) -> None:
        self._archive = archive
        self._member = archive.member(name)
        head = archive.head(self._member, _HEADER_ROOM)
        header = _HEADER.match(head, 0, head.find(b"}", 12) + 1)
        try:
            if header is None:
                raise ValueError("no header")
            self.dtype = _dtype(header[3])
            self.shape = tuple(map(int, header[5].replace(b",", b" ").split()))
        except (ValueError, TypeError, SyntaxError, IndexError):
            raise damaged(f"Member {quote(name)} is not a NumPy array", "damaged_archive") from None
        if self.dtype.hasobject:
            raise InputError(
                "pickle_refused",
                f"Member {quote(name)} holds pickled objects, which skops never writes and which "
                "are never loaded here. Save the model again with skops.io.dump.",
            )
        self._fortran = header[4] == b"True"
        self._offset = header.start(3) - len("{'descr': ")
        self._offset += int.from_bytes(header[1] or header[2], "little")
        self.nbytes = math.prod(self.shape) * self.dtype.itemsize
        if self._offset + self.nbytes != self._member.file_size or not self.dtype.itemsize:
            raise damaged(
                f"Member {quote(name)} would unpack to {self._member.file_size:,} bytes, but its "
                f"declared shape {self.shape} needs {self._offset + self.nbytes:,}",
                "array_size_mismatch",
            )
        archive.budget.spend("max_inflated_bytes", self._member.file_size)

    def __array__(self, dtype: object = None, copy: object = None) -> Array:
        flat = np.frombuffer(self._archive.read(self._member), self.dtype, offset=self._offset)
        return flat.reshape(self.shape, order="F" if self._fortran else "C")
