"""A policy's verdict."""

from typing import Literal

from .common import Documented


class CheckResult(Documented):
    metric: str
    value: float | None
    min: float | None
    max: float | None
    severity: Literal["fail", "warn"]
    result: Literal["pass", "warn", "fail"]
    message: str


class Verdict(Documented):
    status: Literal["pass", "warn", "fail"]
    checks: list[CheckResult]
