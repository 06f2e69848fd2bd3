"""A hash of what was fitted. Unlike a file's hash, it survives saving the model again."""

import dataclasses
import hashlib
from typing import Any

import numpy as np

from .features import Feature, OpaqueStep, opaque_steps
from .limits import Budget
from .model import Model
from .state import State

_DEEPEST = 24
_PLAIN = {int, float, str, bool, type(None)}


def fingerprint(model: Model, budget: Budget) -> str:
    trees = model.trees
    digest = hashlib.sha256()
    for array in (
        trees.starts, trees.children, trees.feature, trees.threshold, trees.missing_left,
        trees.samples, trees.weight, trees.values, trees.category_keys,
    ):  # fmt: skip
        digest.update(array.data)
    digest.update(content_digest([model.task, model.classes, model.predictor]))
    digest.update(budget.once(("digest", model.features), lambda: _inputs_digest(model.features)))
    return digest.hexdigest()


def _inputs_digest(final: tuple[Feature, ...]) -> bytes:
    steps = opaque_steps(final)
    features = [*final, *(feature for step in steps for feature in step.inputs or ())]
    # One-hot columns share their encoder, so each operation is described once and then numbered.
    operations: dict[object, int] = {}
    chains = [
        (name, column.name, [operations.setdefault(o, len(operations)) for o in chain])
        for name, column, chain in features
    ]
    return content_digest([ascii(chains), list(operations), steps])


def content_digest(value: object) -> bytes:
    digest = hashlib.sha256()
    _feed(digest, value, 0)
    return digest.digest()


def _feed(digest: Any, value: object, depth: int) -> None:
    parts: list[object]
    if type(value) in _PLAIN:
        digest.update(ascii(value).encode() + b",")
        return
    if isinstance(value, list | tuple):
        parts = list(value)
    elif isinstance(value, OpaqueStep):
        parts = [value.digest]
    elif isinstance(value, State):
        names = sorted(set(value.keys()) - {"_sklearn_version"}) if depth < _DEEPEST else []
        parts = [value.kind, *((name, value[name]) for name in names)]
    elif dataclasses.is_dataclass(value):
        parts = [getattr(value, field.name) for field in dataclasses.fields(value)]
    elif isinstance(value, dict):
        parts = list(value.items())
    elif isinstance(value, np.ndarray):  # field by field, since padding holds stale memory
        parts = [value[name] for name in value.dtype.names or ()] or [value.tobytes()]
    else:
        is_bytes = isinstance(value, bytes | bytearray | memoryview)
        digest.update(value if is_bytes else ascii(value).encode() + b",")
        return
    digest.update(b"[")
    for part in parts:
        _feed(digest, part, depth + 1)
    digest.update(b"]")
