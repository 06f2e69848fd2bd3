"""What the analyses return. These types are also the JSON schema and a policy's vocabulary."""

from typing import Literal

from pydantic import ConfigDict, with_config
from typing_extensions import TypedDict

Label = str | int | float | bool
Task = Literal["classification", "regression", "anomaly_detection"]
Outcome = Label | list[Label]  # a list if the model has several outputs


@with_config(ConfigDict(use_attribute_docstrings=True))
class Documented(TypedDict):
    pass


class Note(Documented):
    """Explains a null, an assumption, or a way in which a number can mislead."""

    code: str
    message: str


class Failure(Documented):
    file: str | None
    code: str
    detail: str


class _Averages(Documented):
    weighted_average_depth: float | None
    """Tests that the average training row passes through."""
    weighted_average_explanation_size: float | None
    """The same, counting each (feature, side) once."""
    weighted_gini: float | None
    """Gini impurity of the leaves. Null unless the trees classify."""
    depth_variance: float
    """Population variance of the leaf depths."""


class Complexity(_Averages):
    """The mean over a model's trees."""

    number_of_features: float
    number_of_rules: float


class TreeReport(_Averages):
    number_of_features: int
    number_of_rules: int
    split_features: dict[str, int]
    """Splits per feature, down to `max_depth`."""


class Totals(Documented):
    number_of_features: int
    """Features that any tree tests."""
    number_of_rules: int
    """Leaves of all trees."""


class ModelReport(Documented):
    name: str
    sha256: str | None
    """Of the file. Null for an estimator passed in Python."""
    fingerprint: str
    """Of the fitted content, so it survives saving the model again."""
    estimator: str
    task: Task
    written_by: dict[str, str]
    """Library versions, as the file states them."""
    n_trees: int
    feature_names: list[str]
    """The columns that the final estimator receives."""
    complexity: Complexity
    totals: Totals
    trees: list[TreeReport]


class ComplexityReport(Documented):
    max_depth: int
    models: list[ModelReport]
    errors: list[Failure]
    """The files left out under `on_error=skip`."""
    notes: list[Note]


class ExplanationStability(Documented):
    jaccard_mean: float
    """Distance between two models' split counts: 0 the same, 1 nothing in common."""
    jaccard_max: float
    distinct_structures: float
    """Distinct split counts as a share of the models."""
    root_agreement: float
    """Share of models with the commonest root feature."""
    path_agreement: float | None
    """Share of models with a row's commonest feature sequence, averaged over rows."""
    pairwise_path_agreement: float | None
    """The chance that two different models give a row the same feature sequence."""


class Instability(Documented):
    instability_mean: float
    """Per row: the share of labels off the mode, or the sample variance of the values."""
    instability_p90: float
    instability_max: float
    pairwise_mean: float
    """Between two models: the disagreement rate, or the mean squared difference."""


class UnstableRow(Documented):
    row: int
    """Counted from 0, without the header."""
    instability: float


class HistogramBin(Documented):
    lower: float
    upper: float
    rows: int


class RowInstability(Instability):
    least_stable_rows: list[UnstableRow]
    histogram: list[HistogramBin]


class PredictionStability(RowInstability):
    probability: Instability | None
    """The same for class probabilities, with variances summed over classes."""


class Thresholds(Documented):
    """Quantiles of the finite cut points, in the units of the raw column."""

    count: int
    min: float
    q25: float
    median: float
    q75: float
    max: float


class FeatureStability(Documented):
    name: str
    selection_frequency: float
    """Share of models that test it anywhere."""
    root_frequency: float
    mean_splits: float
    """Splits on it per tree."""
    thresholds: Thresholds | None
    """Null if it is split by category or only on being missing."""


class Similarity(Documented):
    """Jaccard distances among up to 40 evenly spaced models, with like next to like."""

    indices: list[int]
    distances: list[list[float]]


class StabilityReport(Documented):
    n_compared: int
    compared: Literal["trees", "members", "models"]
    """Single trees, the members of the one model sent, or whole models."""
    n_rows: int | None
    """Rows behind the path and prediction measures."""
    max_depth: int
    models: list[ModelReport]
    explanation: ExplanationStability
    prediction: PredictionStability | None
    features: list[FeatureStability]
    representative: int
    """Index of the compared model with the least mean Jaccard distance to the others."""
    similarity: Similarity
    notes: list[Note]


class Bounds(Documented):
    """lower < value <= upper, exactly as the model rounds. Null is unbounded."""

    lower: float | None
    upper: float | None


class Condition(Documented):
    feature: str
    """The raw column."""
    bounds: list[Bounds] | None
    """The numbers that pass. Null for a category."""
    categories: list[Label] | None
    """The known categories that pass. Null for a number."""
    unknown: bool
    """Whether a category that the model has not seen passes."""
    missing: bool
    """Whether a missing value passes."""
    text: str


class TreePath(Documented):
    leaf: int
    """The library's own id."""
    path: list[str]
    conditions: list[Condition]


class RowExplanation(Documented):
    prediction: Outcome | None
    probabilities: list[float] | list[list[float]] | None
    """In the order of `classes`."""
    trees: list[TreePath]
    """Empty if the model would refuse the row."""


class ExplanationsReport(Documented):
    name: str
    classes: list[Label] | list[list[Label]] | None
    n_rows: int
    """In the whole table, whatever `offset` and `limit`."""
    offset: int
    rows: list[RowExplanation]
    notes: list[Note]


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


class Rule(Documented):
    leaf: int
    conditions: list[Condition]
    text: str
    rows: float
    """Training rows that ended here."""
    share: float | None
    outcome: Outcome | None
    purity: float | None
    """The largest class's share of the leaf. Null unless the tree classifies one output."""
    flags: list[Literal["few_rows", "same_outcome_as_sibling"]]


class RedundantSplit(Documented):
    """Every leaf on both of its sides gives the same decision."""

    node: int
    text: str
    outcome: Outcome
    leaves: int


class TreeNode(Documented):
    node: int
    depth: int
    share: float | None
    test: str | None
    """What holds on the `yes` side. Null in a leaf."""
    yes: int | None
    """Position in `nodes`. Null in a leaf, and below the levels listed."""
    no: int | None
    leaves: int
    outcome: Outcome | None
    """Null unless every leaf below decides alike."""
    kept: float | None
    """Share of refits that make this split and the ones above it, on the same columns."""


class Structure(Documented):
    thin_rules: int
    """Rules flagged `few_rows`."""
    smallest_rule_rows: float
    redundant_splits: list[RedundantSplit]
    nodes: list[TreeNode]
    """The top of the tree, breadth first."""


class Change(Documented):
    champion: float | None
    challenger: float | None
    change: float | None


class ComplexityChange(Documented):
    weighted_average_depth: Change
    weighted_average_explanation_size: Change
    weighted_gini: Change
    depth_variance: Change
    number_of_features: Change
    number_of_rules: Change


class MovedCut(Change):
    feature: str
    depth: int


class RootChange(Documented):
    champion: str | None
    challenger: str | None
    changed: bool


class Transition(Documented):
    champion: Label
    challenger: Label
    rows: int


class RowChanges(Documented):
    n_rows: int
    decision_changed: float | None
    """Share of rows with another label or value."""
    mean_absolute_change: float | None
    """Of a regressor's values."""
    reason_changed: float | None
    """Share of rows with another feature sequence. Null unless both are single trees."""
    transitions: list[Transition]
    decision_changed_rows: list[int]
    """The first 10,000, counted from 0. /v1/explanations gives their reasons."""
    reason_changed_rows: list[int]


class Comparison(Documented):
    champion: ModelReport
    complexity: ComplexityChange
    jaccard_distance: float
    features_gained: list[str]
    features_lost: list[str]
    root: RootChange
    moved_cut_points: list[MovedCut] | None
    """Splits in the same place on the same feature. Null unless both are single trees."""
    rows: RowChanges | None


class CheckResult(Documented):
    metric: str
    value: float | None
    min: float | None
    max: float | None
    severity: Literal["fail", "warn"]
    result: Literal["pass", "warn", "fail"]
    message: str


class Verdict(Documented):
    status: Literal["pass", "warn", "fail"]
    checks: list[CheckResult]


class Finding(Documented):
    level: Literal["problem", "caution", "info"]
    text: str
    metric: str
    """The dotted path of the figure behind it."""
    value: float | None


class InputHash(Documented):
    part: str
    name: str
    sha256: str | None


class Provenance(Documented):
    inputs: list[InputHash]
    versions: dict[str, str]
    options: dict[str, str | int | None]


class AuditReport(Documented):
    verdict: Verdict | None
    findings: list[Finding]
    model: ModelReport
    rules: list[Rule] | None
    """A single tree's leaves, the largest first."""
    structure: Structure | None
    stability: RefitStability | None
    comparison: Comparison | None
    provenance: Provenance
    notes: list[Note]


def note(code: str, message: str) -> Note:
    return {"code": code, "message": message}
