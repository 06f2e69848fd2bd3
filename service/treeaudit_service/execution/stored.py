"""An outcome as a job stores it: the report as one line of JSON, then a zip of any attachments."""

import io
import re
import zipfile
from collections.abc import Iterable, Iterator
from functools import partial

import orjson

from treeaudit_core.analyses.analysis import Outcome


def pack(outcome: Outcome[object]) -> bytes:
    report = orjson.dumps(outcome.report, option=orjson.OPT_APPEND_NEWLINE)
    if not outcome.attachments:
        return report
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, make in outcome.attachments.items():
            archive.writestr(name, make())
    return report + buffer.getvalue()


def unpack(stored: memoryview) -> Outcome[object]:
    newline = re.search(b"\n", stored)
    end = newline.end() if newline else len(stored)
    report = orjson.loads(stored[:end])
    if end == len(stored):
        return Outcome(report)
    archive = zipfile.ZipFile(io.BytesIO(stored[end:]))
    return Outcome(report, {name: partial(archive.read, name) for name in archive.namelist()})


def report_chunks(stored: Iterable[bytes]) -> Iterator[bytes]:
    """The JSON report alone, without parsing it."""
    for chunk in stored:
        end = chunk.find(b"\n") + 1
        yield chunk[:end] if end else chunk
        if end:
            return
