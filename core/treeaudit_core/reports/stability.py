"""The stability report."""

from typing import Literal

from .common import Documented, Note
from .complexity import ModelReport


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
    id: str | None
    """From `id_column`."""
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
