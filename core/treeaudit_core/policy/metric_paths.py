"""Dotted paths to the numbers of an audit report, checked against its types before any work."""

import types
from collections.abc import Iterator
from functools import cache
from typing import Any, NamedTuple, Union, get_args, get_origin, get_type_hints

from typing_extensions import is_typeddict

from ..reports.audit import AuditReport

_NOT_MEASURES = ("verdict", "findings", "provenance", "notes")
ANY_KEY = "<name>"


class Item(NamedTuple):
    """One entry of a list or map, by its name, its label or, if it has neither, its position."""

    key: str


class Length(NamedTuple):
    pass


Step = str | Item | Length


def _walk(kind: Any, prefix: tuple[Step, ...]) -> Iterator[tuple[Step, ...]]:
    origin, arguments = get_origin(kind), get_args(kind)
    if kind in (int, float, bool):
        yield prefix
    elif origin in (Union, types.UnionType) and str not in arguments:
        for option in arguments:
            yield from _walk(option, prefix)
    elif origin in (list, dict):
        yield (*prefix, Length())
        if not any(isinstance(step, Item) for step in prefix):
            yield from _walk(arguments[-1], (*prefix, Item(ANY_KEY)))
    elif is_typeddict(kind):
        for name, inner in get_type_hints(kind).items():
            if prefix or name not in _NOT_MEASURES:
                yield from _walk(inner, (*prefix, name))


def _spelling(step: Step) -> str:
    return step if isinstance(step, str) else step.key if isinstance(step, Item) else "count"


@cache
def known_paths() -> dict[str, tuple[Step, ...]]:
    return {".".join(map(_spelling, steps)): steps for steps in _walk(AuditReport, ())}


def parse(metric: str) -> tuple[Step, ...] | None:
    """A name may itself hold dots, so it is whatever lies between a known start and end."""
    paths = known_paths()
    if metric in paths:
        return paths[metric]
    for pattern in sorted(paths, key=len, reverse=True):
        start, wildcard, end = pattern.partition(ANY_KEY)
        key = metric[len(start) : len(metric) - len(end)]
        if wildcard and key and metric == start + key + end:
            return tuple(Item(key) if isinstance(s, Item) else s for s in paths[pattern])
    return None


def look_up(report: AuditReport, steps: tuple[Step, ...]) -> float | None:
    value: Any = report
    for step in steps:
        if value is None:
            return None
        if isinstance(step, Length):
            value = len(value)
        elif isinstance(value, dict):
            value = value.get(_spelling(step))
        else:
            value = next((item for key, item in _keyed(value) if key == _spelling(step)), None)
    return None if value is None else value + 0  # a boolean counts as 0 or 1


def _keyed(items: list[Any]) -> Iterator[tuple[str, Any]]:
    for position, item in enumerate(items):
        named = isinstance(item, dict) and [item[key] for key in ("name", "label") if key in item]
        yield str(named[0] if named else position), item
