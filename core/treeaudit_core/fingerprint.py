"""A hash of what was fitted. Unlike a file's hash, it survives saving the model again."""

import dataclasses
import hashlib
from typing import Any

import numpy as np

from .features import OpaqueStep, opaque_steps
from .model import Model
from .state import State

_DEEPEST = 24


def fingerprint(model: Model) -> str:
    trees = model.trees
    digest = hashlib.sha256()
    for array in (
        trees.starts, trees.children, trees.feature, trees.threshold, trees.missing_left,
        trees.samples, trees.weight, trees.values, trees.category_keys,
    ):  # fmt: skip
        digest.update(array.data)
    steps = opaque_steps(model.features)
    features = [*model.features, *(feature for step in steps for feature in step.inputs or ())]
    # One-hot columns share their encoder, so each operation is described once and then numbered.
    operations: dict[object, int] = {}
    chains = [
        (name, column.name, [operations.setdefault(o, len(operations)) for o in chain])
        for name, column, chain in features
    ]
    digest.update(repr((chains, model.task, model.classes)).encode(errors="replace"))
    digest.update(content_digest([list(operations), steps, model.predictor]))
    return digest.hexdigest()


def content_digest(value: object) -> bytes:
    digest = hashlib.sha256()
    _feed(digest, value, 0)
    return digest.digest()


def _feed(digest: Any, value: object, depth: int) -> None:
    parts: list[object]
    if isinstance(value, OpaqueStep):
        parts = [value.digest]
    elif isinstance(value, State):
        names = sorted(set(value.keys()) - {"_sklearn_version"}) if depth < _DEEPEST else []
        parts = [value.kind, *((name, value[name]) for name in names)]
    elif dataclasses.is_dataclass(value):
        parts = [getattr(value, field.name) for field in dataclasses.fields(value)]
    elif isinstance(value, list | tuple):
        parts = list(value)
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
