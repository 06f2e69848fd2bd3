"""The page and the text of an analysis, both made from the same document."""

from collections.abc import Callable, Mapping
from dataclasses import replace

from treeaudit_core.analyses.analysis import Analysis, InputsT, OptionsT, Outcome, ReportT

from . import html, text
from .document import Document
from .fields import Field, shape_of
from .pages.further import further_figures
from .pages.notes import with_notes
from .pages.provenance import provenance

# From a report and the files that go with it.
Compose = Callable[[Field, Mapping[str, Callable[[], bytes]]], Document]


def as_page(
    analysis: Analysis[InputsT, OptionsT, ReportT], compose: Compose, outcome: Outcome[ReportT]
) -> str:
    return html.page(_document(analysis, compose, outcome))


def as_text(
    analysis: Analysis[InputsT, OptionsT, ReportT], compose: Compose, outcome: Outcome[ReportT]
) -> str:
    without_files = Outcome(outcome.report)
    return text.summary(_document(analysis, compose, without_files))


def _document(
    analysis: Analysis[InputsT, OptionsT, ReportT], compose: Compose, outcome: Outcome[ReportT]
) -> Document:
    kind: type = analysis.report
    report = Field(outcome.report, shape_of(kind))
    options = {*analysis.inputs.model_fields, *analysis.options.model_fields}
    document = compose(report, outcome.attachments)
    document = replace(document, parts=[*document.parts, *further_figures(report)])
    document = with_notes(document, report, options)
    return replace(document, parts=[*document.parts, *provenance(report)])
