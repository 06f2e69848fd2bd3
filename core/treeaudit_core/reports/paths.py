"""Dotted paths to the numbers of a report, such as ``stability.features.income.mean_splits``.

The paths and their words come from the report's type, so a new field needs no entry here.
"""

import types
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cache
from itertools import pairwise
from typing import (
    Annotated,
    Literal,
    NamedTuple,
    NotRequired,
    Required,
    Union,
    get_args,
    get_origin,
    get_type_hints,
)

from pydantic import JsonValue
from typing_extensions import is_typeddict

from .audit import AuditReport
from .common import Label, Task
from .figures import Figure, Section, Unit, format_value

EVERY = "*"  # in the place of a name, it stands for each entry
_NOT_MEASURES = ("verdict", "findings", "provenance", "notes")
_UNITS: dict[object, Unit] = {int: "count", float: "number", bool: "flag"}


class Step(NamedTuple):
    kind: Literal["field", "entry", "length"]
    key: str
    about: Figure | Section | None = None


class Reading(NamedTuple):
    """What one report has at a path."""

    value: float | None
    steps: tuple[Step, ...]  # with each `*` replaced by an entry's name
    reached: int  # how many of them the report has
    holder: object  # what the last of those was looked for in


@dataclass(frozen=True)
class Metric:
    steps: tuple[Step, ...]
    figure: Figure

    @property
    def from_refits(self) -> bool:
        return any(step.about.from_refits for step in self.steps if step.about)

    @property
    def needs(self) -> list[str]:
        """The inputs and options without which it is null."""
        return list(dict.fromkeys(s.about.needs for s in self.steps if s.about and s.about.needs))

    def is_for(self, task: Task) -> bool:
        """False if no model of this task has it, whatever is sent."""
        return not any(s.about and s.about.not_for == task for s in self.steps)

    def read(self, report: Mapping[str, object]) -> list[Reading]:
        """One reading, or one for each entry where the path has `*`."""
        return list(_read(report, self.steps, 0, None))

    def with_class_names(self, reading: Reading, names: Mapping[str, str]) -> Reading:
        """The reading as its readers know it. It is for wording only."""
        steps, holder = list(reading.steps), reading.holder
        for place, (before, step) in enumerate(pairwise(reading.steps), 1):
            if before.key == "per_class" and step.kind == "entry":
                steps[place] = step._replace(key=names.get(step.key, step.key))
        if isinstance(holder, dict) and "label" in holder:
            holder = holder | {"label": names.get(str(holder["label"]), holder["label"])}
        return reading._replace(steps=tuple(steps), holder=holder)

    def name(self, reading: Reading) -> str:
        """The label, and where in the report it is: "ROC AUC (performance, out of bag)"."""
        is_own_field = reading.steps[-1].kind == "field"
        places = [
            _place(step)
            for step in (reading.steps[:-1] if is_own_field else reading.steps)
            if step.kind != "length" and not self._goes_without_saying(step)
        ]
        return f"{self.figure.label} ({', '.join(places)})" if places else self.figure.label

    def _goes_without_saying(self, step: Step) -> bool:
        """As the section "Decisions" does for the label "Rarest decision"."""
        is_in_label = _place(step)[:8] in self.figure.label.lower()
        return step.kind == "field" and (step.key == "model" or is_in_label)

    def sentence(self, reading: Reading, *limits: float | None) -> str:
        """The value in words. It is never rounded onto or across one of the ``limits``."""
        value = format_value(reading.value, self.figure.unit, *limits)
        if not self.figure.sentence or not isinstance(reading.holder, dict):
            return f"{self.name(reading)}{':' if self.figure.unit == 'flag' else ' is'} {value}."
        beside = {
            key: f"{own:,}" if type(own) is int and key != "label" else own
            for key, own in reading.holder.items()
        }
        return self.figure.sentence.format_map(beside | {"figure": value})


def metric_at(path: str) -> Metric | None:
    """None if no audit report can have a number there."""
    return next(_parse(_audit_shape(), path.split("."), ()), None)


def figure_at(path: str) -> Figure:
    """The label, unit and meaning of the number at a path."""
    if (metric := metric_at(path)) is None:
        raise KeyError(path)
    return metric.figure


def known_paths() -> list[str]:
    """Every path, with `*` for the name of an entry."""

    def below(shape: Shape, prefix: str) -> Iterator[str]:
        if shape.unit:
            yield prefix
        for name, inner in shape.fields.items():
            yield from below(inner, f"{prefix}.{name}")
        if shape.entry:
            yield f"{prefix}.count"
            yield from below(shape.entry, f"{prefix}.{EVERY}")

    return [path[1:] for path in below(_audit_shape(), "")]


def entries(collection: object) -> dict[str, object]:
    """A list's entries go by their name, label or value in words, or else by their position."""
    if isinstance(collection, dict):
        return collection
    found: dict[str, object] = {}
    for position, item in enumerate(collection if isinstance(collection, list) else ()):
        own = item if isinstance(item, dict) else {}
        names = [own[key] for key in ("name", "label") if key in own]
        names += [own["value"]] if isinstance(own.get("value"), str) else []
        name = str(names[0] if names else position)
        found[f"{name} ({position})" if name in found else name] = item
    return found


@dataclass
class Shape:
    """What a field can hold. A union can be several of these at once."""

    unit: Unit | None = None  # set if it can be a number
    fields: dict[str, "Shape"] = field(default_factory=dict)
    entry: "Shape | None" = None  # set if it can be a list or a map
    about: Figure | Section | None = None
    is_label: bool = False  # whether it can be a class or a category

    def add(self, kind: object) -> "Shape":
        origin, arguments = get_origin(kind), get_args(kind)
        if kind is JsonValue or kind in (int, float, bool):
            self.unit = "number" if self.unit else _UNITS.get(kind, "number")
        elif origin is Annotated:
            self.add(arguments[0])
            marks = [mark for mark in arguments[1:] if isinstance(mark, Figure | Section)]
            self.about = marks[-1] if marks else self.about
        elif origin in (Union, types.UnionType, NotRequired, Required):
            self.is_label |= set(get_args(Label)) <= set(arguments)
            for option in arguments:
                self.add(option)
        elif origin in (list, dict):
            self.entry = (self.entry or Shape()).add(arguments[-1])
        elif is_typeddict(kind):
            for name, inner in get_type_hints(kind, include_extras=True).items():
                self.fields[name] = Shape().add(inner)
        return self


@cache
def _audit_shape() -> Shape:
    fields = Shape().add(AuditReport).fields
    return Shape(fields={name: fields[name] for name in fields if name not in _NOT_MEASURES})


def _parse(shape: Shape, words: list[str], steps: tuple[Step, ...]) -> Iterator[Metric]:
    if not words:
        if shape.unit:
            yield Metric(steps, _figure(steps, shape.unit))
    elif inner := shape.fields.get(words[0]):
        yield from _parse(inner, words[1:], (*steps, Step("field", words[0], inner.about)))
    elif shape.entry and words == ["count"]:
        figure = Figure("Count", "count", "How many entries the list has.")
        yield Metric((*steps, Step("length", "count")), figure)
    elif shape.entry:
        for end in range(1, len(words) + 1):  # a name may itself hold dots
            if (key := ".".join(words[:end])) or words[end:]:  # a segment's may be empty
                step = Step("entry", key, shape.entry.about)
                yield from _parse(shape.entry, words[end:], (*steps, step))


def _figure(steps: tuple[Step, ...], unit: Unit) -> Figure:
    if isinstance(steps[-1].about, Figure):
        return steps[-1].about
    own = next(step for step in reversed(steps) if step.kind == "field")
    if isinstance(own.about, Figure):  # on a list of numbers, it describes each of them
        return replace(own.about, sentence=None)
    label = "Value" if steps[-1].kind == "entry" else own.key.replace("_", " ").capitalize()
    return Figure(label, unit, "")


def _place(step: Step) -> str:
    if step.kind == "entry":
        return "each" if step.key == EVERY else f"“{step.key}”"
    label = step.about.label if step.about else step.key.replace("_", " ")
    return label if label[1:2].isupper() else label[:1].lower() + label[1:]


def _read(value: object, steps: tuple[Step, ...], done: int, holder: object) -> Iterator[Reading]:
    if value is None:
        yield Reading(None, steps, done - 1, holder)
    elif done == len(steps):
        number = value + 0 if isinstance(value, int | float) else None  # a boolean is 0 or 1
        yield Reading(number, steps, done, holder)
    elif (step := steps[done]).kind == "length":
        size = len(value) if isinstance(value, list | dict) else None
        yield from _read(size, steps, done + 1, value)
    elif step.key == EVERY and (found := entries(value)):
        for key, item in found.items():
            named = (*steps[:done], step._replace(key=key), *steps[done + 1 :])
            yield from _read(item, named, done + 1, value)
    else:
        yield from _read(entries(value).get(step.key), steps, done + 1, value)
