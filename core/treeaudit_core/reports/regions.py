"""What is found by searching all inputs: sufficient reasons, and where two trees disagree."""

from typing import Annotated

from .common import Documented, Outcome
from .explanations import Condition
from .figures import Figure


class SufficientSummary(Documented):
    weighted_average_conditions: Annotated[
        float | None,
        Figure(
            "Conditions per decision",
            "number",
            "How many columns the rule of an average training row tests. A range counts once.",
        ),
    ]
    weighted_average_sufficient_size: Annotated[
        float | None,
        Figure(
            "Conditions needed per decision",
            "number",
            "How many of those conditions are left once each that the decision does not depend on "
            "is dropped. Only for a single classification tree.",
        ),
    ]
    redundant_rules: Annotated[
        int | None,
        Figure(
            "Rules with a needless condition",
            "count",
            "Rules that would force the same decision without one of their conditions.",
        ),
    ]


class DisagreementRegion(Documented):
    conditions: list[Condition]
    text: str
    champion: Outcome
    challenger: Outcome
    rows: Annotated[
        int | None,
        Figure("Rows", "count", "Rows of the table that lie in this region.", needs="rows"),
    ]


class Regions(Documented):
    equivalent: Annotated[
        bool | None,
        Figure(
            "Equivalent to the champion",
            "flag",
            "Whether two single trees decide alike on every input that both accept.",
            needs="champion",
        ),
    ]
    n_regions: Annotated[
        int | None,
        Figure(
            "Regions of disagreement",
            "count",
            "How many separate sets of inputs two single trees decide differently. It says "
            "nothing of how many cases lie in them.",
            needs="champion",
        ),
    ]
    regions: list[DisagreementRegion] | None
    """Disjoint, with most rows first. At most 1,000. Null unless both are single trees."""
