"""What an adapter supplies for `stabilize`: steadier settings for its own boosters and forests."""

import json
import re
from collections.abc import Iterable, Mapping, Sequence
from numbers import Integral
from typing import Any, ClassVar, NamedTuple

import numpy as np

from ..libraries import libraries, package_of
from ..reports.common import Label

_USUAL_ROWS = 1_500  # the size of table on which the boosters' settings were chosen


class Problem(NamedTuple):
    """What the settings are chosen for."""

    n_rows: int
    is_regression: bool
    mean_weight: float = 1.0  # penalties are set against sums of weights

    def learning_rate(self, usual: float) -> float:
        """A larger table has more to learn, in as many rounds."""
        return round(usual * min(max((self.n_rows / _USUAL_ROWS) ** 0.3, 1.0), 3.0), 3)

    def l2(self, usual: float) -> float:
        """A regressor's hessian is about four times that of log loss."""
        return float(f"{usual * self.mean_weight * (4 if self.is_regression else 1):.2g}")

    def l1(self, usual: float) -> float:
        """A regressor gets none, since it would be in the units of the target."""
        return 0.0 if self.is_regression else float(f"{usual * self.mean_weight:.2g}")


class Variation(NamedTuple):
    description: str
    settings: dict[str, Any]  # plain data, to replace the estimator's own


class Varier:
    """One library's settings, as the search changes them. By default, scikit-learn's names."""

    monotone: ClassVar[str] = "monotonic_cst"
    per_feature: ClassVar[tuple[str, ...]] = ()  # others that have an entry for each feature
    of_features: ClassVar[tuple[str, ...]] = ()  # those that list features, by position or name
    # Without these, a soft target's copies of one row are never parted.
    no_row_sampling: ClassVar[Mapping[str, Any]] = {}
    no_class_weights: ClassVar[Mapping[str, Any]] = {"class_weight": None}

    def variations(self, estimator: Any, problem: Problem) -> list[Variation]:
        """Steadier versions of it. None if it is of a kind that is not varied.

        One with `max_depth` 1 and one with 2 should be as accurate as that depth allows.
        """
        return []

    def size(self, estimator: Any) -> str:
        """The setting that counts its rounds or trees."""
        return "n_estimators"

    def aliases(self, name: str) -> Iterable[str]:
        """Every name of a setting."""
        return (name,)

    def class_weights(self, settings: Mapping[str, Any]) -> tuple[Any, float]:
        """As scikit-learn's `class_weight`, and a further factor for the second of two classes."""
        return settings.get("class_weight"), 1.0

    def class_keys(self, estimator: Any, labels: Sequence[Label]) -> Sequence[Label]:
        """What its `class_weight` calls each class."""
        return labels

    def changed(self, estimator: Any, settings: Mapping[str, Any]) -> Any:
        """An unfitted estimator like this one, but for these settings under any of their names."""
        replaced = {alias for name in settings for alias in self.aliases(name)}
        kept = {k: v for k, v in estimator.get_params(False).items() if k not in replaced}
        return type(estimator)(**kept, **settings)

    def on_features(
        self, estimator: Any, names: Sequence[str], kept: Sequence[int]
    ) -> dict[str, Any]:
        """Those of its settings that go by feature, for the features at the positions ``kept``."""
        places = {old: new for new, old in enumerate(kept)}
        gone = set(names) - {names[place] for place in kept}

        def renumbered(value: Any) -> Any:
            if isinstance(value, list | tuple | set | np.ndarray):
                return [new for new in map(renumbered, value) if new not in (None, [])]
            if isinstance(value, Integral):
                return places.get(int(value))
            return None if value in gone else value

        found, by_feature = {}, (*self.aliases(self.monotone), *self.per_feature, *self.of_features)
        for name, value in estimator.get_params(False).items():
            if value is None or name not in by_feature:
                continue
            if name in self.of_features:
                is_json = isinstance(value, str) and value.startswith("[")
                found[name] = json.dumps(renumbered(json.loads(value))) if is_json else value
                found[name] = renumbered(found[name])
            elif isinstance(value := _listed(value), dict):
                found[name] = {key: own for key, own in value.items() if key not in gone}
            else:
                listed = np.asarray(value).tolist()
                found[name] = tuple(listed[place] for place in kept if place < len(listed))
        return found


def _listed(value: Any) -> Any:
    """The libraries take a list by position, the same as text, or a dict by name."""
    return list(map(int, re.findall(r"-?\d+", value))) if isinstance(value, str) else value


def varier_of(estimator: Any) -> Varier:
    library = libraries().get(package_of(estimator))
    module = library.module("candidates") if library else None
    found: Varier = module.VARIER if module else Varier()
    return found
