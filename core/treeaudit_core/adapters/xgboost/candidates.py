"""Steadier settings for XGBoost. It has no random cut points, so it samples rows and columns."""

from collections.abc import Iterable, Mapping
from typing import Any, ClassVar

from ...refit.variations import Problem, Variation, Varier
from .settings import ALIASES

_MIN_TREES = 150


def _boosters(estimator: Any, problem: Problem) -> list[Variation]:
    least = estimator.min_child_weight  # by default 1, which a rare class reaches too seldom

    def version(
        depth: int,
        rounds: int,
        rate: float,
        l1: float,
        l2: float,
        rows: float,
        *,
        level: float = 1.0,
        node: float = 1.0,
    ) -> Variation:
        settings = {
            "booster": "gbtree",
            "max_depth": depth,
            "n_estimators": rounds,
            "learning_rate": problem.learning_rate(rate),
            "reg_alpha": problem.l1(l1),
            "reg_lambda": problem.l2(l2),
            "min_child_weight": 0.1 if least is None else least,
            "subsample": rows,
            "colsample_bytree": 1.0,
            "colsample_bylevel": level,
            "colsample_bynode": node,
            "num_parallel_tree": 1,
        }
        said = f"regularised, on {rows:.0%} of the rows and {level * node:.0%} of the columns"
        return Variation(said, settings)

    return [
        version(1, 120, 0.25, 0, 10, 0.8, node=0.5),
        version(1, 200, 0.15, 0, 20, 0.3, node=0.3),
        version(1, 300, 0.1, 0, 30, 0.3, node=0.15),
        version(2, 100, 0.15, 1, 10, 0.8, node=0.5),
        version(2, 200, 0.1, 0, 30, 0.5, level=0.12),
        version(2, 250, 0.1, 0, 30, 0.5, level=0.03),  # most often one column, so no choice
        version(3, 200, 0.08, 0, 30, 0.5, level=0.1),
        version(5, 150, 0.1, 1, 20, 0.5, node=0.5),
        version(5, 150, 0.08, 0, 3, 0.6, node=0.5),  # for a strong signal
    ]


def _forests(estimator: Any, problem: Problem) -> list[Variation]:
    def version(depth: int, weight: float, columns: float) -> Variation:
        settings = {
            "max_depth": depth,
            "n_estimators": max(estimator.n_estimators or 0, _MIN_TREES),
            "min_child_weight": problem.l2(weight),
            "subsample": 0.5,
            "colsample_bynode": columns,
        }
        return Variation(f"on half the rows and {columns:.0%} of the columns", settings)

    return [version(1, 1, 0.3), version(2, 1, 0.3), version(4, 2, 0.5), version(8, 2, 0.3)]


class _XGBoost(Varier):
    monotone = "monotone_constraints"
    per_feature, of_features = ("feature_types", "feature_weights"), ("interaction_constraints",)
    no_row_sampling: ClassVar[Mapping[str, Any]] = {"subsample": 1.0}
    no_class_weights: ClassVar[Mapping[str, Any]] = {"scale_pos_weight": None}

    def variations(self, estimator: Any, problem: Problem) -> list[Variation]:
        is_forest = type(estimator).__name__.startswith("XGBRF")
        return _forests(estimator, problem) if is_forest else _boosters(estimator, problem)

    def aliases(self, name: str) -> Iterable[str]:
        return ALIASES.get(name, (name,))

    def class_weights(self, settings: Mapping[str, Any]) -> tuple[Any, float]:
        return None, float(settings.get("scale_pos_weight") or 1)


VARIER = _XGBoost()
