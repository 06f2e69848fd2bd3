"""How figures and their names are written, on a page and in a terminal."""

import math
from typing import Any

METRIC_NAMES = {
    "number_of_rules": "Rules",
    "number_of_features": "Features",
    "weighted_average_depth": "Average depth",
    "weighted_average_explanation_size": "Explanation size",
    "depth_variance": "Depth variance",
    "weighted_gini": "Leaf Gini",
}
# The name, whether it is shown as a percentage, and what it means.
MEASURES = {
    "root_agreement": ("Root agreement", True, "start with the commonest first feature"),
    "path_agreement": ("Path agreement", True, "give a row its commonest chain of features"),
    "pairwise_path_agreement": (
        "Pairwise path agreement",
        True,
        "chance that two give a row the same chain",
    ),
    "jaccard_mean": ("Mean distance", False, "between top splits: 0 the same, 1 nothing shared"),
    "jaccard_max": ("Largest distance", False, "between the two least alike"),
    "distinct_structures": ("Distinct structures", True, "100% means that no two are the same"),
}


def number(value: Any) -> str:
    """Three digits, or the whole part if that is longer. A label or list is left as it is."""
    if value is None:
        return "–"
    if isinstance(value, list):
        return ", ".join(map(number, value))
    if not isinstance(value, int | float) or isinstance(value, bool):
        return str(value)
    if not 1e-4 <= abs(value) < 1e15:
        return f"{value:.3g}"
    text = f"{value:,.{max(2 - math.floor(math.log10(abs(value))), 0)}f}"
    return text.rstrip("0").rstrip(".") if "." in text else text


def outcome(value: Any) -> str:
    """A class label keeps every digit, and so does enough of a value to tell leaves apart."""
    if isinstance(value, list):
        return ", ".join(map(outcome, value))
    if isinstance(value, float) and abs(value) < 1e6:
        return f"{value:,.6g}"
    return number(value) if value is None or isinstance(value, float) else str(value)


def percent(share: float | None) -> str:
    if share is None:
        return "–"
    return "<1%" if 0 < share < 0.005 else ">99%" if 0.995 <= share < 1 else f"{share:.0%}"


def checked(check: Any) -> str:
    """A value that misses its limit must not look as if it met it."""
    if check["value"] is None or check["result"] == "pass":
        return number(check["value"])
    from treeaudit_core.policy import apart  # it loads numba, which the API process never needs

    return apart(check["value"], check["min"], check["max"])


def limit(check: Any) -> str:
    bounds = (("≥", check["min"]), ("≤", check["max"]))
    return " and ".join(f"{sign} {value:.15g}" for sign, value in bounds if value is not None)
