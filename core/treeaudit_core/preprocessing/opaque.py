"""Steps that are not read from their state: loaded if skops trusts them, or else only named."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.metadata import version
from typing import Any

from ..features import Feature, OpaqueStep
from ..fingerprint import content_digest
from ..state import State
from .frame import MALFORMED, Context, Frame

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
    context.budget.require_worker()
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


def read_opaque(name: str, state: State, frame: Frame) -> Frame:
    inputs = _inputs(state, frame)
    transformer, why_not, names = None, "the file does not say which columns it takes", None
    try:
        if inputs is not None:
            transformer = load(name, state, frame.context)
            why_not, names = "", _output_names(transformer, inputs)
    except ValueError as error:
        why_not = str(error)
    if why_not:
        frame.context.note(
            "step_not_run", f"Step {name} is not run, because {why_not}. Rows cannot pass it."
        )
    digest = content_digest(state, _LEVELS_HASHED)
    step = OpaqueStep(name, inputs, transformer, why_not, frame.is_vector, digest)
    return frame.through(step, names)


def _inputs(state: State, frame: Frame) -> tuple[Feature, ...] | None:
    if isinstance(frame.source, list):
        return tuple(frame.source)
    try:
        return tuple(frame.inputs_of(state))
    except MALFORMED:
        return None


def _output_names(transformer: Any, inputs: tuple[Feature, ...]) -> list[str] | None:
    names = getattr(transformer, "feature_names_in_", [feature.name for feature in inputs])
    try:
        with quietly():
            return [str(name) for name in transformer.get_feature_names_out(names)]
    except MALFORMED:
        return None
