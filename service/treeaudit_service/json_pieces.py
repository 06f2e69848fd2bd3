"""A report as JSON, a piece at a time. Rows share their paths, so the text can dwarf the report."""

from collections.abc import Iterator

import orjson

_OPENED_LEVELS = 3


def json_line(report: object) -> Iterator[bytes]:
    yield from _pieces(report, _OPENED_LEVELS)
    yield b"\n"


def _pieces(value: object, levels: int) -> Iterator[bytes]:
    """Dicts are opened as far as their lists, which is where a report grows."""
    if isinstance(value, list) and value:
        for position, item in enumerate(value):
            yield b"," if position else b"["
            yield orjson.dumps(item)
        yield b"]"
    elif isinstance(value, dict) and value and levels:
        for position, (key, item) in enumerate(value.items()):
            yield (b"," if position else b"{") + orjson.dumps(key) + b":"
            yield from _pieces(item, levels - 1)
        yield b"}"
    else:
        yield orjson.dumps(value)
