"""Refusals as RFC 9457 problem details."""

from collections.abc import Mapping
from http import HTTPStatus
from typing import NotRequired

from treeaudit_core import InputError, LimitError
from treeaudit_core.reports.common import Documented, Failure

MEDIA_TYPE = "application/problem+json"
# Python 3.13 renamed these. An answer should not depend on the interpreter.
_TITLES = {413: "Request Entity Too Large", 422: "Unprocessable Entity"}


class ProblemDetails(Documented):
    type: str
    title: str
    status: int
    code: str
    """Stable, and meant for programs. docs/errors.md lists them."""
    detail: str
    """What was found, in which file, and what to do."""
    file: NotRequired[str]
    errors: NotRequired[list[Failure]]
    """Every bad file of a batch."""


class Problem(Exception):
    def __init__(
        self, status: int, code: str, detail: str, extra: Mapping[str, object] | None = None
    ) -> None:
        super().__init__(status, code, detail, extra)
        self.status, self.code, self.detail = status, code, detail
        self._extra = extra or {}

    @classmethod
    def of(cls, error: InputError) -> "Problem":
        extra: dict[str, object] = {"file": error.file} if error.file else {}
        if error.errors:
            extra["errors"] = [failure.as_failure() for failure in error.errors]
        return cls(413 if isinstance(error, LimitError) else 422, error.code, error.detail, extra)

    def body(self) -> dict[str, object]:
        return {
            "type": "about:blank",
            "title": _TITLES.get(self.status, HTTPStatus(self.status).phrase),
            "status": self.status,
            "code": self.code,
            "detail": self.detail.encode(errors="backslashreplace").decode(),
            **self._extra,
        }


def busy(what: str) -> Problem:
    return Problem(503, "busy", f"The service has too many {what}. Try again shortly.")


def shutting_down() -> Problem:
    return Problem(
        503, "shutting_down", "The service stopped before it could answer. Send the request again."
    )


def disk_full() -> Problem:
    return Problem(
        507, "disk_full", "The service's disk is full, so nothing was stored. Try again later."
    )


def internal_error() -> Problem:
    return Problem(
        500, "internal_error", "This is a fault in treeaudit. Report it with the X-Request-ID."
    )
