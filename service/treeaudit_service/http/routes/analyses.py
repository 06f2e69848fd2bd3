"""The four analyses."""

from typing import Annotated, Any

from fastapi import APIRouter, Query, Request, Response

from treeaudit_core.reports.audit import AuditReport
from treeaudit_core.reports.complexity import ComplexityReport
from treeaudit_core.reports.explanations import ExplanationsReport
from treeaudit_core.reports.stability import StabilityReport

from ...execution.spool import Spool
from ...execution.tasks import Analysis, Task
from ...options import (
    AuditOptions,
    ComplexityOptions,
    ExplanationsOptions,
    FormatOption,
    StabilityOptions,
)
from ...problems import Problem
from ..access import Owner
from ..responses import choose_format
from ..runtime import runtime_of
from ..schema import report_responses, upload_of
from ..uploads import receive
from .submission import submit

router = APIRouter(tags=["analyses"])

# The parts that each analysis takes, and how many of those, from the first, it needs.
_PARTS: dict[Analysis, tuple[tuple[str, ...], int]] = {
    "complexity": (("models",), 1),
    "stability": (("models", "rows"), 1),
    "explanations": (("models", "rows"), 2),
    "audit": (("models", "training", "rows", "champion", "policy"), 1),
}


def _route(analysis: Analysis, report: Any) -> dict[str, Any]:
    fields, needed = _PARTS[analysis]
    return {
        "path": f"/v1/{analysis}",
        "responses": report_responses(report),
        "openapi_extra": upload_of(fields, fields[:needed]),
    }


async def _analyse(
    analysis: Analysis, request: Request, owner: str, options: FormatOption
) -> Response:
    runtime, (fields, needed) = runtime_of(request), _PARTS[analysis]
    with Spool() as spool:
        with runtime.uploading():
            parts = await receive(request, spool, fields, runtime.settings)
        sent = {part.field for part in parts}
        enforce = getattr(options, "enforce", False)
        for field in (*fields[:needed], *["policy"] * enforce):  # without one, all would pass
            if field not in sent:
                detail = f"The part {field!r} is missing. With curl, add -F {field}=@FILE."
                raise Problem(422, "missing_part", detail)
        task = Task(
            analysis=analysis,
            options=options.for_core(),
            parts=parts,
            enforce=enforce,
            format=choose_format(request, options.format),
        )
        return await submit(request, owner, task, spool)


@router.post(**_route("complexity", ComplexityReport))
async def complexity(
    request: Request, owner: Owner, options: Annotated[ComplexityOptions, Query()]
) -> Response:
    """How hard each model is to read: six metrics, for each tree and each model."""
    return await _analyse("complexity", request, owner, options)


@router.post(**_route("stability", StabilityReport))
async def stability(
    request: Request, owner: Owner, options: Annotated[StabilityOptions, Query()]
) -> Response:
    """Whether several models, or the members of one forest, read and predict alike."""
    return await _analyse("stability", request, owner, options)


@router.post(**_route("explanations", ExplanationsReport))
async def explanations(
    request: Request, owner: Owner, options: Annotated[ExplanationsOptions, Query()]
) -> Response:
    """Each row's prediction, leaf, path, and conditions in the words of the raw table."""
    return await _analyse("explanations", request, owner, options)


@router.post(**_route("audit", AuditReport))
async def audit(
    request: Request, owner: Owner, options: Annotated[AuditOptions, Query()]
) -> Response:
    """One model's rules, stability under refits, changes from a champion, and verdict."""
    return await _analyse("audit", request, owner, options)
