"""A region as a condition that a reviewer can read."""

import math
from collections.abc import Sequence

from ...reports.common import Label
from ...reports.explanations import Bounds, Condition
from .regions import HIGHEST, LOWEST, Edge, Region

_MOST_LISTED = 12


def number(value: float) -> str:
    return f"{int(value):,}" if float(value).is_integer() and abs(value) < 1e15 else f"{value:,}"


def describe(name: str, region: Region, labels: Sequence[Label] | None) -> Condition:
    bounds: list[Bounds] | None = None
    categories = None
    if labels is None:
        bounds = [{"lower": _finite(a), "upper": _finite(b)} for a, b in region.intervals]
        text = _numbers(name, region)
    else:
        bits = f"{region.categories:0{len(labels)}b}"[::-1]
        categories = [label for label, bit in zip(labels, bits, strict=False) if bit == "1"]
        others = [label for label, bit in zip(labels, bits, strict=False) if bit == "0"]
        text = _categories(name, region, categories, others)
    return {
        "feature": name,
        "bounds": bounds,
        "categories": categories,
        "unknown": region.unknown,
        "missing": region.missing,
        "text": text,
    }


def _finite(edge: Edge) -> float | None:
    return edge.exact if math.isfinite(edge.exact) else None


def _or_missing(text: str, region: Region) -> str:
    return f"{text} or missing" if region.missing else text


def _nothing(name: str, region: Region) -> str:
    return f"{name} is missing" if region.missing else f"{name} has no possible value"


def _numbers(name: str, region: Region) -> str:
    intervals = region.intervals
    if not intervals:
        return _nothing(name, region)
    if intervals == ((LOWEST, HIGHEST),):
        return f"{name} is anything" if region.missing else f"{name} is not missing"
    return _or_missing(" or ".join(_interval(name, *interval) for interval in intervals), region)


def _interval(name: str, lower: Edge, upper: Edge) -> str:
    """The signs say on which side the round number itself falls."""
    takes_lower, takes_upper = lower.shown > lower.exact, upper.shown <= upper.exact
    if lower.shown == upper.shown and takes_lower and takes_upper:
        return f"{name} = {number(upper.shown)}"
    if upper == HIGHEST:
        return f"{name} {'≥' if takes_lower else '>'} {number(lower.shown)}"
    text = f"{name} {'≤' if takes_upper else '<'} {number(upper.shown)}"
    return (
        text if lower == LOWEST else f"{number(lower.shown)} {'≤' if takes_lower else '<'} {text}"
    )


def _categories(name: str, region: Region, passing: list[Label], others: list[Label]) -> str:
    if not passing and not region.unknown:
        return _nothing(name, region)
    if not others:
        text = f"{name} is not missing" if region.unknown else f"{name} is a known category"
        return (
            f"{name} is anything"
            if region.unknown and region.missing
            else _or_missing(text, region)
        )
    # "Is not" would let an unknown category through, so it needs one to pass.
    if region.unknown and (len(others) <= len(passing) or len(others) <= 2) and passing:
        text = f"{name} is {'neither' if len(others) > 1 else 'not'} {_listed(others, 'nor')}"
        return f"{text}, or is missing" if region.missing else text
    options = [*passing, *["an unknown category"] * region.unknown]
    return f"{name} is {_listed([*options, *['missing'] * region.missing], 'or', set(passing))}"


def _listed(labels: list[Label], word: str, literal: set[Label] | None = None) -> str:
    names = [
        _label(label) if literal is None or label in literal else str(label) for label in labels
    ]
    if len(names) > _MOST_LISTED:
        names[_MOST_LISTED - 1 :] = [f"{len(names) - _MOST_LISTED + 1:,} more"]
    return names[0] if len(names) == 1 else f"{', '.join(names[:-1])} {word} {names[-1]}"


def _label(label: Label) -> str:
    """Quoted where it would otherwise run into the sentence around it."""
    if not isinstance(label, str):
        return str(label) if isinstance(label, bool) else number(label).replace(",", "")
    is_plain = label.replace("_", "").replace("-", "").isalnum() and label != "missing"
    return label if is_plain else f"“{label}”"
