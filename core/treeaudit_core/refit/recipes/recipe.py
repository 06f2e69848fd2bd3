"""How a tree is made, as the plain data that its file records."""

import hashlib
from typing import Annotated, Any, Literal, TypeVar

import numpy as np
from pydantic import BaseModel, ConfigDict, Field, ValidationError

from ...errors import quote
from ...reading.estimators.untested import RECIPE
from ...reading.state import State
from ..refusal import CannotRefit

MAX_LEAVES = 256

# A list is in the order of the classes.
ClassWeight = Literal["balanced"] | list[Annotated[float, Field(ge=0, le=1e30)]] | None
_Kind = TypeVar("_Kind", bound=BaseModel)


class Checked(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, strict=True)


class Teacher(Checked):
    """A small booster. The bounds keep one fit cheap, whatever a file asks for."""

    rounds: int = Field(ge=1, le=300)
    depth: int = Field(ge=1, le=5)
    learning_rate: float = Field(gt=0, le=1)
    column_share: float = Field(gt=0, le=1)
    # For two classes: how far its margins move towards those of Platt scaling.
    stretch: float = Field(default=0.0, ge=0, le=1)
    # Each column offers one cut, at a random quantile, as in extremely randomised trees.
    random_cuts: bool = False


class Recipe(Checked):
    """What follows a pipeline's steps. Any change in what a recipe grows needs a new version."""

    version: Literal[1, 3] = 3  # 1 has no `random_cuts`, and 2 is a retrain's
    max_leaves: int = Field(default=2, ge=2, le=MAX_LEAVES)
    min_leaf_share: float = Field(default=0.01, gt=0, le=0.5)
    teacher: Teacher | None = None
    # The teacher chooses the columns, so these two do nothing without one.
    max_columns: int | None = Field(default=None, ge=1, le=1_000)
    drop_substitutes: bool = False
    class_weight: ClassWeight = None
    monotone: dict[str, Literal[-1, 1]] = {}  # by the name of a feature
    forbidden_features: list[str] = []
    allowed_features: list[str] | None = None


def record_of(recipe: Recipe, nodes: Any) -> dict[str, Any]:
    return recipe.model_dump() | {"tree_sha256": _digest(nodes)}


def _digest(nodes: Any) -> str:
    splits = nodes[nodes["left_child"] >= 0]
    numbers = np.array([splits["feature"], splits["threshold"], splits["n_node_samples"]], "<f8")
    return hashlib.sha256(numbers.tobytes()).hexdigest()


def record_in(state: State) -> tuple[State, dict[str, Any]]:
    """The estimator behind any steps and threshold, with a copy of its record if it has one."""
    while state.kind == "Pipeline":
        state = state["steps"][-1][1]
    if state.key == "sklearn.FixedThresholdClassifier":
        state = state.get("estimator_", state)
    return state, dict(state.get(RECIPE, {}))


def validated(kind: type[_Kind], record: dict[str, Any]) -> _Kind:
    try:
        return kind.model_validate(record)
    except ValidationError as error:
        first = error.errors(include_input=False)[0]
        place = ".".join(map(str, first["loc"]))
        cause = f"the recipe in its file is wrong at {quote(place)}: {first['msg']}"
        raise CannotRefit(cause) from None


def recorded_recipe(state: State) -> Recipe | None:
    """The recipe of a tree, alone or at the end of a pipeline.

    scikit-learn's ``fit`` leaves the record in place, so it counts only for the tree that it names.
    """
    state, record = record_in(state)
    is_tree = state.key.startswith("sklearn.DecisionTree")
    if not record or not is_tree or "champion_weight" in record:
        return None
    digest = record.pop("tree_sha256", None)
    recipe = validated(Recipe, record)
    return recipe if digest == _digest(np.asarray(state["tree_"]["nodes"])) else None
