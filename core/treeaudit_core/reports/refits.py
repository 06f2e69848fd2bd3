"""The audit's section on bootstrap refits."""

from .common import Documented, Label
from .stability import (
    ExplanationStability,
    FeatureStability,
    Instability,
    RowInstability,
    Similarity,
)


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


class RefitExplanation(ExplanationStability):
    standard_errors: StandardErrors


class RefitProbability(Instability):
    mape: float
    """Mean absolute difference from the submitted model's probabilities."""
    standard_errors: StandardErrors


class RefitPrediction(RowInstability):
    mape: float | None
    """Share of labels that differ from the submitted model's, or the mean absolute difference."""
    standard_errors: StandardErrors
    probability: RefitProbability | None


class SelectionStability(Documented):
    """Nogueira's chance-corrected stability of the feature sets down to `max_depth`."""

    value: float
    standard_error: float
    lower: float
    """With `upper`, a 95% interval."""
    upper: float


class ClassAgreement(Documented):
    """Among the rows to which the submitted model gives this label."""

    label: Label
    rows: int
    decision_agreement: float | None
    path_agreement: float | None
    standard_errors: StandardErrors


class AgainstModel(Documented):
    """How often a refit agrees with the submitted model."""

    root_agreement: float
    path_agreement: float | None
    decision_agreement: float | None
    per_class: list[ClassAgreement] | None
    standard_errors: StandardErrors


class Substitutes(Documented):
    features: list[str]
    split_correlation: float
    """Across refits, of their split counts, each split weighted by its share of the rows."""
    association: float
    """How well a split on one can be made with the other: 0 not at all, 1 exactly."""


class RefitStability(Documented):
    n_refits: int
    n_rows: int | None
    explanation: RefitExplanation
    prediction: RefitPrediction | None
    features: list[FeatureStability]
    selection_stability: SelectionStability | None
    against_model: AgainstModel
    substitutes: list[Substitutes]
    similarity: Similarity
