"""The sum of trees that stands behind a model's output, which is what TreeSHAP can explain."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import singledispatch
from typing import NamedTuple

import numpy as np

from ...arrays import Floats
from ...model.decision import Thresholded
from ...model.operations import Rescale
from ...model.trees import Trees
from ...reading.estimators.adaboost import WeightedMedian, WeightedVote
from ...reading.estimators.additive import LINKS, Additive
from ...reading.estimators.bagging import Bagged, Isolation, _average_path_length
from ...reading.estimators.calibration import Calibrated, Sigmoid
from ...reading.estimators.cart import LeafMean
from ...reading.estimators.ensemble import Ensemble, Member, sigmoid
from ...reading.estimators.wrappers import Untransformed
from ...reports.explanations import Units

Link = Callable[[Floats], Floats]


class Unexplained(Exception):
    """No sum of trees stands behind the output. The message completes "because ..."."""


class Scope(NamedTuple):
    """A predictor's own trees among a model's, and which of its results is wanted."""

    trees: Trees
    first: int
    count: int
    output: int
    label: int  # a position among the predictor's classes; 0 for a regressor

    @property
    def nodes(self) -> slice:
        return slice(self.trees.starts[self.first], self.trees.starts[self.first + self.count])

    def members(self, ensemble: Ensemble) -> list[tuple[Member, "Scope"]]:
        firsts = self.first + np.cumsum([0, *(member.n_trees for member in ensemble.members)])
        return [
            (member, self._replace(first=first, count=member.n_trees))
            for member, first in zip(ensemble.members, firsts.tolist(), strict=False)
        ]


class Linked(NamedTuple):
    """A member that counts as weight × link(start + its leaves)."""

    nodes: slice
    values: Floats
    start: float
    link: Link
    weight: float


@dataclass(frozen=True)
class Score:
    """``start``, plus the ``values`` of the leaves that a row reaches, plus any linked members."""

    units: Units
    nodes: slice
    values: Floats  # for each of those nodes
    start: float = 0.0
    link: Link | None = None  # to the probability or value, if this score alone settles that
    caveats: tuple[str, ...] = ()  # the ways in which it is not the model's own output
    linked: tuple[Linked, ...] = ()

    def times(self, factor: float, plus: float = 0.0) -> "Score":
        return replace(
            self,
            values=self.values * factor,
            start=self.start * factor + plus,
            linked=tuple(one._replace(weight=one.weight * factor) for one in self.linked),
        )

    def underneath(self, caveat: str) -> "Score":
        return replace(self, link=None, caveats=(caveat, *self.caveats))


_SAME = LINKS["identity"]


@singledispatch
def score_of(predictor: object, scope: Scope) -> Score:
    raise Unexplained("this kind of model does not add up its trees")


@score_of.register
def _(predictor: Thresholded, scope: Scope) -> Score:
    return score_of(predictor.inner, scope)


@score_of.register
def _(predictor: LeafMean, scope: Scope) -> Score:
    values = scope.trees.values[scope.nodes, scope.output, scope.label] / scope.count
    units: Units = "probability" if predictor.classifies else "target"
    return Score(units, scope.nodes, values, link=_SAME)


@score_of.register
def _(predictor: Additive, scope: Scope) -> Score:
    signs = np.zeros(len(predictor.start))  # with which each margin counts
    link: Link | None = lambda margin: LINKS[predictor.link](predictor.steepness * margin)  # noqa: E731
    units: Units = "margin"
    if predictor.n_classes == 2:  # the first class has the opposite margin, and may have its own
        signs[-2:] = np.array([-1, 1])[-len(signs) :] * (1 if scope.label else -1)
        if predictor.link == "softmax" or (len(signs) == 1 and predictor.steepness == 1):
            units, link = "log_odds", sigmoid
        elif len(signs) > 1:
            link = None
    elif predictor.n_classes:
        signs[scope.label], link = 1, None
    else:
        signs[scope.output] = 1
        if predictor.link == "identity":
            units, link = "target", _SAME
        elif predictor.link == "exp":
            units = "log_target"
    sizes = np.diff(scope.trees.starts[scope.first : scope.first + scope.count + 1])
    rates = np.repeat(predictor.rates * signs[predictor.groups], sizes)
    values = scope.trees.values[scope.nodes, 0, 0] * rates
    return Score(units, scope.nodes, values, float(signs @ predictor.start), link)


@score_of.register
def _(predictor: Isolation, scope: Scope) -> Score:
    trees, nodes = scope.trees, scope.nodes
    lengths = trees.depth[nodes] + _average_path_length(trees.samples[nodes])
    score = Score("path_length", nodes, lengths / scope.count * (1 if scope.label else -1))
    return score.underneath(
        "An isolation forest's anomaly score is not a sum of trees, so they explain the mean "
        "length of a row's paths, which is short for an outlier. For the class -1 it is negated."
    )


@score_of.register
def _(predictor: Untransformed, scope: Scope) -> Score:
    score = score_of(predictor.inner, scope)
    steps = predictor.forward[scope.output] if predictor.forward else ()
    is_linear = all(isinstance(step, Rescale) for step in steps)
    if is_linear and score.link is _SAME and predictor.backward is predictor.transformer is None:
        ends = np.array([0.0, 1.0])
        for step in reversed(steps):
            ends = step.invert(ends)
        return score.times(ends[1] - ends[0], ends[0])
    return replace(score, units="transformed_target").underneath(
        "The target was transformed for fitting, so they explain the inner regressor's score, "
        "before it is transformed back."
    )


@score_of.register
def _(predictor: Bagged, scope: Scope) -> Score:
    count = len(predictor.ensemble.members)
    return _mean(_member_scores(predictor.ensemble, scope), np.full(count, 1 / count))


@score_of.register
def _(predictor: WeightedMedian, scope: Scope) -> Score:
    weights = predictor.weights[: len(predictor.ensemble.members)]
    return _mean(_member_scores(predictor.ensemble, scope), weights / weights.sum()).underneath(
        "AdaBoost predicts the weighted median of its members, which is not a sum of trees, so "
        "they explain the weighted mean."
    )


@score_of.register
def _(predictor: WeightedVote, scope: Scope) -> Score:
    ensemble = predictor.ensemble
    if scope.count > len(ensemble.members):
        weights = predictor.weights[: len(ensemble.members)]
        return _mean(_member_scores(ensemble, scope), weights / weights.sum()).underneath(
            "The vote of a member that has several trees is not a sum of them, so they explain "
            "the weighted mean of the members' scores."
        )
    # Each leaf's vote is what a model of that member alone would say there.
    pieces = []
    for (member, own), weight in zip(scope.members(ensemble), predictor.weights, strict=False):
        weights = np.array([weight, predictor.weights.sum() - weight])
        alone = replace(predictor, ensemble=replace(ensemble, members=(member,)), weights=weights)
        with np.errstate(all="ignore"):
            margins = alone(scope.trees, np.r_[own.nodes].astype(np.int32)[None]).margins
        assert margins is not None
        is_binary = ensemble.n_classes == 2
        pieces.append(
            margins[:, 0] * (2 * scope.label - 1) if is_binary else margins[:, scope.label]
        )
    link = sigmoid if ensemble.n_classes == 2 else None
    return Score("margin", scope.nodes, np.concatenate(pieces), link=link)


@score_of.register
def _(predictor: Calibrated, scope: Scope) -> Score:
    ensemble = predictor.ensemble
    signs = np.ones(len(ensemble.members))
    for fold, (member, curves) in enumerate(
        zip(ensemble.members, predictor.calibrators, strict=True)
    ):
        labels = [scope.label] if ensemble.n_classes == 2 else member.positions.tolist()
        curve = dict(zip(labels, curves, strict=False)).get(scope.label)
        if isinstance(curve, Sigmoid) and curve.slope > 0:
            signs[fold] = -1
    caveat = "Calibration is not a sum of trees, so they explain the score before it"
    caveat += ", averaged over the folds." if len(signs) > 1 else "."
    if (signs < 0).any():
        caveat += " A score that its calibration turns upside down is negated."
    return _mean(_member_scores(ensemble, scope), signs / len(signs)).underneath(caveat)


def _member_scores(ensemble: Ensemble, scope: Scope) -> list[Score]:
    scores = []
    for member, own in scope.members(ensemble):
        labels = member.positions.tolist() or [0]
        knows = scope.label in labels  # its sample may have lacked the class
        score = score_of(member.predictor, own._replace(label=knows and labels.index(scope.label)))
        scores.append(score if knows else score.times(0))
    return scores


def _mean(scores: Sequence[Score], weights: Floats) -> Score:
    """The score behind a weighted mean of the members' probabilities or values."""
    units = {score.units for score in scores}
    if len(units) > 1:
        is_probability = units & {"probability", "log_odds"}
        scores = [_as_output(one, "probability" if is_probability else "target") for one in scores]
    total = _sum(scores, weights)
    if all(score.link is _SAME for score in scores):
        return replace(total, link=_SAME)
    if all(score.caveats for score in scores):
        return total
    return total.underneath(
        "The members' outputs are not sums of trees, so they explain the mean of their margins."
    )


def _sum(scores: Sequence[Score], weights: Floats) -> Score:
    terms = [score.times(weight) for score, weight in zip(scores, weights, strict=True)]
    return Score(
        terms[0].units,
        slice(terms[0].nodes.start, terms[-1].nodes.stop),
        np.concatenate([term.values for term in terms]),
        sum(term.start for term in terms),
        caveats=tuple(dict.fromkeys(caveat for term in terms for caveat in term.caveats)),
        linked=tuple(one for term in terms for one in term.linked),
    )


def _as_output(score: Score, units: Units) -> Score:
    """A member's probability or value, for when it must be added to those of other members."""
    if score.link is _SAME:
        return score
    if score.link is None:
        raise Unexplained("its members' scores are in different units, which cannot be added")
    caveat = (
        "Its members' scores are in different units, so a booster's contributions to its margin "
        "are scaled, row by row, to add up to its output. Scaled values are not exact Shapley "
        "values."
    )
    linked = Linked(score.nodes, score.values, score.start, score.link, 1.0)
    return Score(units, score.nodes, np.zeros_like(score.values), 0.0, _SAME, (caveat,), (linked,))
