"""The few sentences that a reviewer should read first, each tied to a figure of the report."""

from collections.abc import Iterator
from typing import Literal

from ...reports.audit import AuditReport, Finding
from ...reports.comparison import Comparison
from ...reports.refits import RefitStability
from .rules import FEW_ROWS

Level = Literal["problem", "caution", "info"]
_ORDER = ("problem", "caution", "info")
_MOST = 8


def _finding(level: Level, text: str, metric: str, value: float | None) -> Finding:
    return {"level": level, "text": text, "metric": metric, "value": value}


def _percent(share: float) -> str:
    """Never rounded to none or all when it is neither."""
    return "under 1%" if 0 < share < 0.005 else "over 99%" if 0.995 <= share < 1 else f"{share:.0%}"


def _count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def findings(report: AuditReport) -> list[Finding]:
    found = list(_policy(report))
    if report["stability"]:
        found += _stability(report["stability"], report)
    if report["comparison"]:
        found += _comparison(report["comparison"])
    found += _rules(report)
    found.sort(key=lambda finding: _ORDER.index(finding["level"]))
    return [*found[: _MOST - 1], _size(report)]


def _policy(report: AuditReport) -> Iterator[Finding]:
    for check in report["verdict"]["checks"] if report["verdict"] else ():
        if check["result"] != "pass":
            level: Level = "problem" if check["result"] == "fail" else "caution"
            # Without its section, and in words: "against model, decision agreement".
            words = ", ".join(check["metric"].split(".")[1:][-2:]).replace("_", " ")
            text = check["message"].replace(check["metric"], words, 1)
            yield _finding(level, f"Policy not met: {text}", check["metric"], check["value"])


def _stability(stability: RefitStability, report: AuditReport) -> Iterator[Finding]:
    against, path = stability["against_model"], "stability.against_model"
    if any(entry["code"] == "training_mismatch" for entry in report["notes"]):
        text = "The training table does not look like the data that the model was fitted on."
        yield _finding("caution", text, "stability.n_rows", stability["n_rows"])
    shares = [
        (entry["decision_agreement"], str(entry["label"]))
        for entry in against["per_class"] or ()
        if entry["decision_agreement"] is not None
    ]
    if shares and (overall := against["decision_agreement"]) is not None:
        least, label = min(shares)
        text = f"Refits make the same decision as this model on {_percent(overall)} of rows"
        if overall - least >= 0.05:
            text += f", but on only {_percent(least)} of those that it labels “{label}”"
        metric = f"{path}.per_class.{label}.decision_agreement"
        yield _finding("caution" if least < 0.8 else "info", f"{text}.", metric, least)
    elif stability["prediction"] and (mape := stability["prediction"]["mape"]) is not None:
        text = f"A refit's prediction differs from this model's by {mape:,.4g} on average."
        yield _finding("info", text, "stability.prediction.mape", mape)
    root = against["root_agreement"]
    text = f"Refits start with the same feature as this model {_percent(root)} of the time."
    yield _finding("caution" if root < 0.8 else "info", text, f"{path}.root_agreement", root)
    if (paths := against["path_agreement"]) is not None:
        text = f"A refit gives a row the same chain of reasons {_percent(paths)} of the time."
        yield _finding("caution" if paths < 0.5 else "info", text, f"{path}.path_agreement", paths)
    for position, pair in enumerate(stability["substitutes"][:2]):
        a, b = pair["features"]
        text = f"{a} and {b} stand in for each other. Keep one of them, or combine them."
        metric = f"stability.substitutes.{position}.split_correlation"
        yield _finding("caution", text, metric, pair["split_correlation"])


def _comparison(comparison: Comparison) -> Iterator[Finding]:
    rows, root = comparison["rows"], comparison["root"]
    if rows and (changed := rows["decision_changed"]) is not None:
        what = "decision" if rows["mean_absolute_change"] is None else "value"
        text = f"Replacing the champion gives {_percent(changed)} of rows another {what}"
        if rows["reason_changed"] is not None:
            text += f" and {_percent(rows['reason_changed'])} another chain of reasons"
        level: Level = "caution" if changed >= 0.1 and what == "decision" else "info"
        yield _finding(level, f"{text}.", "comparison.rows.decision_changed", changed)
    if root["changed"]:
        old, new = (root["champion"] or "no split"), (root["challenger"] or "no split")
        text = f"The first question changes from {old} in the champion to {new}."
        yield _finding("caution", text, "comparison.root.changed", 1)


def _rules(report: AuditReport) -> Iterator[Finding]:
    structure = report["structure"]
    if structure is None:
        return
    if thin := structure["thin_rules"]:
        verb = "rests" if thin == 1 else "rest"
        text = f"{_count(thin, 'rule')} {verb} on fewer than {FEW_ROWS} training rows."
        yield _finding("caution", text, "structure.thin_rules", thin)
    if splits := structure["redundant_splits"]:
        spare = sum(split["leaves"] - 1 for split in splits)
        text = (
            f"Both sides of {_count(len(splits), 'split')} decide alike, so "
            f"{_count(spare, 'rule')} could go without changing a decision."
        )
        yield _finding("info", text, "structure.redundant_splits.count", len(splits))


def _size(report: AuditReport) -> Finding:
    model = report["model"]
    rules, depth = model["totals"]["number_of_rules"], model["complexity"]["weighted_average_depth"]
    features = _count(model["totals"]["number_of_features"], "feature")
    text = f"The model has {_count(rules, 'rule')} on {features}"
    if model["n_trees"] > 1:
        text += f", in {_count(model['n_trees'], 'tree')}"
    elif depth is not None:
        text += f", and the average row passes {depth:.1f} tests"
    return _finding("info", f"{text}.", "model.totals.number_of_rules", rules)
