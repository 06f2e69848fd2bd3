"""An outcome as a job stores it: the report as one line of JSON, then a zip of any attachments."""

import io
import re
import zipfile
from collections.abc import Iterator
from functools import partial

import orjson

from treeaudit_core.analyses.analysis import Outcome

from ..json_pieces import json_line


def pack(outcome: Outcome[object]) -> Iterator[bytes]:
    yield from json_line(outcome.report)
    if not outcome.attachments:
        return
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, make in outcome.attachments.items():
            archive.writestr(name, make())
    yield buffer.getvalue()


def unpack(stored: memoryview) -> Outcome[object]:
    newline = re.search(b"\n", stored)
    end = newline.end() if newline else len(stored)
    report = orjson.loads(stored[:end])
    if end == len(stored):
        return Outcome(report)
    archive = zipfile.ZipFile(io.BytesIO(stored[end:]))
    return Outcome(report, {name: partial(archive.read, name) for name in archive.namelist()})
