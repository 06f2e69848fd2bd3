"""Self-contained pages. Jinja escapes every value, so names from models and tables stay text."""

from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from . import wording

_TEMPLATES = Environment(
    loader=PackageLoader(__package__),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    auto_reload=False,
)
_TEMPLATES.filters.update(
    number=wording.number,
    outcome=wording.outcome,
    percent=wording.percent,
    limit=wording.limit,
    checked=wording.checked,
)
_TEMPLATES.globals.update(METRIC_NAMES=wording.METRIC_NAMES, MEASURES=wording.MEASURES)


def report_page(analysis: str, report: Any) -> str:
    return _TEMPLATES.get_template(f"{analysis}.html").render(report=report)


def upload_page(root_path: str, needs_key: bool) -> str:
    return _TEMPLATES.get_template("upload.html").render(root_path=root_path, needs_key=needs_key)
