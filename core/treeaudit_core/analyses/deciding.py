"""The options `threshold` and `positive`, applied to a model."""

from contextlib import suppress
from dataclasses import replace

from ..errors import InputError, about, listing, quote
from ..model.decision import Thresholded
from ..model.model import Model
from ..options import RowOptions
from ..predict.ensemble_predictions import gives_probabilities
from ..reports.common import Label


def positive_class(model: Model, options: RowOptions) -> int | None:
    """The position of the positive class. None unless the model decides between two classes."""
    classes = model.classes[0] if model.classes and len(model.classes) == 1 else ()
    with about(model.name):
        if len(classes) == 2:
            return 1 if options.positive is None else _position(options.positive, classes)
        if options.threshold is None and options.positive is None:
            return None
        option = "positive" if options.threshold is None else "threshold"
        has = "several outputs" if model.classes else "no classes"
        if classes:
            has = f"the class{'es' if classes[1:] else ''} {listing(classes)}"
        raise InputError(
            "invalid_option",
            f"`{option}` is for a model with two classes, and this one has {has}. Leave it out.",
        )


def deciding(model: Model, options: RowOptions) -> Model:
    """The model as it is used: at `threshold` if there is one, and otherwise by its own rule."""
    positive = positive_class(model, options)
    if options.threshold is None or positive is None or model.predictor is None:
        return model
    if not gives_probabilities(model):
        with about(model.name):
            raise InputError(
                "invalid_option",
                "`threshold` is a probability, and this model gives none. Leave it out.",
            )
    own = model.predictor
    scorer = own.inner if isinstance(own, Thresholded) else own
    return replace(model, predictor=Thresholded(scorer, options.threshold, positive))


def _position(typed: str, classes: tuple[Label, ...]) -> int:
    """As people type a class: 1 for 1.0, and true for True."""
    spellings = [str(label) for label in classes]
    if typed in spellings:
        return spellings.index(typed)
    folded = [spelling.casefold() for spelling in spellings]
    if folded.count(typed.strip().casefold()) == 1:
        return folded.index(typed.strip().casefold())
    with suppress(ValueError):
        return classes.index(float(typed))
    raise InputError(
        "invalid_option",
        f"`positive` is {quote(typed)}, which is not one of the model's classes. "
        f"Use {quote(classes[0])} or {quote(classes[1])}.",
    )
