"""Reports as CSV: a row for each model, or for each case."""

import csv
import io
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence

from treeaudit_core.reports.complexity import ComplexityReport, JudgedModel
from treeaudit_core.reports.explanations import Condition, ExplanationsReport, RowExplanation
from treeaudit_core.reports.verdict import Verdict

Cells = Iterator[tuple[str, object]]

# A cell may also start after a semicolon, tab or line break, since that is where a spreadsheet
# splits the file if the comma is not its country's separator.
_FORMULA = re.compile(r"""(^|[;\t\r\n])(?=[^\S\t\r\n]*+"*+[-=+@＝＋－＠])""")
_NUMBER = re.compile(r"[-+]\d+(\.\d+)?")


def complexity(report: ComplexityReport) -> str:
    rows = [dict(_model(model)) for model in report["models"]]
    verdict = {"verdict": "fail"} if report.get("verdict") else {}
    rows += [{"name": one["file"], **verdict, "error": one["detail"]} for one in report["errors"]]
    return _written(rows, ["name"])


def _model(model: JudgedModel) -> Cells:
    fields: Mapping[str, object] = model
    yield "name", model["name"]
    if verdict := model.get("verdict"):
        yield "verdict", verdict["status"]
        missed = [check["message"] for check in verdict["checks"] if check["result"] != "pass"]
        yield "checks_not_met", " ".join(missed)
    for name in ("estimator", "inner_estimator", "task", "n_trees"):
        yield name, fields.get(name)
    yield from _under("totals", model["totals"])
    yield from _under("complexity", model["complexity"])
    if verdict:
        yield from _checks(verdict)
    yield "sha256", model["sha256"]
    yield "fingerprint", model["fingerprint"]


def _checks(verdict: Verdict) -> Cells:
    """They are numbered, because two checks without ids can be on one metric."""
    for number, check in enumerate(verdict["checks"], 1):
        yield f"check_{number}.{check['id'] or check['metric']}", check["result"]


def explanations(report: ExplanationsReport) -> str:
    rows = report["rows"]
    n_reasons = max((len(row.get("reasons") or ()) for row in rows), default=0)
    cases = [
        {
            **({"id": row["id"]} if "id" in row else {"row": position}),
            **dict(_prediction(row, report["classes"] or ())),
            **dict(_reasons(row, n_reasons)),
            **dict(_rule(row)),
            **dict(_contributions(row)),
        }
        for position, row in enumerate(rows, report["offset"])
    ]
    return _written(cases, ["row", "prediction"])


def _prediction(row: RowExplanation, classes: Sequence[object]) -> Cells:
    prediction, probabilities = row["prediction"], row["probabilities"] or ()
    if isinstance(prediction, list):  # one for each output
        yield from _under("prediction", dict(enumerate(prediction)))
    else:
        yield "prediction", prediction
    for output, (label, own) in enumerate(zip(classes, probabilities, strict=False)):
        if isinstance(label, list) and isinstance(own, list):
            yield from _under(f"probability.{output}", dict(zip(label, own, strict=True)))
        else:
            yield f"probability.{label}", own


def _reasons(row: RowExplanation, n_reasons: int) -> Cells:
    reasons: Sequence[Mapping[str, object]] = row.get("reasons") or ()
    for rank in range(n_reasons):
        reason = reasons[rank] if rank < len(reasons) else {}
        for name in ("feature", "value", "contribution", "text"):
            yield f"reason_{rank + 1}.{name}", reason.get(name)


def _rule(row: RowExplanation) -> Cells:
    """An ensemble has a path in each tree, and no one of them decides."""
    if len(row["trees"]) == 1:
        (tree,) = row["trees"]
        yield "leaf", tree["leaf"]
        yield "conditions", _all_of(tree["conditions"])
        if "sufficient" in tree:
            yield "sufficient", _all_of(tree["sufficient"])


def _all_of(conditions: Sequence[Condition]) -> str:
    texts = [condition["text"] for condition in conditions]
    return " and ".join(f"({t})" if " or " in t and len(texts) > 1 else t for t in texts)


def _contributions(row: RowExplanation) -> Cells:
    if (contributions := row.get("contributions")) is not None:
        yield "base_value", row.get("base_value")
        yield from _under("contribution", contributions)


def _under(prefix: str, fields: Mapping[str, object] | Mapping[int, object]) -> Cells:
    return ((f"{prefix}.{name}", value) for name, value in fields.items())


def _written(rows: Sequence[Mapping[str, object]], header_if_empty: Iterable[str]) -> str:
    header = list(dict.fromkeys(name for row in rows for name in row) or header_if_empty)
    buffer = io.StringIO()
    writer = csv.writer(buffer)
    writer.writerow(map(_cell, header))
    writer.writerows([_cell(row.get(name)) for name in header] for row in rows)
    text = buffer.getvalue()
    # Without a byte-order mark, Excel reads "≤" and "é" in a legacy encoding.
    return text if text.isascii() else f"\ufeff{text}"


def _cell(value: object) -> object:
    """An apostrophe keeps a spreadsheet from running text as a formula."""
    if isinstance(value, str) and not _NUMBER.fullmatch(value):
        return _FORMULA.sub(r"\1'", value)
    return value
