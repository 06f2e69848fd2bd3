"""Self-contained pages. Jinja escapes every value, so names from models and tables stay text."""

from collections.abc import Callable
from functools import cache
from typing import TYPE_CHECKING

from . import wording

if TYPE_CHECKING:
    from jinja2 import Environment


@cache
def _templates() -> "Environment":
    """Made on first use, since a command that prints text need not wait for Jinja."""
    from jinja2 import Environment, PackageLoader, StrictUndefined

    templates = Environment(
        loader=PackageLoader(__package__),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
    )
    templates.filters.update(
        number=wording.number,
        outcome=wording.outcome,
        percent=wording.percent,
        limit=wording.limit,
        checked=wording.checked,
    )
    templates.globals.update(METRIC_NAMES=wording.METRIC_NAMES, MEASURES=wording.MEASURES)
    return templates


def fill(template: str, **values: object) -> str:
    return _templates().get_template(template).render(values)


def page(template: str) -> Callable[[object], str]:
    """The renderer that shows a report with this template."""
    return lambda report: fill(template, report=report)
