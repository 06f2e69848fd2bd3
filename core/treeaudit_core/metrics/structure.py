"""Do several models read alike? Everything here compares features by name."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ..arrays import Floats, Ints, kernel
from ..model.feature_index import FeatureIndex
from ..reports.stability import FeatureStability, Similarity, Thresholds

_MAP_SIZE = 40


class SparseCounts(NamedTuple):
    """Each model's split counts, as a sparse matrix."""

    starts: Ints
    features: Ints
    counts: Floats

    @classmethod
    def of(cls, rows: Sequence[tuple[Ints, Floats]]) -> "SparseCounts":
        starts = np.cumsum([0, *(len(features) for features, _ in rows)])
        features, counts = map(np.concatenate, zip(*rows, strict=True))
        return cls(starts, features, counts)


class Distances(NamedTuple):
    totals: Floats  # each model's summed distance to the others
    largest: float
    matrix: Floats  # filled only for a few models

    def mean(self) -> float:
        return float(self.totals.sum() / len(self.totals) / (len(self.totals) - 1))

    def most_central(self) -> int:
        """The first of equals, whatever rounding did to their sums."""
        return int(np.argmax(self.totals <= self.totals.min() + 1e-9))


def jaccard(rows: Sequence[tuple[Ints, Floats]]) -> Distances:
    """1 - sum(min) / sum(max) between every two models, and 0 between two without splits."""
    size = len(rows) if len(rows) <= _MAP_SIZE else 0
    totals, matrix = np.zeros(len(rows)), np.zeros((size, size))
    return Distances(totals, _jaccard(*SparseCounts.of(rows), totals, matrix), matrix)


@kernel()
def _jaccard(starts: Ints, features: Ints, counts: Floats, totals: Floats, matrix: Floats) -> float:
    sums = np.zeros(len(totals))
    own = np.zeros(features.max() + 1 if len(features) else 0)
    largest = 0.0
    for i in range(len(totals)):
        for at in range(starts[i], starts[i + 1]):
            own[features[at]] = counts[at]
            sums[i] += counts[at]
        for j in range(i):
            shared = 0.0
            for at in range(starts[j], starts[j + 1]):
                shared += min(own[features[at]], counts[at])
            union = sums[i] + sums[j] - shared
            distance = 1 - shared / union if union > 0 else 0.0
            totals[i] += distance
            totals[j] += distance
            largest = max(largest, distance)
            if len(matrix):
                matrix[i, j] = matrix[j, i] = distance
        own[features[starts[i] : starts[i + 1]]] = 0
    return largest


def distinct_share(rows: Sequence[tuple[Ints, Floats]]) -> float:
    return len({(features.tobytes(), counts.tobytes()) for features, counts in rows}) / len(rows)


def modal_share(roots: Sequence[int]) -> float:
    return max(Counter(roots).values()) / len(roots)


def similarity(rows: Sequence[tuple[Ints, Floats]]) -> Similarity:
    """A sample of the distances, ordered by going on to the nearest model not yet placed."""
    chosen = np.unique(np.linspace(0, len(rows) - 1, _MAP_SIZE).round().astype(int))
    distances = jaccard([rows[index] for index in chosen])
    order, open_distances = [distances.most_central()], distances.matrix.copy()
    while len(order) < len(chosen):
        open_distances[:, order[-1]] = np.inf
        order.append(int(open_distances[order[-1]].argmin()))
    matrix = distances.matrix[np.ix_(order, order)]
    return {"indices": chosen[order].tolist(), "distances": matrix.round(4).tolist()}


def feature_table(feature_index: FeatureIndex) -> list[FeatureStability]:
    """Every feature that some model tests, the most often chosen first."""
    count, width = len(feature_index.models), len(feature_index.names)
    profiles = SparseCounts.of([feature_index.split_counts(index) for index in range(count)])
    chosen = np.bincount(profiles.features, minlength=width) / count
    splits = np.bincount(profiles.features, profiles.counts, minlength=width) / count
    at_root = np.bincount(np.array(feature_index.roots()) + 1, minlength=width + 1)[1:] / count
    thresholds = _thresholds(feature_index)
    return [
        {
            "name": feature_index.names[number],
            "selection_frequency": float(chosen[number]),
            "root_frequency": float(at_root[number]),
            "mean_splits": float(splits[number]),
            "thresholds": thresholds.get(number),
        }
        for number in np.lexsort((-splits, -chosen)).tolist()
    ]


def _thresholds(feature_index: FeatureIndex) -> dict[int, Thresholds]:
    owners, cuts = [], []
    for model, numbers in zip(feature_index.models, feature_index.numbers, strict=True):
        splits = model.trees.feature >= 0
        owners.append(numbers[model.trees.feature[splits]])
        cuts.append(model.cut_points(splits.nonzero()[0]))
    owner, cut = np.concatenate(owners), np.concatenate(cuts)
    finite = np.abs(cut) < 1e300
    owner, cut = owner[finite], cut[finite]
    cut = cut[np.argsort(owner, kind="stable")]
    sizes = np.bincount(owner)
    found: dict[int, Thresholds] = {}
    for number, end in zip(sizes.nonzero()[0].tolist(), np.cumsum(sizes[sizes > 0]), strict=True):
        own = np.sort(cut[end - sizes[number] : end])
        places = np.array([0, 0.25, 0.5, 0.75, 1]) * (len(own) - 1)
        low, q25, median, q75, high = np.interp(places, np.arange(len(own)), own).tolist()
        found[number] = Thresholds(
            count=len(own), min=low, q25=q25, median=median, q75=q75, max=high
        )
    return found
