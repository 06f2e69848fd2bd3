"""Which function traces which step. A step that none can trace is read as an opaque step."""

from collections.abc import Callable
from typing import Any

from ...errors import quote
from ..state import State
from .known_fields import checked
from .opaque import read_opaque
from .step_input import MALFORMED, StepInput

StepReader = Callable[[State, StepInput], StepInput]
_READERS: dict[str, StepReader] = {}


def reads_step(*classes: str) -> Callable[[StepReader], StepReader]:
    def register(reader: StepReader) -> StepReader:
        _READERS.update({f"sklearn.{name}": reader for name in classes})
        return reader

    return register


def read_step(name: object, step: Any, incoming: StepInput) -> StepInput:
    if step is None or (isinstance(step, str) and step == "passthrough"):
        return incoming
    if not isinstance(step, State):
        raise TypeError(f"step {quote(name)} is not an estimator")
    title = f"{quote(name)} ({step.kind[:80]})"
    if reader := _READERS.get(step.key):
        try:
            return checked(title, step, reader(step, incoming.deeper()))
        except MALFORMED:
            pass  # a setting that we cannot trace; skops may still be able to run the step
    return read_opaque(title, step, incoming)
