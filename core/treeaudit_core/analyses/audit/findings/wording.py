"""The form of a finding, and its numbers in words."""

from ....reports.audit import AuditReport, Finding, Level
from ....reports.figures import format_value

STABILIZE = "Run `stabilize` on the same files, to see what a steadier model would cost."


def finding(
    level: Level,
    code: str,
    text: str,
    figure: tuple[str, float | None],
    *,
    why: str,
    rows: int | None = None,
    next_step: str | None = None,
) -> Finding:
    """``figure`` is a path in the report, and the value there. Information has no next step."""
    return {
        "level": level,
        "code": code,
        "text": text,
        "why": why,
        "next_step": None if level == "info" else next_step,
        "metric": figure[0],
        "value": figure[1],
        "rows": rows,
    }


def in_doubt(found: Finding, report: AuditReport) -> Finding:
    """A finding that rests on refits says so if they are not the model's procedure."""
    if report["reproduction"] is None or report["reproduction"]["reproduced"]:
        return found
    return found | {
        "text": f"In doubt, as the model was not reproduced: {found['text']}",
        "next_step": found["next_step"] and "Mend the reproduction first.",
    }


def caution_if(condition: bool) -> Level:
    return "caution" if condition else "info"


def percent(share: float | None) -> str:
    return format_value(share, "share")


def points(difference: float) -> str:
    return format_value(difference, "points")


def number(value: float | None) -> str:
    return format_value(value, "number")


def count(amount: int, noun: str) -> str:
    return f"{amount:,} {noun}{'' if amount == 1 else 's'}"
