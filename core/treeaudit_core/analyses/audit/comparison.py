"""Champion against challenger: what would change if the submitted model replaced the other."""

from collections import Counter
from typing import Any, cast

import numpy as np

from ...arrays import Array, Ints
from ...metrics.complexity import METRICS
from ...metrics.structure import jaccard
from ...model.feature_index import FeatureIndex
from ...model.model import Model
from ...predict.ensemble_predictions import EnsemblePredictions
from ...reading.tables import Table
from ...reports.common import Note, note
from ...reports.comparison import Change, Comparison, ComplexityChange, MovedCut, RowChanges
from ...reports.complexity import ModelReport
from ..common import require_shared_features
from .rules import split_label

_MOST_CUTS = 200
_MOST_ROWS = 10_000


def compare(
    models: tuple[Model, Model],
    reports: tuple[ModelReport, ModelReport],
    rows: Table | None,
    max_depth: int,
    by_source: bool,
) -> tuple[Comparison, list[Note]]:
    """Each pair is the champion, then the challenger."""
    notes = require_shared_features(models, by_source)
    feature_index = FeatureIndex(models, by_source)
    before, after = (
        {feature_index.names[n] for n in feature_index.split_counts(i)[0]} for i in (0, 1)
    )
    old_root, new_root = (
        None if root < 0 else feature_index.names[root] for root in feature_index.roots()
    )
    old, new = (cast(dict[str, Any], report["complexity"]) for report in reports)
    are_trees = all(len(model.trees) == 1 for model in models)
    if not are_trees:
        message = "Moved cut points and changed reasons are null, because an ensemble has many."
        notes.append(note("comparison_of_ensembles", message))
    changes = None
    if rows is None:
        notes.append(note("no_rows", "`comparison.rows` is null, because no table was sent."))
    else:
        ensemble = EnsemblePredictions(models, rows, feature_index)
        changes = _row_changes(ensemble)
        notes += [entry for entry in ensemble.notes() if entry["code"] != "probability_undefined"]
    comparison: Comparison = {
        "champion": reports[0],
        "complexity": cast(ComplexityChange, {m: _change(old[m], new[m]) for m in METRICS}),
        "jaccard_distance": jaccard(
            [feature_index.split_counts(i, max_depth) for i in (0, 1)]
        ).largest,
        "features_gained": sorted(after - before),
        "features_lost": sorted(before - after),
        "root": {"champion": old_root, "challenger": new_root, "changed": old_root != new_root},
        "moved_cut_points": _moved_cuts(*models, by_source) if are_trees else None,
        "rows": changes,
    }
    return comparison, notes


def _change(old: float | None, new: float | None) -> Change:
    difference = None if old is None or new is None else new - old
    return {"champion": old, "challenger": new, "change": difference}


def _moved_cuts(old: Model, new: Model, by_source: bool) -> list[MovedCut]:
    """Walk both trees together, from the top, for as long as they test the same features."""
    old_cuts, new_cuts = (
        model.cut_points(np.arange(model.trees.n_nodes)).tolist() for model in (old, new)
    )
    moved: list[MovedCut] = []
    queue = [(0, 0)]
    for a, b in queue:
        name = split_label(old, a, by_source)
        if name is None or name != split_label(new, b, by_source) or len(moved) == _MOST_CUTS:
            continue
        cuts = old_cuts[a], new_cuts[b]
        # Two scalers round one cut differently, in its seventh digit.
        if np.isfinite(cuts).all() and not np.isclose(*cuts, rtol=1e-6, atol=0):
            moved.append({**_change(*cuts), "feature": name, "depth": int(old.trees.depth[a])})
        queue += zip(old.trees.children[a].tolist(), new.trees.children[b].tolist(), strict=True)
    return moved


def _row_changes(ensemble: EnsemblePredictions) -> RowChanges:
    decided: list[Ints] = []
    reasoned: list[Ints] = []
    transitions: Counter[tuple[int, int]] = Counter()
    distance, n_rows = None, 0
    for answers in ensemble.comparable():
        n_rows += len(answers.rows)
        outcome: Array | None = answers.values if answers.labels is None else answers.labels
        if outcome is not None:
            decided.append(answers.rows[~np.isclose(outcome[0], outcome[1], rtol=1e-9, atol=0)])
        if answers.labels is not None:
            differing = answers.labels[:, answers.labels[0] != answers.labels[1]]
            transitions.update(zip(*differing.tolist(), strict=True))
        if answers.values is not None:
            distance = (distance or 0.0) + float(np.abs(np.subtract(*answers.values)).sum())
        if answers.paths is not None:
            reasoned.append(answers.rows[answers.paths[0] != answers.paths[1]])

    def share(pieces: list[Ints]) -> float | None:
        return sum(map(len, pieces)) / n_rows if pieces else None

    def first(pieces: list[Ints]) -> list[int]:
        return list(np.concatenate(pieces)[:_MOST_ROWS].tolist()) if pieces else []

    return {
        "n_rows": n_rows,
        "decision_changed": share(decided),
        "mean_absolute_change": None if distance is None else distance / n_rows,
        "reason_changed": share(reasoned),
        "transitions": [
            {"champion": ensemble.labels[old], "challenger": ensemble.labels[new], "rows": count}
            for (old, new), count in transitions.most_common()
        ],
        "decision_changed_rows": first(decided),
        "reason_changed_rows": first(reasoned),
    }
