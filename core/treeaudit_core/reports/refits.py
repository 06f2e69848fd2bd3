"""The audit's section on bootstrap refits."""

from typing import Annotated, Literal

from .common import Documented, Label
from .figures import Figure, Section
from .reasons import ReasonStability
from .stability import (
    Explanation,
    ExplanationStability,
    Features,
    Instability,
    RowInstability,
    Similarity,
)

_SAME_DECISION = "How often a retrained model gives a row the decision that this model gives it."
DecisionAgreement = Annotated[
    float | None,
    Figure("Same decision", "share", _SAME_DECISION, from_refits=True, not_for="regression"),
]
PathAgreement = Annotated[
    float | None,
    Figure(
        "Same path",
        "share",
        "How often a retrained tree asks a row about the same columns in the same order. This "
        "is low for almost every tree of more than a few rules.",
        from_refits=True,
    ),
]
Mape = Annotated[
    float | None,
    Figure(
        "Change in the prediction",
        "number",
        "How far a retrained model's value is from this model's on average, in the target's units.",
        remark="For a classifier, the share of decisions that differ.",
        from_refits=True,
    ),
]
_PROBABILITY_MAPE = Figure(
    "Change in probability",
    "points",
    "How far a retrained model's probability for a row is from this model's, on average.",
    from_refits=True,
)
ProbabilityMape = Annotated[float | None, _PROBABILITY_MAPE]


class StandardErrors(Documented, total=False):
    """Over the refits, for the section's means. Maxima, quantiles and counts have none."""

    jaccard_mean: float | None
    root_agreement: float | None
    path_agreement: float | None
    pairwise_path_agreement: float | None
    instability_mean: float | None
    pairwise_mean: float | None
    mape: float | None
    decision_agreement: float | None


Errors = Annotated[
    StandardErrors, Section("Standard error", "How far each figure would move with other refits.")
]


class RefitExplanation(ExplanationStability):
    standard_errors: Errors


class RefitProbability(Instability):
    mape: Annotated[float, _PROBABILITY_MAPE]
    standard_errors: Errors


class RefitPrediction(RowInstability):
    mape: Mape
    pairwise_out_of_bag: Annotated[
        float | None,
        Figure(
            "Disagreement on unseen rows",
            "number",
            "The share of training rows that two retrained models decide differently when "
            "neither was fitted on them. Expect about this much on new cases.",
            remark="For values it is their mean squared difference.",
        ),
    ]
    standard_errors: Errors
    probability: Annotated[RefitProbability | None, Section("Probabilities", not_for="regression")]


class SelectionStability(Documented):
    """Nogueira's chance-corrected stability of the feature sets down to `max_depth`."""

    value: Annotated[
        float,
        Figure(
            "Steadiness of the top features",
            "number",
            "1 if every retrained model uses the same features near its top, and about 0 if the "
            "choice is no steadier than chance. It is also near 0 when all use nearly all.",
        ),
    ]
    standard_error: Annotated[
        float, Figure("Standard error", "number", "How far it would move with other refits.")
    ]
    lower: Annotated[float, Figure("At least", "number", "The lower end of a 95% interval.")]
    upper: Annotated[float, Figure("At most", "number", "The upper end of a 95% interval.")]


class ClassAgreement(Documented):
    """Among the rows to which the submitted model gives this label."""

    label: Label
    rows: Annotated[int, Figure("Rows", "count", "Rows that this model gives this label.")]
    decision_agreement: Annotated[
        float | None,
        Figure(
            "Same decision",
            "share",
            _SAME_DECISION,
            sentence="Of the {rows} rows that this model labels “{label}”, a retrained model "
            "agrees on {figure}.",
            not_for="regression",
        ),
    ]
    path_agreement: PathAgreement
    standard_errors: Errors


class AgainstModel(Documented):
    """How often a refit agrees with the submitted model."""

    root_agreement: Annotated[
        float,
        Figure(
            "Same first question",
            "share",
            "How often a retrained model starts with the feature that this model starts with.",
            sentence="A retrained model starts with the same feature {figure} of the time.",
        ),
    ]
    path_agreement: PathAgreement
    decision_agreement: Annotated[
        float | None,
        Figure(
            "Same decision",
            "share",
            _SAME_DECISION,
            sentence="A retrained model makes the same decision on {figure} of rows.",
            not_for="regression",
        ),
    ]
    per_class: Annotated[list[ClassAgreement] | None, Section("By decision", not_for="regression")]
    standard_errors: Errors


class Substitutes(Documented):
    features: list[str]
    split_correlation: Annotated[
        float,
        Figure(
            "Correlation of their use",
            "number",
            "Near −1 if a retrained model that uses one more uses the other less. Each split "
            "counts by its share of the rows.",
        ),
    ]
    association: Annotated[
        float,
        Figure(
            "Likeness",
            "number",
            "How well a split on one can be made with the other: 0 not at all, 1 exactly.",
        ),
    ]


class Backend(Documented):
    name: str
    """What fitted the refits. Every backend gives the same models as `library`."""
    why: str


class RefitStability(Documented):
    n_refits: Annotated[
        int,
        Figure(
            "Refits",
            "count",
            "How often the model was retrained, each time on rows drawn at random from its "
            "training table.",
        ),
    ]
    n_rows: Annotated[int | None, Figure("Rows compared", "count", "The rows behind the figures.")]
    resampled: Literal["rows", "groups"]
    backend: Backend
    explanation: Annotated[RefitExplanation, Explanation]
    prediction: Annotated[RefitPrediction | None, Section("Predictions")]
    reasons: Annotated[
        ReasonStability | None, Section("Reasons", "Whether a row would be given the same ones.")
    ]
    features: Features
    selection_stability: Annotated[SelectionStability | None, Section("Choice of features")]
    against_model: Annotated[AgainstModel, Section("Against this model")]
    substitutes: Annotated[
        list[Substitutes], Section("Substitutes", "Pairs of features that stand in for each other.")
    ]
    similarity: Similarity
