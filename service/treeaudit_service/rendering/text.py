"""Short summaries for a terminal."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

from .wording import MEASURES, METRIC_NAMES, checked, limit, number, outcome, percent

_MOST_LINES = 40


def printable(text: str) -> str:
    """A name must not move the cursor, change colours or start a line of its own."""
    return "".join(c if c.isprintable() else ascii(c)[1:-1] for c in text)


def _summary(write: Callable[[Any], Iterator[str]]) -> Callable[[Any], str]:
    """The renderer that gives the lines of ``write``, and then the report's notes."""

    def render(report: Any) -> str:
        lines, notes = list(write(report)), report["notes"][:_MOST_LINES]
        if notes:
            lines += ["", "Notes", *(f"- {note['message']}" for note in notes)]
        return "".join(f"{printable(line)}\n" for line in lines)

    return render


def _table(header: Sequence[str], rows: Sequence[Sequence[str]], total: int = 0) -> Iterator[str]:
    shown = [[printable(cell) for cell in row] for row in (header, *rows)]
    widths = [max(map(len, column)) for column in zip(*shown, strict=True)]
    for first, *others in shown:
        cells = (cell.rjust(width) for cell, width in zip(others, widths[1:], strict=True))
        yield "  ".join([first.ljust(widths[0]), *cells])
    if total > len(rows):
        yield f"... and {total - len(rows):,} more, which the JSON report has"


def _models(models: list[Any]) -> Iterator[str]:
    rows = [
        [
            model["name"],
            number(model["n_trees"]),
            *(number(model["complexity"][m]) for m in METRIC_NAMES),
        ]
        for model in models[:_MOST_LINES]
    ]
    yield from _table(["Model", "Trees", *METRIC_NAMES.values()], rows, len(models))


@_summary
def complexity(report: Any) -> Iterator[str]:
    yield from _models(report["models"])
    yield from (f"Skipped: {error['detail']}" for error in report["errors"][:_MOST_LINES])


def _measures(section: Any) -> Iterator[str]:
    explanation, prediction = section["explanation"], section["prediction"]
    rows = [
        [name, (percent if is_share else number)(explanation[key])]
        for key, (name, is_share, _) in MEASURES.items()
    ]
    if prediction:
        rows.append(["Prediction instability", number(prediction["instability_mean"])])
        rows.append(["Pairwise difference", number(prediction["pairwise_mean"])])
    yield from _table(["Measure", "Value"], rows)
    yield ""
    features = [
        [
            f["name"],
            percent(f["selection_frequency"]),
            percent(f["root_frequency"]),
            number(f["thresholds"] and f["thresholds"]["median"]),
        ]
        for f in section["features"][:8]
    ]
    yield from _table(
        ["Feature", "Used", "At root", "Median cut"], features, len(section["features"])
    )


@_summary
def stability(report: Any) -> Iterator[str]:
    on_rows = f" on {report['n_rows']:,} rows" if report["n_rows"] else ""
    yield f"{report['n_compared']:,} {report['compared']} compared{on_rows}"
    yield ""
    yield from _measures(report)


@_summary
def explanations(report: Any) -> Iterator[str]:
    for index, row in enumerate(report["rows"][:_MOST_LINES], report["offset"]):
        why = f"{len(row['trees']):,} trees" if row["trees"] else ""
        if row.get("reasons"):
            why = "; ".join(reason["text"] for reason in row["reasons"])
        elif len(row["trees"]) == 1:
            why = "; ".join(one["text"] for one in row["trees"][0]["conditions"]) or "always"
        elif not row["trees"] and row["prediction"] is None:
            why = "refused by the model"
        yield f"Row {row.get('id', index)}: {outcome(row['prediction'])}" + f" ({why})" * bool(why)
    if len(report["rows"]) > _MOST_LINES:
        yield f"... and {len(report['rows']) - _MOST_LINES:,} more, which the JSON report has"


@_summary
def audit(report: Any) -> Iterator[str]:
    verdict = report["verdict"]
    yield f"{verdict['status'].upper() if verdict else 'No verdict'}: {report['model']['name']}"
    yield from (f"- {finding['text']}" for finding in report["findings"])
    if verdict:
        rows = [[c["metric"], checked(c), limit(c), c["result"]] for c in verdict["checks"]]
        yield ""
        yield from _table(["Check", "Value", "Limit", "Result"], rows)
    yield ""
    yield from _models([report["model"]])
    if report["stability"]:
        yield from ("", f"Among {report['stability']['n_refits']:,} refits")
        yield from _measures(report["stability"])
