"""The explanations report: each row's prediction, and its way down each tree."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from ...arrays import Ints
from ...errors import InputError, listing
from ...explain.conditions import Conditions
from ...model.model import Model
from ...options import Resources
from ...predict.routing import Router, predict
from ...reading.batches import open_batch
from ...reports.common import Note, note
from ...reports.explanations import ExplanationsReport, RowExplanation, TreePath
from ..common import read_rows
from . import ExplanationsInputs, ExplanationsOptions

_STEPS_PER_PATH = 32  # deeper paths count as several against the limit


def explanations_report(
    inputs: ExplanationsInputs, options: ExplanationsOptions, resources: Resources
) -> ExplanationsReport:
    budget = resources.budget()
    batch = open_batch(inputs.model, budget)
    fitted = batch.read_one("the model").model
    chosen = _chosen_trees(fitted, options.tree)
    table = read_rows(inputs.rows, [fitted], options, budget)
    asked = range(table.n_rows)[options.offset :][: options.limit]
    budget.check("max_explanations", len(asked) * len(chosen))
    router = Router([fitted], table)
    explained: list[RowExplanation] = []
    leaves, refused = [np.empty((len(chosen), 0), np.int32)], [np.empty(0, np.bool_)]
    for chunk in router.chunks(asked):
        (routed,) = router.route(chunk)
        explained += _predictions(fitted, routed.leaves)
        leaves.append(routed.leaves[chosen])
        refused.append(routed.refused)
    accepted = ~np.concatenate(refused)
    if len(asked) == table.n_rows and not accepted.any():
        raise router.nothing_accepted()
    reached = np.hstack(leaves)[:, accepted]
    budget.check("max_explanations", int(fitted.trees.depth[reached].sum()) // _STEPS_PER_PATH)
    paths = _paths(fitted, chosen, reached)
    for row, own in zip(np.flatnonzero(accepted).tolist(), reached.T.tolist(), strict=True):
        explained[row]["trees"] = [paths[leaf] for leaf in own]
    for row in np.flatnonzero(~accepted).tolist():
        explained[row].update({"prediction": None, "probabilities": None})
    classes: Any = fitted.classes and [list(one) for one in fitted.classes]
    return {
        "name": fitted.name,
        "classes": classes[0] if classes and len(classes) == 1 else classes,
        "n_rows": table.n_rows,
        "offset": options.offset,
        "rows": explained,
        "notes": [
            *batch.notes,
            *table.notes,
            *router.notes("They keep their place, with no prediction and no trees."),
            *_notes(fitted),
        ],
    }


def _chosen_trees(model: Model, asked: Sequence[int] | None) -> list[int]:
    if outside := [index for index in asked or () if not 0 <= index < len(model.trees)]:
        raise InputError(
            "invalid_option",
            f"tree is {listing(outside)}, but the trees are numbered 0 to {len(model.trees) - 1}.",
        )
    return list(asked or range(len(model.trees)))


def _predictions(model: Model, leaves: Ints) -> list[RowExplanation]:
    values: list[Any] = [None] * leaves.shape[1]
    shares = values
    if model.predictor is not None:
        prediction = predict(model, leaves)
        values = model.outcomes(prediction)
        if prediction.probabilities is not None and model.classes:
            by_output = [
                prediction.probabilities[:, output, : len(own)].tolist()
                for output, own in enumerate(model.classes)
            ]
            shares = (
                by_output[0] if len(by_output) == 1 else [*map(list, zip(*by_output, strict=True))]
            )
    return [
        {"prediction": value, "probabilities": share, "trees": []}
        for value, share in zip(values, shares, strict=True)
    ]


def _paths(model: Model, chosen: list[int], reached: Ints) -> dict[int, TreePath]:
    """One entry for each leaf that some row reaches, shared by those rows."""
    trees, ids = model.trees, dict[int, int]()
    for tree, own in zip(chosen, map(np.unique, reached), strict=True):
        ids.update(zip(own.tolist(), trees.library_ids(tree, own).tolist(), strict=True))
    conditions = Conditions(model, np.array(list(ids), np.int64))
    return {
        path.leaf: {"leaf": ids[path.leaf], "path": path.features, "conditions": path.conditions}
        for path in conditions.paths(set(trees.starts[chosen].tolist()))
    }


def _notes(model: Model) -> list[Note]:
    notes = [entry for entry in model.notes if not entry["code"].endswith("_weighting")]
    if model.predictor is not None and model.task != "classification":
        message = "`probabilities` is null, because the model gives no class probabilities."
        notes.append(note("probability_undefined", message))
    return notes + untraced(model)


def untraced(model: Model) -> list[Note]:
    steps = dict.fromkeys(model.features[index].column.step for index in model.used)
    return [
        note(
            "conditions_not_raw",
            f"Conditions on the outputs of step {step.name} are in that step's terms, because it "
            "cannot be traced back column by column.",
        )
        for step in filter(None, steps)
    ]
