"""The features that flow from one pipeline step into the next."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from ...errors import damaged, quote
from ...limits import Budget
from ...memo import Memo
from ...model.features import Column, Feature, OpaqueStep, positional_names
from ...reports.common import Note, note
from ..state import State

# What a file with attributes of the wrong type or size makes a reader raise.
MALFORMED = (
    LookupError, TypeError, ValueError, AttributeError, ArithmeticError, RecursionError,
)  # fmt: skip
_DEEPEST = 30

Resolve = Callable[[Sequence[str] | None, int], list[Feature]]


@dataclass
class Context:
    """What is gathered while one model is read."""

    budget: Budget
    memo: Memo
    with_members: bool = False
    has_names: bool = False
    native_categories: set[str] = field(default_factory=set)
    deselected: list[Feature] = field(default_factory=list)
    beside_trees: list[Feature] = field(default_factory=list)
    notes: list[Note] = field(default_factory=list)
    versions: dict[str, str] = field(default_factory=dict)
    raw: list[Feature] = field(default_factory=list)  # the table's own columns

    def note(self, code: str, message: str) -> None:
        if (entry := note(code, message)) not in self.notes:
            self.notes.append(entry)

    def raw_features(self, names: Sequence[str] | None, width: int) -> list[Feature]:
        if not self.raw:
            self.has_names = names is not None
            self.raw = self.memo.once(("raw", width, *(names or ())), lambda: _raw(names, width))
        if len(self.raw) != width:
            raise damaged(f"Parts of the model expect {len(self.raw)} and {width} columns")
        return list(self.raw)


def _raw(names: Sequence[str] | None, width: int) -> list[Feature]:
    return [Feature(n, Column(n, i)) for i, n in enumerate(names or positional_names(width))]


@dataclass(frozen=True)
class StepInput:
    """A file does not say how wide a step's input is until a step that recorded it is reached.

    Until then ``source`` is a function, which makes the features from those names or that width.
    """

    context: Context
    source: list[Feature] | Resolve
    sparse: bool = False  # scalers round differently then, and XGBoost takes zero for missing
    is_vector: bool = False
    depth: int = 0

    def holding(self, source: list[Feature] | Resolve, sparse: bool | None = None) -> "StepInput":
        if isinstance(source, list):
            self.context.budget.spend("max_features", len(source))
        return StepInput(
            self.context, source, self.sparse if sparse is None else sparse, False, self.depth
        )

    def deeper(self) -> "StepInput":
        if self.depth >= _DEEPEST:
            raise damaged(f"The model nests estimators more than {_DEEPEST} deep")
        return replace(self, depth=self.depth + 1)

    def map(self, change: Callable[[list[Feature]], list[Feature]]) -> "StepInput":
        source = self.source
        if isinstance(source, list):
            return self.holding(change(source))
        return self.holding(lambda names, width: change(source(names, width)))

    def features(self, width: int, names: Sequence[Any] | None = None) -> list[Feature]:
        if not isinstance(width, int) or width < 1:
            raise ValueError(f"it expects {quote(width)} features")
        if isinstance(self.source, list):
            if len(self.source) != width:
                raise ValueError(f"it expects {width} features and gets {len(self.source)}")
            return self.source
        self.context.budget.spend("max_features", width)
        if names is not None and (
            len(set(names)) != width or len(names) != width or {*map(type, names)} != {str}
        ):
            raise ValueError(f"its feature names are not {width} different strings")
        return self.source(names, width)

    def inputs_of(self, state: State) -> list[Feature]:
        """The features as ``state`` receives them."""
        names = state.labels("feature_names_in_") if "feature_names_in_" in state else None
        return self.features(state["n_features_in_"], names)

    def settled_by(self, state: State) -> "StepInput":
        """This frame, with its features made if ``state`` recorded their names."""
        if "feature_names_in_" in state and not isinstance(self.source, list):
            names = state.labels("feature_names_in_")
            return replace(self, source=self.features(len(names), names))
        return self

    def through(self, step: OpaqueStep, names: Sequence[str] | None = None) -> "StepInput":
        """The outputs of a step that cannot be traced."""

        def resolve(known: Sequence[str] | None, width: int) -> list[Feature]:
            if known is None:
                self.note_positions(step.name)
            names = known or positional_names(width)
            return [Feature(name, Column(name, i, step)) for i, name in enumerate(names)]

        return self.holding(resolve if names is None else resolve(names, len(names)))

    def note_positions(self, step: str) -> None:
        self.context.note(
            "feature_names_unknown",
            f"Step {step} does not name its outputs, so they are numbered x0, x1, and so on. "
            "Comparisons assume that every model puts them in the same order.",
        )
