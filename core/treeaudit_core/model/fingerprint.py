"""A hash of what was fitted. Unlike a file's hash, it survives saving the model again.

Registries store fingerprints, so the bytes that are hashed are a stored format. Each predictor and
column operation lists its part of them in ``fingerprint_values``, and its fields can be renamed or
reordered freely. A new field joins that list only for models that could not be read without it.
"""

import hashlib
import math
from collections.abc import Callable

import numpy as np

from ..memo import Memo
from .features import Feature, opaque_steps
from .model import Model

_PLAIN = {int, float, str, bool, type(None)}


def fingerprint(model: Model, memo: Memo) -> str:
    trees = model.trees
    digest = hashlib.sha256()
    for array, dtype in (
        (trees.starts, "<i8"),
        (trees.children, "<i4"),
        (trees.feature, "<i4"),
        (trees.threshold, "<f8"),
        (trees.missing_left, "?"),
        (trees.samples, "<f8"),
        (trees.weight, "<f8"),
        (trees.values, "<f8"),
        (trees.category_keys, "<i8"),
    ):
        digest.update(np.ascontiguousarray(array, dtype).data)
    # Release 1.0 had no predictor for some models, and their fingerprints stay as they were.
    predictor = model.predictor if getattr(model.predictor, "is_hashed", True) else None
    digest.update(content_digest([model.task, model.classes, predictor]))
    digest.update(memo.once(("digest", model.features), lambda: _inputs_digest(model.features)))
    return digest.hexdigest()


def _inputs_digest(final: tuple[Feature, ...]) -> bytes:
    steps = opaque_steps(final)
    features = [*final, *(feature for step in steps for feature in step.inputs or ())]
    # One-hot columns share their encoder, so each operation is described once and then numbered.
    numbers: dict[object, int] = {}
    chains = [
        (f.name, f.column.name, [numbers.setdefault(o, len(numbers)) for o in f.operations])
        for f in features
    ]
    return content_digest([ascii(chains), list(numbers), steps])


def content_digest(value: object, levels: float = math.inf) -> bytes:
    """An object that is nested deeper than ``levels`` gives only its first value, its name."""
    digest = hashlib.sha256()
    _feed(digest.update, value, levels)
    return digest.digest()


def _feed(write: Callable[[bytes], None], value: object, levels: float) -> None:
    parts: list[object]
    if type(value) in _PLAIN:
        write(ascii(value).encode() + b",")
        return
    if isinstance(value, list | tuple):
        parts = list(value)
    elif isinstance(value, set):  # by name alone, as stored fingerprints have it
        parts = ["set"]
    elif isinstance(value, dict):
        parts = list(value.items())
    elif isinstance(value, np.ndarray):  # field by field, since padding holds stale memory
        parts = [value[name] for name in value.dtype.names or ()] or [value.tobytes()]
    elif hasattr(value, "fingerprint_values"):
        parts = list(value.fingerprint_values())[: None if levels > 0 else 1]
    elif isinstance(value, bytes | bytearray | memoryview):
        write(bytes(value))
        return
    else:
        write(ascii(value).encode() + b",")
        return
    write(b"[")
    for part in parts:
        _feed(write, part, levels - 1)
    write(b"]")
