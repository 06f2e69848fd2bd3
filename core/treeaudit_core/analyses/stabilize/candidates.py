"""What is tried, as plain data."""

import math
from functools import partial
from typing import Any, NamedTuple

from pydantic import BaseModel, ConfigDict

from ...model.model import Model
from ...refit import TrainingData
from ...refit.recipes import MAX_LEAVES, Recipe, Teacher
from ...refit.variations import Problem, Variation, varier_of

_TINY = Teacher(rounds=10, depth=2, learning_rate=0.1, column_share=0.4, stretch=0.85)
_SMALL = Teacher(rounds=20, depth=2, learning_rate=0.1, column_share=0.4, stretch=0.75)
_LARGE = Teacher(rounds=40, depth=3, learning_rate=0.2, column_share=0.6, stretch=0.2)
# Many slow rounds with random cuts make a smooth function, which moves least between samples.
_randomised = partial(Teacher, random_cuts=True, stretch=0.85)
_SLOW_STUMPS = _randomised(rounds=100, depth=1, learning_rate=0.03, column_share=0.25)
_STUMPS = _randomised(rounds=60, depth=1, learning_rate=0.1, column_share=0.5)
_SLOW = _randomised(rounds=100, depth=2, learning_rate=0.02, column_share=0.3)
_DEEP = _randomised(rounds=60, depth=3, learning_rate=0.15, column_share=0.5)
_TOTAL_RATE = 5  # the learning rate times the rounds
_MAX_READABLE = 64  # leaves, unless `max_rules` asks for more
# A much smaller tree is often steady on one table by luck, and not on the next. So sizes stay near
# half the submitted model's, or near this many leaves beside a small model.
_MIN_LEAVES, _SMALLER = 8, 0.7
_MIN_STEP = 1.25  # from one size to the next
_MIN_ROUNDS, _USUAL_ROUNDS = 5, 100
_MIN_FEATURES = 6  # that a selection keeps
# The champion alone would teach nothing that is new, so the labels always keep a share.
_CHAMPION_WEIGHTS = (0.25, 0.5, 0.7, 0.8, 0.9)
_SPEED_UP, _MAX_RATE = 3, 0.3


class Plan(BaseModel):
    """With a sample, this is all that a fit needs beside the submitted model and its table."""

    model_config = ConfigDict(frozen=True)

    family: str  # in words
    recipe: Recipe | None = None  # of a single tree. The rest are for a model of the own kind.
    settings: dict[str, Any] = {}
    max_features: int | None = None  # that a selecting step keeps
    class_weight: list[float] | None = None  # in the order of the classes
    champion_weight: float | None = None

    def weighted(self, weights: list[float]) -> "Plan":
        """The same, with class weights that are to give it the submitted model's rates."""
        changed: dict[str, Any] = {"class_weight": weights}
        if self.recipe:
            changed = {"recipe": self.recipe.model_copy(update=changed)}
        return self.model_copy(update=changed | {"family": f"{self.family}, with class weights"})


class Trees(NamedTuple):
    small: list[Plan]  # of at most half the submitted model's size
    large: list[Plan]  # for when no small one will do
    accurate: list[Plan]  # a few, to show what one tree would cost


def single_trees(base: Recipe, model: Model, max_rules: int | None) -> Trees:
    """No candidate is larger than ``model``."""
    n_rules = int((model.trees.feature < 0).sum())
    largest = max(min(n_rules, max_rules or _MAX_READABLE, MAX_LEAVES), 2)
    half = min(max(min(n_rules, _MAX_READABLE) // 2, _MIN_LEAVES), largest)
    small = _ladder(max(round(_SMALLER * half), 2), half, 2)
    large = _ladder(half, largest, 3)[1:]

    def plans(family: str, sizes: list[int], **settings: object) -> list[Plan]:
        recipes = (base.model_copy(update=settings | {"max_leaves": size}) for size in sizes)
        return [Plan(family=family, recipe=recipe) for recipe in recipes]

    def plain(sizes: list[int]) -> list[Plan]:
        return plans("fitted to the labels", sizes, min_leaf_share=0.005)

    def distilled(name: str, teacher: Teacher, sizes: list[int], columns: int = 0) -> list[Plan]:
        # Only two classes have Platt scaling to make up for a slow booster.
        if not model.classes or len(model.classes[0]) > 2:
            rate = max(teacher.learning_rate, _TOTAL_RATE / teacher.rounds)
            teacher = teacher.model_copy(update={"learning_rate": rate})
        return plans(
            f"distilled from {name} booster" + f", on its {columns} best columns" * (columns > 0),
            sizes,
            teacher=teacher,
            drop_substitutes=True,
            min_leaf_share=0.005,
            max_columns=columns or None,
        )

    return Trees(
        [
            *plain(small),
            *distilled("a very small", _TINY, [half]),
            *distilled("a small", _SMALL, small),
            *distilled("a slow, additive", _SLOW_STUMPS, [half]),
            *distilled("an additive", _STUMPS, [half]),
            *distilled("an additive", _STUMPS, [half], 5),
            *distilled("a slow", _SLOW, [half]),
            *distilled("a deeper", _DEEP, [half]),
            *distilled("a larger", _LARGE, [half]),
        ],
        [
            *plain(large),
            *distilled("a deeper", _DEEP, large),
            *distilled("a larger", _LARGE, large),
        ],
        [*plain([half]), *distilled("a larger", _LARGE, [largest])],
    )


def _ladder(low: int, high: int, count: int) -> list[int]:
    """Up to ``count`` sizes, each the same multiple of the one before."""
    steps = min(count - 1, int(math.log(high / low, _MIN_STEP)))
    return sorted({high, *(round(low * (high / low) ** (step / steps)) for step in range(steps))})


def own_kind(estimator: Any, data: TrainingData, max_rules: int | None) -> list[Plan]:
    """Versions of the booster or forest ``estimator``. None is deeper than it."""
    model, varier, weights = data.model, varier_of(estimator), data.weights
    mean_weight = 1.0 if weights is None else float(weights.mean())
    problem = Problem(data.table.n_rows, not model.classes, mean_weight)
    if not (variations := varier.variations(estimator, problem)):
        return []
    size, deepest = varier.size(estimator), max(int(model.trees.depth.max()), 1)
    rounds = estimator.get_params(False)[size] or _USUAL_ROUNDS
    variations = [_no_deeper(one, deepest) for one in variations]
    middle = variations[len(variations) // 2]
    if model.is_boosted and rounds >= 3 * _MIN_ROUNDS:
        variations.append(Variation("otherwise as yours", {size: rounds // 3}))

    def plans(variation: Variation, max_features: int | None = None) -> list[Plan]:
        settings = _within(max_rules, variation.settings, size, model)
        if settings is None:
            return []
        depth = [f"depth {settings['max_depth']}"] if "max_depth" in settings else []
        count = f"{settings[size]} {'rounds' if model.is_boosted else 'trees'}"
        few = [f"on the {max_features} best features"] if max_features else []
        family = ", ".join([*depth, count, variation.description, *few])
        return [Plan(family=family, settings=settings, max_features=max_features)]

    found = [plan for variation in variations for plan in plans(variation)]
    # A selecting step would renumber the features, and hand on no categories.
    names = [feature.name for feature in model.features]
    is_plain = not model.native_categories and not varier.on_features(estimator, names, [])
    if is_plain and len(names) >= 2 * _MIN_FEATURES:
        found += plans(middle, max(len(names) // 3, _MIN_FEATURES))
    return found


def _no_deeper(variation: Variation, deepest: int) -> Variation:
    if variation.settings.get("max_depth", 0) <= deepest:
        return variation
    return variation._replace(settings=variation.settings | {"max_depth": deepest})


def _within(
    max_rules: int | None, settings: dict[str, Any], size: str, model: Model
) -> dict[str, Any] | None:
    """The settings with as few rounds as ``max_rules`` needs, or None if that is too few."""
    if max_rules is None or "max_depth" not in settings:
        return settings
    n_classes = len(model.classes[0]) if model.classes and model.is_boosted else 0
    rounds = max_rules // (2 ** settings["max_depth"] * (n_classes if n_classes > 2 else 1))
    if rounds >= settings[size]:
        return settings
    fewer = settings | {size: rounds}
    if rate := settings.get("learning_rate"):
        fewer["learning_rate"] = round(min(rate * settings[size] / max(rounds, 1), 0.8), 3)
    return fewer if rounds >= _MIN_ROUNDS else None


def near_champion(finals: list[Any]) -> list[Plan]:
    """``finals`` are the models inside the submitted one that hold trees.

    A slow booster stops short of its targets, and the champion already did. So faster ones are
    tried too.
    """
    plans = [
        Plan(family=f"fitted {weight:.0%} to the champion's predictions", champion_weight=weight)
        for weight in _CHAMPION_WEIGHTS
    ]
    rate = getattr(finals[0], "learning_rate", None)
    if len(finals) > 1 or not rate or rate >= _MAX_RATE:
        return plans
    faster = round(min(_SPEED_UP * rate, _MAX_RATE), 4)
    return plans + [
        Plan(
            family=f"{plan.family}, at a learning rate of {faster:g}",
            settings={"learning_rate": faster},
            champion_weight=plan.champion_weight,
        )
        for plan in plans[2:]
    ]
