"""Zip members, inflated only on demand and never past the size that they declare."""

import bz2
import lzma
import struct
import zipfile
from typing import Any

from isal import isal_zlib

from ...errors import InputError, damaged, quote
from ...files import open_stream
from ...limits import Budget

_LOCAL_HEADER = struct.Struct("<4s22xHH")
_LZMA_MEMORY = 128 * 2**20
_INFLATE_ERROR: Any = isal_zlib.error


class Zip:
    def __init__(self, data: bytes | memoryview, budget: Budget) -> None:
        self._data = memoryview(data)
        self.budget = budget
        try:
            with zipfile.ZipFile(open_stream(data)) as directory:
                self.members = {member.filename: member for member in directory.infolist()}
                repeated = len(directory.infolist()) != len(self.members)
        except (zipfile.BadZipFile, OSError, ValueError, OverflowError, NotImplementedError):
            raise InputError(
                "truncated_archive",
                f"The file starts as a zip archive, but its directory is missing or broken after "
                f"{len(data):,} bytes. The download or copy was probably cut off: fetch it again. "
                "Sending it as text also breaks it.",
            ) from None
        if repeated:  # readers differ on which one counts, so a report could describe the other
            raise damaged("The archive has two members of the same name", "damaged_archive")

    def member(self, name: str) -> zipfile.ZipInfo:
        if name not in self.members:
            raise damaged(f"The archive lacks its member {quote(name)}", "damaged_archive")
        return self.members[name]

    def head(self, member: zipfile.ZipInfo, size: int) -> bytes:
        return bytes(self._inflate(member, size)[:size])

    def read(self, member: zipfile.ZipInfo) -> bytes | memoryview:
        """The whole member. The caller has already charged its size to the budget."""
        content = self._inflate(member, member.file_size + 1)
        if len(content) != member.file_size or isal_zlib.crc32(content) != member.CRC:
            raise damaged(f"Member {quote(member.filename)} fails its checksum", "damaged_archive")
        return content

    def _inflate(self, member: zipfile.ZipInfo, most: int) -> bytes | memoryview:
        if member.flag_bits & 1:
            raise InputError("encrypted_archive", "The archive has a password. Zip it without one.")
        try:
            magic, name, extra = _LOCAL_HEADER.unpack_from(self._data, member.header_offset)
            if magic != b"PK\x03\x04" or member.header_offset < 0:
                raise ValueError("no local header")
            start = member.header_offset + _LOCAL_HEADER.size + name + extra
            packed = self._data[start : start + member.compress_size]
            return self._decompress(member.compress_type, packed, most)
        except (
            struct.error,
            ValueError,
            OverflowError,
            OSError,
            EOFError,
            _INFLATE_ERROR,
            lzma.LZMAError,
        ):
            raise damaged(
                f"Member {quote(member.filename)} cannot be unpacked", "damaged_archive"
            ) from None

    def _decompress(self, method: int, packed: memoryview, most: int) -> bytes | memoryview:
        if method == zipfile.ZIP_STORED:
            return packed
        if method == zipfile.ZIP_DEFLATED:
            # The decompressor copies the input it leaves over, so give it no more than it can use.
            return isal_zlib.decompressobj(-15).decompress(packed[: 2 * most + 1024], most)
        if method == zipfile.ZIP_BZIP2:
            return bz2.BZ2Decompressor().decompress(packed, most)
        if method == zipfile.ZIP_LZMA:  # as a .lzma stream: five property bytes, size unknown
            stream = b"".join((packed[4:9], b"\xff" * 8, packed[9:]))
            return lzma.LZMADecompressor(lzma.FORMAT_ALONE, _LZMA_MEMORY).decompress(stream, most)
        raise InputError(
            "unsupported_compression",
            f"The archive uses zip compression method {method}. Zip it again with deflate.",
        )
