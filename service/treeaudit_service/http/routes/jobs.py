"""Jobs: their state, their results, and ending them. Each is visible to its own key alone."""

from typing import Annotated

from fastapi import APIRouter, Path, Query, Request, Response
from pydantic import Field
from starlette.concurrency import run_in_threadpool

from treeaudit_core.reports.audit import AuditReport
from treeaudit_core.reports.complexity import ComplexityReport
from treeaudit_core.reports.explanations import ExplanationsReport
from treeaudit_core.reports.stability import StabilityReport

from ...execution.spool import Spool
from ...execution.tasks import Result, reformat
from ...jobs.records import Job, JobPage, Status
from ...options import FormatOption, NoOptions
from ...problems import ProblemDetails
from ..access import Owner
from ..responses import choose_format, report_response
from ..runtime import runtime_of
from ..schema import FailedAudit, problems, report_responses
from .submission import hung_up

router = APIRouter(tags=["jobs"], responses=problems(401, 422, 503))

JobId = Annotated[str, Path()]
Nothing = Annotated[NoOptions, Query()]
AnyReport = ComplexityReport | StabilityReport | ExplanationsReport | AuditReport


class ListOptions(NoOptions):
    status: Status | None = None
    limit: int = Field(50, ge=1, le=500)
    cursor: str | None = Field(None, pattern=r"^[0-9]{1,18}$")
    """The `next_cursor` of the page before."""


@router.get("/v1/jobs")
def list_jobs(request: Request, owner: Owner, options: Annotated[ListOptions, Query()]) -> JobPage:
    """The caller's jobs, newest first."""
    return runtime_of(request).store.page(owner, options.status, options.limit, options.cursor)


@router.get("/v1/jobs/{id}", responses=problems(404))
def get_job(request: Request, owner: Owner, id: JobId, _: Nothing) -> Job:
    return runtime_of(request).store.get(owner, id)


@router.post("/v1/jobs/{id}/cancel", responses=problems(404))
def cancel_job(request: Request, owner: Owner, id: JobId, _: Nothing) -> Job:
    """Stop a job, which then has failed with the code `cancelled`. A finished one is unchanged."""
    return runtime_of(request).store.cancel(owner, id)


@router.delete("/v1/jobs/{id}", status_code=204, responses=problems(404))
def delete_job(request: Request, owner: Owner, id: JobId, _: Nothing) -> None:
    """Stop a job if it is running, and erase it with its inputs and result."""
    runtime_of(request).store.delete(owner, id)


_RESULT = report_responses(AnyReport, 404, 502)
del _RESULT[202], _RESULT[408]
_RESULT[409] = report_responses(AuditReport)[409] | {
    "model": FailedAudit | ProblemDetails,
    "description": "The job has not finished, was cancelled, or has an enforced `fail` verdict.",
}


@router.get("/v1/jobs/{id}/result", responses=_RESULT)
async def get_job_result(
    request: Request, owner: Owner, id: JobId, options: Annotated[FormatOption, Query()]
) -> Response:
    """What the request would have been answered with, in any format."""
    runtime = runtime_of(request)
    with Spool() as spool:
        task, verdict = await run_in_threadpool(runtime.store.result, owner, id, spool)
        task.format = choose_format(request, options.format, task.format)
        if task.format == "json" and not (task.enforce and verdict == "fail"):
            return report_response(task, Result(b"".join(spool.chunks()), verdict))
        arguments = (reformat, task, spool.payload())
        return report_response(
            task, await runtime.dispatcher.call("short", hung_up(request), *arguments)
        )
