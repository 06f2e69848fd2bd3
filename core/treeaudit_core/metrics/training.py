"""Is this the table that the model was fitted on?"""

import numpy as np

from ..model.model import Model
from ..predict.routing import Router
from ..reading.tables import Table
from ..reports.common import Note, note

_TOLERATED_SHARE = 0.01


def weight_notes(model: Model, refit: Model) -> list[Note]:
    def is_weighted(one: Model) -> bool:
        return not np.array_equal(one.trees.weight, one.trees.samples)

    if is_weighted(refit) or not is_weighted(model):
        return []
    message = (
        "The model was fitted with sample weights, which the file does not hold. The refits have "
        "none, so agreement with the submitted model is understated."
    )
    return [note("sample_weights_lost", message)]


def training_notes(model: Model, table: Table) -> list[Note]:
    trees, signs = model.trees, []
    fitted_on = int(trees.samples[0]) if model.sees_every_row else model.training_rows
    if fitted_on is None:
        message = "The file does not record its rows, so `training` was not checked against it."
        return [note("training_not_checked", message)]
    if fitted_on != table.n_rows:
        signs.append(f"it has {table.n_rows:,} rows where the model counted {fitted_on:,}")
    if model.sees_every_row and fitted_on:
        size = int(trees.starts[1])
        counts, router = np.zeros(size), Router([model], table)
        for chunk in router.chunks(range(table.n_rows)):
            (routed,) = router.route(chunk)
            counts += np.bincount(routed.leaves[0], minlength=size)
        expected = np.where(trees.feature[:size] < 0, trees.samples[:size], 0) / fitted_on
        moved = np.abs(counts / table.n_rows - expected).sum() / 2
        if moved > _TOLERATED_SHARE:
            signs.append(f"{moved:.0%} of its rows would have to change leaves to match the counts")
    if not signs:
        return []
    message = (
        "`training` does not look like the data that the model was fitted on: "
        f"{' and '.join(signs)}. Agreement with the submitted model then mixes instability with "
        "that difference. Rows of zero weight and a TargetEncoder's cross-fitting also cause this."
    )
    return [note("training_mismatch", message)]
