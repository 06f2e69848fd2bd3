"""Cut each raw column into cells: the sets of values that no split of some trees tells apart.

A set of a column's values is then a few runs of cell numbers, whatever steps lie between the
column and the trees. Values that one of the models refuses are in no cell.
"""

import math
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from ..arrays import Array, Floats, Ints, Mask
from ..model.features import Feature
from ..model.operations import Encode, Indicate
from ..model.trees import Trees
from ..predict.transform import run
from ..reports.common import Label
from ..reports.explanations import Condition
from .conditions.regions import HIGHEST, LOWEST, Edge, Region
from .conditions.tracing import trace_categories, trace_numbers
from .conditions.wording import describe
from .slivers import find_inhabited, find_slivers

Runs = Sequence[int]  # start, stop, start, stop and so on, ascending


class Splits(NamedTuple):
    """The nodes of one tree that test one feature."""

    trees: Trees
    feature: Feature
    nodes: Ints


class Cells:
    """One column's cells: its stretches of numbers or its categories and unknown, then missing."""

    def __init__(
        self,
        name: str,
        features: Sequence[Sequence[Feature]],
        splits: Sequence[Splits],
        seen: Floats | None = None,
    ) -> None:
        """``features`` are what each model makes of the column, tested or not.

        With ``seen``, the values known to occur, slivers that hold none of them are left out.
        """
        self.name = name
        tested = [own.feature for own in splits]
        self.labels = labels = _labels([f for own in features for f in own], tested)
        self._edges: list[Edge] = []
        if labels is None:
            traced = [trace_numbers(trees, nodes, feature) for trees, feature, nodes in splits]
            regions = [side for own in traced for sides in own for side in sides]
            edges = {upper.exact: upper for region in regions for _, upper in region.intervals}
            self._edges = sorted({LOWEST, HIGHEST, *edges.values()})
            position = {edge.exact: index for index, edge in enumerate(self._edges)}
            runs = [_number_runs(region, position) for region in regions]
            accepted = [_accepted_numbers(own, self._edges) for own in features]
        else:
            traced = [trace_categories(t, nodes, feature, labels) for t, feature, nodes in splits]
            runs = [_category_runs(s, len(labels)) for own in traced for pair in own for s in pair]
            accepted = [_accepted_categories(own, labels) for own in features]
        kept = np.logical_and.reduce(accepted)
        self.refused_by_some = bool((np.logical_or.reduce(accepted) & ~kept).any())
        slivers = np.zeros(len(kept), np.bool_)
        self.ignored: list[float] = []  # the cut point at each sliver that was left out
        if labels is None and seen is not None:
            slivers[:-1] = find_slivers(self._edges, tested)
            if slivers.any():
                empty = np.flatnonzero(slivers[:-1] & ~find_inhabited(self._edges, seen))
                self.ignored = [self._edges[index].shown for index in empty]
                kept[empty] = False
        self._is_sliver: list[bool] = slivers[kept].tolist()
        self._kept: list[int] = np.flatnonzero(kept).tolist()
        self._missing = len(kept) - 1
        self.count = len(self._kept)
        # The left and then the right side of each node of ``splits``, end to end.
        self.lengths = np.array([len(own) for own in runs], np.int64)
        self.runs = np.append(0, np.cumsum(kept))[[end for own in runs for end in own]]

    def _without_missing(self, runs: Runs) -> list[tuple[int, int]]:
        present = self.count - (self._missing in self._kept[-1:])
        pairs = zip(runs[::2], runs[1::2], strict=True)
        return [(start, min(stop, present)) for start, stop in pairs if start < present]

    def reads_as_one(self, runs: Runs) -> bool:
        """Whether these cells are one interval or one list of categories, missing apart."""
        return self.labels is not None or len(self._without_missing(runs)) <= 1

    def is_on_a_cut(self, runs: Runs) -> bool:
        """Whether these cells hold only values that rounding puts on one side or the other."""
        pairs = zip(runs[::2], runs[1::2], strict=True)
        return all(self._is_sliver[cell] for start, stop in pairs for cell in range(start, stop))

    def condition(self, runs: Runs) -> Condition:
        kept, pairs = self._kept, self._without_missing(runs)
        missing = kept[runs[-1] - 1] == self._missing
        if self.labels is None:
            intervals = tuple(
                (self._edges[kept[a]], self._edges[kept[b - 1] + 1]) for a, b in pairs
            )
            return describe(self.name, Region(missing, intervals), None)
        bits = sum(1 << cell for start, stop in pairs for cell in kept[start:stop])
        unknown, known = divmod(bits, 1 << len(self.labels))
        return describe(self.name, Region(missing, (), known, bool(unknown)), self.labels)


def _encoders(features: Iterable[Feature]) -> list[Feature]:
    """One feature for each encoding, which one-hot columns share."""
    return [f for encoding, f in {f.encoding(): f for f in features}.items() if encoding]


def _is_quantity(feature: Feature) -> bool:
    return not feature.encoding() and not feature.is_indicator()


def is_text_and_number(features: Sequence[Feature]) -> bool:
    """Whether no one column could feed all these features."""
    is_text = {isinstance(label, str) for f in _encoders(features) for label in f.labels()}
    return True in is_text and (False in is_text or any(map(_is_quantity, features)))


def _labels(features: Sequence[Feature], tested: Sequence[Feature]) -> list[Label] | None:
    """The column's categories, or None if it must be cut as a quantity."""
    encoders = _encoders(features)
    labels = [label for feature in encoders for label in feature.labels()]
    last_steps = (feature.encoding()[-1] for feature in encoders)
    is_closed = any(isinstance(last, Encode) and last.unknown is None for last in last_steps)
    if not labels or (not is_closed and any(map(_is_quantity, tested))):
        return None
    markers = [
        operation.marker
        for feature in filter(Feature.is_indicator, tested)
        for operation in feature.operations[:2]
        if isinstance(operation, Indicate) and not feature.encoding()
    ]
    return [label for label in dict.fromkeys(labels + markers) if label == label]


def _number_runs(region: Region, position: dict[float, int]) -> list[int]:
    runs = [position[edge.exact] for interval in region.intervals for edge in interval]
    return [*runs, len(position) - 1, len(position)] if region.missing else runs


def _category_runs(region: Region, n_labels: int) -> list[int]:
    bits = region.categories | region.unknown << n_labels | region.missing << n_labels + 1
    changes, runs = bits ^ bits << 1, []
    while changes:
        runs.append(changes.bit_length() - 1)
        changes ^= 1 << runs[-1]
    return runs[::-1]


def _accepted(features: Sequence[Feature], values: Array) -> Mask:
    # Nothing is refused after an indicator, and up to it one-hot columns share their steps.
    chains = set()
    for _, _, operations in features:
        indicators = (i for i, step in enumerate(operations) if isinstance(step, Indicate))
        chains.add(operations[: next(indicators, None)])
    accepted = np.ones(len(values), np.bool_)
    for chain in chains:
        # The indicator stands in for those cut off, so that text ends as a number.
        accepted &= ~run((*chain, Indicate(math.nan)), values)[1]
    return accepted


def _accepted_categories(features: Sequence[Feature], labels: list[Label]) -> Mask:
    if any(isinstance(label, str) for label in labels):
        return _accepted(features, np.array([*labels, "\0unseen", math.nan], object))
    known = np.array(labels, np.float64)
    return _accepted(features, np.append(known, [np.abs(known).max() * 2 + 1, math.nan]))


def _accepted_numbers(features: Sequence[Feature], edges: list[Edge]) -> Mask:
    """A step takes one range of numbers, so a stretch is tried at its ends and in the open."""
    exact = np.array([edge.exact for edge in edges])
    trials = np.array([[-math.inf], [1.0], [1e30], [math.inf]])
    with np.errstate(over="ignore"):
        values = np.clip(trials, np.nextafter(exact[:-1], math.inf), exact[1:])
    accepted = _accepted(features, np.append(values, math.nan))
    return np.append(accepted[:-1].reshape(values.shape).any(axis=0), accepted[-1])
