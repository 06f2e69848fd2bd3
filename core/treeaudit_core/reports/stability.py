"""The stability report."""

from typing import Annotated, Literal

from .common import Documented, Note
from .complexity import ModelReport
from .figures import Figure, Section
from .reasons import ReasonStability


class ExplanationStability(Documented):
    jaccard_mean: Annotated[
        float,
        Figure(
            "Difference in structure",
            "number",
            "How unlike two of the models are in the features of their top splits, on average: "
            "0 is the same, and 1 is nothing in common.",
            remark="It is the Jaccard distance of split counts.",
        ),
    ]
    jaccard_max: Annotated[
        float,
        Figure("Largest difference in structure", "number", "The same, for the least alike pair."),
    ]
    distinct_structures: Annotated[
        float,
        Figure(
            "Distinct structures",
            "share",
            "How many different sets of top splits there are, as a share of the models.",
        ),
    ]
    root_agreement: Annotated[
        float,
        Figure(
            "Commonest first question",
            "share",
            "The share of models that start with the feature that most of them start with.",
        ),
    ]
    path_agreement: Annotated[
        float | None,
        Figure(
            "Commonest path",
            "share",
            "For the average row, the share of trees that ask its commonest sequence of features.",
        ),
    ]
    pairwise_path_agreement: Annotated[
        float | None,
        Figure(
            "Same path in two trees",
            "share",
            "The chance that two of the trees ask a row about the same features in the same order.",
        ),
    ]


Explanation = Section("Structure", "How alike the models read.")


class Instability(Documented):
    instability_mean: Annotated[
        float,
        Figure(
            "Mean instability",
            "number",
            "For the average row, the share of models that depart from its commonest decision.",
            remark="For values and probabilities it is their variance, in squared units.",
        ),
    ]
    instability_p90: Annotated[
        float, Figure("Instability, worst tenth", "number", "One row in ten is less stable.")
    ]
    instability_max: Annotated[
        float, Figure("Instability, worst row", "number", "That of the least stable row.")
    ]
    pairwise_mean: Annotated[
        float,
        Figure(
            "Disagreement of two models",
            "number",
            "The share of rows that two of the models decide differently.",
            remark="For values and probabilities it is their mean squared difference.",
        ),
    ]


class UnstableRow(Documented):
    row: int
    """Counted from 0, without the header."""
    id: str | None
    """From `id_column`."""
    instability: float


class HistogramBin(Documented):
    lower: float
    upper: float
    rows: int


class RowInstability(Instability):
    least_stable_rows: Annotated[list[UnstableRow], Section("Least stable rows")]
    histogram: Annotated[list[HistogramBin], Section("Rows by instability")]


class PredictionStability(RowInstability):
    probability: Annotated[
        Instability | None,
        Section("Probabilities", "The same for probabilities, with variances summed over classes."),
    ]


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
    selection_frequency: Annotated[
        float, Figure("Used by", "share", "The share of models that test this feature anywhere.")
    ]
    root_frequency: Annotated[
        float, Figure("Asked first by", "share", "The share of models that start with it.")
    ]
    mean_splits: Annotated[
        float, Figure("Splits per tree", "number", "How many splits of the average tree test it.")
    ]
    thresholds: Annotated[
        Thresholds | None,
        Section("Cut points", "Null if it is split by category or only on being missing."),
    ]


Features = Annotated[list[FeatureStability], Section("Features", "Each one that some model tests.")]


class Similarity(Documented):
    """Jaccard distances among up to 40 evenly spaced models, with like next to like."""

    indices: list[int]
    distances: list[list[float]]


class StabilityReport(Documented):
    n_compared: Annotated[int, Figure("Models compared", "count", "How many were compared.")]
    compared: Literal["trees", "members", "models"]
    """Single trees, the members of the one model sent, or whole models."""
    n_rows: Annotated[
        int | None,
        Figure("Rows compared", "count", "Rows behind the path and prediction measures.", "rows"),
    ]
    max_depth: int
    models: list[ModelReport]
    explanation: Annotated[ExplanationStability, Explanation]
    prediction: Annotated[PredictionStability | None, Section("Predictions", needs="rows")]
    reasons: Annotated[
        ReasonStability | None,
        Section("Reasons", "The other models' reasons, against those of the first.", needs="rows"),
    ]
    features: Features
    representative: int
    """Index of the compared model with the least mean Jaccard distance to the others."""
    similarity: Similarity
    notes: list[Note]
