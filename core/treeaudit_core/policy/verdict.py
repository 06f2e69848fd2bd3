"""Apply a policy. A check that cannot be evaluated does not pass."""

from difflib import get_close_matches
from typing import Literal

from ..errors import listing, quote
from ..model.model import Model
from ..reading.tables.header import plain
from ..reports.audit import AuditReport
from ..reports.verdict import CheckResult, Verdict
from .document import Check, Policy
from .metric_paths import look_up, parse

Result = Literal["pass", "warn", "fail"]


def judge(policy: Policy, report: AuditReport, model: Model) -> Verdict:
    checks = [_measured(check, report) for check in policy.checks]
    checks += [_forbidden(name, model) for name in policy.forbidden_features]
    results = {check["result"] for check in checks}
    status: Result = "fail" if "fail" in results else "warn" if "warn" in results else "pass"
    return {"status": status, "checks": checks}


def _measured(check: Check, report: AuditReport) -> CheckResult:
    value = look_up(report, parse(check.metric) or ())
    result: Result = check.severity
    if value is None:
        message = "cannot be evaluated: it is null or absent in this report"
    elif check.min is not None and value < check.min:
        message = f"is {apart(value, check.min)}, below the minimum of {check.min:.15g}"
    elif check.max is not None and value > check.max:
        message = f"is {apart(value, check.max)}, above the maximum of {check.max:.15g}"
    else:
        result, message = "pass", f"is {apart(value)}, within the limit"
    return {
        "metric": check.metric,
        "value": value,
        "min": check.min,
        "max": check.max,
        "severity": check.severity,
        "result": result,
        "message": f"{check.metric} {message}.",
    }


def apart(value: float, *limits: float | None) -> str:
    """Three digits, or all of them if rounding would reach or cross a limit."""
    short = f"{value:,.0f}" if abs(value) >= 100 else f"{value:.3g}"
    low, high = sorted((value, float(short.replace(",", ""))))
    crosses = any(limit is not None and low <= limit <= high for limit in limits)
    return repr(value) if crosses else short


def _forbidden(name: str, model: Model) -> CheckResult:
    """The value is the number of splits that depend on the column."""
    wanted = plain(name)
    splits, through, tested = 0, [], set[str]()
    is_traceable = model.has_names or wanted in {column.name for column in model.columns}
    for index in model.used:
        feature = model.features[index]
        origins = feature.column.origins()
        is_traceable &= origins is not None
        tested |= origins or set()
        if wanted in map(plain, [feature.name, *(origins or ())]):
            splits += int(model.split_counts[index])
            through.append(feature.name)
    beside = set[str]()
    for feature in model.beside_trees:
        origins = feature.column.origins()
        is_traceable &= origins is not None
        beside |= {feature.name, *(origins or ())}
    result: Result = "fail"
    value: int | None = splits
    if splits:
        via = "" if list(map(plain, through)) == [wanted] else f", through {listing(through, 4)}"
        message = f"{quote(name)} is forbidden, and {splits:,} of the splits depend on it{via}."
    elif not is_traceable:
        value = None
        message = f"{quote(name)} cannot be checked: the splits do not trace back to named columns."
    elif wanted in map(plain, beside):
        value = None
        message = f"{quote(name)} cannot be checked: the booster's `init` estimator receives it."
    elif wanted in {plain(column.name) for column in model.columns}:
        result, message = "pass", f"No split depends on {quote(name)}."
    elif similar := _similar(wanted, tested | beside):
        result = "warn"
        message = f"The model has no column {quote(name)}, but it tests {listing(similar, 4)}."
    else:
        result, message = "pass", f"The model has no column {quote(name)}."
        if unused := _similar(wanted, {column.name for column in model.columns}):
            message += f" It takes {listing(unused, 4)}, on which no split depends."
    return {
        "metric": f"forbidden_features.{name}",
        "value": value,
        "min": None,
        "max": 0,
        "severity": "fail",
        "result": result,
        "message": message,
    }


def _similar(wanted: str, columns: set[str]) -> list[str]:
    """A misspelling, or a column made from it before fitting, as "sex_male" is from "sex"."""
    return [
        column
        for column in sorted(columns)
        if f" {wanted} " in f" {plain(column)} "
        or get_close_matches(wanted, [plain(column)], 1, 0.8)
    ]
