"""The upload page, with a field for every input and option in the catalog."""

from dataclasses import dataclass, field, replace
from functools import cache

from ..catalog import CATALOG
from ..declarations import Option
from ..rendering.html import fill


@dataclass
class FormField:
    """One control, shared by the analyses that take the same input or option."""

    name: str
    option: Option | None
    """None for a file."""
    hints: dict[str, str] = field(default_factory=dict)
    """Its description, by the analysis that takes it."""
    required_by: list[str] = field(default_factory=list)


def form_fields() -> list[FormField]:
    fields: dict[str, FormField] = {}
    for entry in CATALOG.values():
        for one in entry.inputs:
            file = fields.setdefault(one.part, FormField(one.part, None))
            file.hints[entry.name] = one.description
            file.required_by += [entry.name] * one.is_required
        for option in entry.options:
            key = repr(replace(option, description=""))
            control = fields.setdefault(key, FormField(option.name, option))
            control.hints[entry.name] = option.description
    return list(fields.values())


@cache
def upload_page(root_path: str, needs_key: bool) -> str:
    return fill(
        "upload.html",
        root_path=root_path,
        needs_key=needs_key,
        entries=list(CATALOG.values()),
        fields=form_fields(),
    )
