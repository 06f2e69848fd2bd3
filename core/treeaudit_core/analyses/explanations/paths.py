"""Each row's way down each tree, as conditions on the raw columns."""

from collections.abc import Sequence

import numpy as np
from pydantic_core import to_json

from ...arrays import Ints
from ...errors import InputError, listing
from ...explain.conditions import Conditions
from ...explain.sufficient import SufficientReasons, has_sufficient_reasons
from ...limits import Budget
from ...model.model import Model
from ...reports.common import Note
from ...reports.explanations import TreePath
from . import ExplanationsOptions

FEWER_PATHS = "Set `paths` to false, or ask for less with `limit`, `offset` or `tree`"
_STEPS_PER_PATH = 32  # deeper paths count as several against the limit


def chosen_trees(model: Model, asked: Sequence[int] | None) -> list[int]:
    if outside := [index for index in asked or () if not 0 <= index < len(model.trees)]:
        raise InputError(
            "invalid_option",
            f"tree is {listing(outside)}, but the trees are numbered 0 to {len(model.trees) - 1}.",
        )
    return list(asked or range(len(model.trees)))


def tree_paths(
    model: Model, chosen: list[int], reached: Ints, options: ExplanationsOptions, budget: Budget
) -> tuple[dict[int, TreePath], list[Note]]:
    """One entry for each leaf that some row reaches, shared by those rows."""
    trees, ids = model.trees, dict[int, int]()
    budget.check(
        "max_explanations", int(trees.depth[reached].sum()) // _STEPS_PER_PATH, FEWER_PATHS
    )
    for tree, own in zip(chosen, map(np.unique, reached), strict=True):
        ids.update(zip(own.tolist(), trees.library_ids(tree, own).tolist(), strict=True))
    leaves = np.array(list(ids), np.int64)
    conditions = Conditions(model, leaves, options.short_conditions)
    paths: dict[int, TreePath] = {
        path.leaf: {"leaf": ids[path.leaf], "path": path.features, "conditions": path.conditions}
        for path in conditions.paths(set(trees.starts[chosen].tolist()))
    }
    notes = []
    if options.reasons and has_sufficient_reasons(model):
        sufficient = SufficientReasons(model, leaves)
        for leaf, path in paths.items():
            path["sufficient"] = sufficient.of(leaf, path["conditions"])
        notes += sufficient.notes()
    _check_size(paths, reached, budget)
    return paths, notes


def _check_size(paths: dict[int, TreePath], reached: Ints, budget: Budget) -> None:
    """Rows share their entries in memory, but the written report repeats them."""
    leaves, counts = np.unique(reached, return_counts=True)
    sizes = [len(to_json(paths[leaf])) for leaf in leaves.tolist()]
    fix = "Set `short_conditions` if a column has many categories. " + FEWER_PATHS
    budget.check("max_response_bytes", int(counts @ sizes), fix)
