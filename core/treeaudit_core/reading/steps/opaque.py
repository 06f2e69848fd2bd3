"""Steps that are not read from their state: loaded if skops trusts them, or else only named."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.metadata import version
from typing import Any

from ...model.features import Feature, OpaqueStep
from ...model.fingerprint import content_digest
from ..state import State
from .step_input import MALFORMED, Context, StepInput

_LEVELS_HASHED = 24  # a live estimator can refer to itself


@contextmanager
def quietly() -> Iterator[None]:
    """Run a foreign estimator without its warnings, and in this process whatever its n_jobs."""
    import joblib

    with warnings.catch_warnings(), joblib.parallel_config(backend="sequential"):
        warnings.simplefilter("ignore")
        yield


def load(name: str, state: State, context: Context) -> Any:
    """The step as an object, or ValueError with the reason."""
    if state.package != "sklearn":
        raise ValueError("it is not part of scikit-learn")
    with quietly():
        transformer = state.revive()
    written, running = state.get("_sklearn_version"), version("scikit-learn")
    if written not in (None, running):
        context.note(
            "step_from_other_version",
            f"Step {name} was fitted with scikit-learn {written} and is run here by {running}, "
            "which scikit-learn does not guarantee to give the same output.",
        )
    return transformer


def read_opaque(name: str, state: State, incoming: StepInput) -> StepInput:
    inputs = _inputs(state, incoming)
    transformer, why_not, names = None, "the file does not say which columns it takes", None
    try:
        if inputs is not None:
            transformer = load(name, state, incoming.context)
            why_not, names = "", _output_names(transformer, inputs)
    except ValueError as error:
        why_not = str(error)
    if why_not:
        incoming.context.note(
            "step_not_run", f"Step {name} is not run, because {why_not}. Rows cannot pass it."
        )
    digest = content_digest(state, _LEVELS_HASHED)
    step = OpaqueStep(name, inputs, transformer, why_not, incoming.is_vector, digest)
    return incoming.through(step, names)


def _inputs(state: State, incoming: StepInput) -> tuple[Feature, ...] | None:
    if isinstance(incoming.source, list):
        return tuple(incoming.source)
    try:
        return tuple(incoming.inputs_of(state))
    except MALFORMED:
        return None


def _output_names(transformer: Any, inputs: tuple[Feature, ...]) -> list[str] | None:
    names = getattr(transformer, "feature_names_in_", [feature.name for feature in inputs])
    try:
        with quietly():
            return [str(name) for name in transformer.get_feature_names_out(names)]
    except MALFORMED:
        return None
