"""Core's inputs and options, in the terms from which flags, parts and form fields are made."""

from collections.abc import Iterator
from dataclasses import dataclass
from types import NoneType, UnionType
from typing import Annotated, Literal, Union, get_args, get_origin

from treeaudit_core.options import Holds, Inputs, Names, Options

MODELS_PART = "models"


@dataclass(frozen=True)
class Input:
    name: str
    part: str
    """Its name in an upload, where the first input of every analysis is `models`."""
    holds: Holds
    description: str
    is_required: bool

    @property
    def is_first(self) -> bool:
        return self.part == MODELS_PART


@dataclass(frozen=True)
class Option:
    name: str
    description: str
    default: object
    kind: type
    """bool, int or float, or str for anything else. The options model does the real checking."""
    choices: tuple[str, ...]
    is_repeatable: bool
    names_column: bool


def inputs_of(declared: type[Inputs]) -> list[Input]:
    return [
        Input(
            name=name,
            part=name if position else MODELS_PART,
            holds=next(mark for mark in field.metadata if isinstance(mark, Holds)),
            description=_one_line(field.description),
            is_required=field.is_required(),
        )
        for position, (name, field) in enumerate(declared.model_fields.items())
    ]


def options_of(declared: type[Options]) -> list[Option]:
    options = []
    for name, field in declared.model_fields.items():
        pieces = [*_pieces(field.annotation), *field.metadata]
        kinds = {p for p in pieces if isinstance(p, type)} - {NoneType, list}
        option = Option(
            name=name,
            description=_one_line(field.description),
            default=field.get_default(call_default_factory=True),
            kind=kinds.pop() if kinds in ({bool}, {int}, {float}) else str,
            choices=() if kinds else tuple(p for p in pieces if isinstance(p, str)),
            is_repeatable=list in pieces,
            names_column=Names.COLUMN in pieces,
        )
        options.append(option)
    return options


def _pieces(annotation: object) -> Iterator[object]:
    """What an annotation is made of: ``list[int] | None`` gives list, int and NoneType."""
    origin = get_origin(annotation)
    if origin is None:
        yield annotation
    elif origin not in (Annotated, Literal, Union, UnionType):
        yield list
    for argument in get_args(annotation):
        yield from _pieces(argument)


def _one_line(description: str | None) -> str:
    return " ".join((description or "").split())
