"""What an XGBoost or LightGBM Booster lacks without its scikit-learn class."""

from ..steps import StepInput
from .parsed import Classes


def numbered_classes(margins: int, incoming: StepInput) -> Classes:
    incoming.context.note(
        "classes_numbered",
        "A Booster stores no class labels and predicts only probabilities. Its classes are "
        "numbered from 0, as in training, and a row's prediction is the likeliest one.",
    )
    return (tuple(range(max(margins, 2))),)
