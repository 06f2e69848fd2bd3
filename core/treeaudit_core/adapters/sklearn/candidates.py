"""Steadier settings for scikit-learn's boosters and forests."""

from collections.abc import Mapping, Sequence
from typing import Any, ClassVar

from ...refit.variations import Problem, Variation, Varier
from ...reports.common import Label

_MIN_TREES = 150  # with fewer, a forest's seed is much of its instability
_MIN_DRAWN = 120  # rows for one tree


def _histogram_boosting(problem: Problem) -> list[Variation]:
    def version(said: str, depth: int, rate: float, l2: float, share: float) -> Variation:
        settings = {
            "max_depth": depth,
            "max_leaf_nodes": None,
            "max_iter": 150,
            "learning_rate": problem.learning_rate(rate),
            "l2_regularization": problem.l2(l2),
            "max_features": share,
            "early_stopping": False,
        }
        return Variation(said, settings)

    return [
        version("regularised", 1, 0.15, 10, 0.5),
        version("strongly regularised, on random columns", 1, 0.15, 50, 0.2),
        version("regularised", 2, 0.08, 20, 0.5),
        version("strongly regularised, on random columns", 2, 0.1, 80, 0.2),
        version("strongly regularised, on random columns", 3, 0.08, 100, 0.2),
        version("regularised, on random columns", 5, 0.06, 50, 0.3),
        version("slow, on random columns", 5, 0.06, 3, 0.4),  # for a strong signal
    ]


def _gradient_boosting(problem: Problem) -> list[Variation]:
    def version(depth: int, rate: float, leaf: float, share: float) -> Variation:
        settings = {
            "max_depth": depth,
            "max_leaf_nodes": None,
            "n_estimators": 200,
            "learning_rate": problem.learning_rate(rate),
            "min_samples_leaf": max(round(min(leaf * problem.n_rows, 4_000 * leaf)), 2),
            "max_features": share,
            "subsample": 0.5,
            "n_iter_no_change": None,
        }
        return Variation(f"slow, on random rows and {share:.0%} of the columns", settings)

    return [
        version(1, 0.1, 0.005, 0.5),
        version(1, 0.08, 0.02, 0.2),
        version(2, 0.05, 0.005, 0.5),
        version(2, 0.035, 0.02, 0.2),
        version(3, 0.025, 0.02, 0.2),
        version(5, 0.025, 0.005, 0.3),
    ]


def forests(estimator: Any, problem: Problem) -> list[Variation]:
    trees, least = max(estimator.n_estimators, _MIN_TREES), estimator.min_samples_leaf
    least = least if isinstance(least, int) else round(least * problem.n_rows)

    def version(leaf: int, share: float | str, depth: int | None = None) -> Variation:
        leaf = max(leaf, least)
        settings = {"n_estimators": trees, "min_samples_leaf": leaf, "max_features": share}
        columns = "few" if isinstance(share, str) else f"{share:.0%}"
        said = f"{leaf} or more rows in a leaf, {columns} of the columns at a split"
        return Variation(said, settings | ({"max_depth": depth} if depth else {}))

    rows = round(min(max(_MIN_DRAWN / problem.n_rows, 0.1), 0.5), 2)
    said, settings = version(2, 0.5)
    few_rows = {"bootstrap": True, "max_samples": rows}
    return [
        version(5, 0.3, 1),
        version(5, 0.3, 2),
        version(3, 0.3),
        version(5, "sqrt"),
        version(10, 0.3),
        Variation(f"{said}, {rows:.0%} of the rows for a tree", settings | few_rows),
    ]


class _ScikitLearn(Varier):
    per_feature, of_features = ("categorical_features",), ("interaction_cst",)
    no_row_sampling: ClassVar[Mapping[str, Any]] = {"subsample": 1.0}

    def variations(self, estimator: Any, problem: Problem) -> list[Variation]:
        kind = type(estimator).__name__
        if kind.startswith("HistGradientBoosting"):
            return _histogram_boosting(problem)
        if kind.startswith("GradientBoosting"):
            return _gradient_boosting(problem)
        is_forest = kind.startswith(("RandomForest", "ExtraTrees"))
        return forests(estimator, problem) if is_forest else []

    def class_keys(self, estimator: Any, labels: Sequence[Label]) -> Sequence[Label]:
        is_by_position = type(estimator).__name__.startswith("HistGradientBoosting")
        return range(len(labels)) if is_by_position else labels

    def size(self, estimator: Any) -> str:
        return "max_iter" if hasattr(estimator, "max_iter") else "n_estimators"


VARIER = _ScikitLearn()
