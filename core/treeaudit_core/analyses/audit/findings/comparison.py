"""Findings on what replacing the champion changes."""

from collections.abc import Iterator
from typing import cast

from ....metrics.performance import LOSSES
from ....reports.audit import Finding
from ....reports.comparison import Comparison, PerformanceChange, RowChanges
from ....reports.paths import figure_at
from ....reports.performance import Interval
from .wording import caution_if, count, finding, number, percent, points

_MANY_CHANGES = 0.1
_LARGE_SHIFT = 0.2  # as a share of the champion's mean probability, or of its distance from 1
_REVIEW = "Review a few of the changed rows, which the comparison lists, before the switch."


def findings(comparison: Comparison) -> Iterator[Finding]:
    if comparison["performance"]:
        yield from _scores(comparison["performance"])
    if comparison["rows"]:
        yield from _rows(comparison["rows"])
    if reasons := comparison["reasons"]:
        changed = reasons["top_reason_changed"]
        yield finding(
            caution_if(changed >= 3 * _MANY_CHANGES),
            "top_reason_changed",
            f"The challenger gives {percent(changed)} of {count(reasons['rows'], 'row')} another "
            "top reason than the champion.",
            ("comparison.reasons.top_reason_changed", changed),
            rows=reasons["rows"],
            why="The same person would be told something else after the switch.",
            next_step=_REVIEW,
        )
    if comparison["equivalent"]:
        text = "The two trees decide alike on every input that both accept."
        why = "No decision can change, though probabilities and reasons may."
        yield finding("info", "equivalent", text, ("comparison.equivalent", 1), why=why)
    if (root := comparison["root"])["changed"]:
        old, new = (
            f"“{name}”" if name else "none" for name in (root["champion"], root["challenger"])
        )
        yield finding(
            "caution",
            "root_changed",
            f"The first question changes from {old} in the champion to {new}.",
            ("comparison.root.changed", 1),
            why="Readers will take it for a different model, even if few decisions change.",
            next_step="Explain the change to those who signed off the champion.",
        )


def _scores(scores: PerformanceChange) -> Iterator[Finding]:
    name = scores["score"]
    change = cast(Interval | None, scores["difference"].get(name or ""))
    if name is None or change is None:
        return
    old, new = (cast(float, own.get(name)) for own in (scores["champion"], scores["challenger"]))
    is_clear = change["lower"] > 0 or change["upper"] < 0
    is_worse = is_clear and (change["value"] > 0) == (name in LOSSES)
    verdict = "worse" if is_worse else "better" if is_clear else "neither clearly better nor worse"
    rows = scores["challenger"]["n_rows"]
    yield finding(
        caution_if(is_worse),
        "challenger_performance",
        f"On {rows:,} holdout rows the challenger is {verdict}. "
        f"{figure_at(f'performance.holdout.{name}').label} changes by {number(change['value'])} "
        f"(95% interval {number(change['lower'])} to {number(change['upper'])}), from "
        f"{number(old)} to {number(new)}.",
        (f"comparison.performance.difference.{name}.value", change["value"]),
        rows=rows,
        why="A switch changes people's outcomes, so it should bring something in return.",
        next_step="Keep the champion, unless simplicity or stability is worth this loss.",
    )


def _rows(changes: RowChanges) -> Iterator[Finding]:
    rows, distance = changes["n_rows"], changes["mean_absolute_change"]
    if (changed := changes["decision_changed"]) is not None:
        text = f"Replacing the champion gives {percent(changed)} of {count(rows, 'row')} another "
        text += (
            "decision." if distance is None else f"value. The mean change is {number(distance)}."
        )
        yield finding(
            caution_if(changed >= _MANY_CHANGES and distance is None),
            "decisions_changed",
            text,
            ("comparison.rows.decision_changed", changed),
            rows=rows,
            why="These cases get another outcome though nothing about them has changed.",
            next_step=_REVIEW,
        )
    if (shift := changes["probability_change"]) is None:
        return
    old, mean = shift["champion_mean"], shift["mean"]
    of = "the champion's decision" if shift["of"] is None else f"“{shift['of']}”"
    is_large = abs(mean) >= max(_LARGE_SHIFT * min(old, 1 - old), 0.005) and shift["of"] is not None
    yield finding(
        caution_if(is_large),
        "probability_shift",
        f"The mean probability of {of} moves by {points(mean)}, from {percent(old)} to "
        f"{percent(shift['challenger_mean'])}, over {count(rows, 'row')}. The average row moves by "
        f"{points(shift['mean_absolute'])}, up or down.",
        ("comparison.rows.probability_change.mean", mean),
        rows=rows,
        why="Prices, provisions and cut-offs that use the probability move with it, even where no "
        "decision changes.",
        next_step="Check the calibration, and audit again at the `threshold` that is really used.",
    )
