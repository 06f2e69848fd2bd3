"""A report as JSON, as a page or as text. Each is made from the report alone."""

from typing import Any

import orjson

from ..options import Format
from .html import report_page, upload_page
from .text import summary

__all__ = ["render", "upload_page"]


def render(analysis: str, report: Any, format: Format) -> bytes:
    if format == "json":
        return orjson.dumps(report, option=orjson.OPT_APPEND_NEWLINE)
    return (report_page if format == "html" else summary)(analysis, report).encode()
