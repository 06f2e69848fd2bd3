"""Steadier settings for LightGBM. Most of the gain is from `extra_trees`, its random cut points."""

from collections.abc import Iterable, Mapping
from typing import Any, ClassVar

from ...refit.variations import Problem, Variation, Varier
from .settings import ALIASES, with_aliases

_NAMES = {alias: names for names in ALIASES.values() for alias in names}
_LEAF_ROWS = "min_child_samples"


class _LightGBM(Varier):
    monotone = "monotone_constraints"
    per_feature = with_aliases("feature_contri", "max_bin_by_feature")
    of_features = with_aliases("categorical_feature", "interaction_constraints")
    no_row_sampling: ClassVar[Mapping[str, Any]] = {"subsample": 1.0}
    no_class_weights: ClassVar[Mapping[str, Any]] = {
        "class_weight": None,
        "is_unbalance": False,
        "scale_pos_weight": 1.0,
    }

    def variations(self, estimator: Any, problem: Problem) -> list[Variation]:
        own = estimator.get_params(False)
        # Random cut points often leave a few rows on one side, and the penalty holds those back.
        has_default = [own[name] for name in self.aliases(_LEAF_ROWS) if name in own] == [20]
        leaves = {_LEAF_ROWS: 5} if has_default else {}

        def version(
            depth: int, rounds: int, rate: float, l1: float, l2: float, share: float, cuts: str
        ) -> Variation:
            settings = {
                "boosting_type": "gbdt",
                "max_depth": depth,
                "num_leaves": 2**depth,
                "n_estimators": rounds,
                "learning_rate": problem.learning_rate(rate),
                "reg_alpha": problem.l1(l1),
                "reg_lambda": problem.l2(l2),
                "colsample_bytree": share,
                "subsample": 1.0,
                "extra_trees": cuts == "random",
            }
            said = f"regularised, with {cuts} cut points" + " on few columns" * (share < 0.5)
            return Variation(said, settings | (leaves if cuts == "random" else {}))

        return [
            version(1, 120, 0.25, 0, 10, 0.5, "the best"),
            version(1, 250, 0.12, 0, 20, 0.5, "random"),
            version(2, 100, 0.15, 2, 20, 0.5, "the best"),
            version(2, 200, 0.08, 0, 40, 0.25, "random"),
            version(2, 250, 0.07, 0, 30, 0.5, "random"),
            version(3, 200, 0.06, 2, 20, 0.7, "random"),
            version(4, 200, 0.1, 0, 5, 1.0, "random"),  # for a strong signal
            version(5, 150, 0.1, 3, 10, 1.0, "random"),
        ]

    def aliases(self, name: str) -> Iterable[str]:
        return _NAMES.get(name, (name,))

    def class_weights(self, settings: Mapping[str, Any]) -> tuple[Any, float]:
        if any(settings.get(name) for name in ALIASES["is_unbalance"]):
            return "balanced", 1.0
        return settings.get("class_weight"), float(settings.get("scale_pos_weight") or 1)


VARIER = _LightGBM()
