"""How often a model makes each decision on new cases, and the cut-off or weights that keep it."""

from dataclasses import replace
from typing import TypeVar

import numpy as np

from ...arrays import Floats, Ints
from ...model.decision import Thresholded
from ...model.model import Model
from ...options import RetrainingOptions
from ...predict.ensemble_predictions import EnsemblePredictions, PredictionBatch, joined
from ...refit import Refits
from ..deciding import deciding
from ..study.retraining import unseen
from ..study.study import Study
from ..study.tables import Cases

_Options = TypeVar("_Options", bound=RetrainingOptions)

MAX_RATE_CHANGE = 0.2  # as a share of the rows that get a decision
_USUAL_SERVES = 0.05  # a change of rate that is not worth another cut-off
_SWEEPS, _MAX_WEIGHT = 10, 5.0
_MAX_ROWS, _MAX_REFITS = 50_000, 40
_MIN_DECISIONS, _MIN_ROWS = 30, 100  # with fewer in `rows`, the training rows say more


def new_cases(study: Study, rows_were_seen: bool) -> Cases:
    """`rows`, if they can show the submitted model's rates. Otherwise the training rows."""
    training, rows = study.tables.training, study.tables.rows
    assert training is not None
    if rows is None or rows_were_seen or rows.table.n_rows < _MIN_ROWS:
        return training
    counts = decision_counts(study.alone(rows)[0], study.model)
    is_enough = not len(counts) or counts.sum() - counts.max() >= _MIN_DECISIONS
    return rows if is_enough or rows.table.n_rows >= training.table.n_rows else training


def predicted(study: Study, cases: Cases, refits: Refits | None = None) -> PredictionBatch:
    """By the study's model, or by these refits on the rows that they have not seen."""
    table = cases.table
    rows: Ints = np.arange(table.n_rows)
    if len(rows) > _MAX_ROWS:
        rows = np.sort(np.random.default_rng(0).choice(rows, _MAX_ROWS, replace=False))
        table = table.take(rows)
    if refits is None:
        return joined(EnsemblePredictions([study.model], table).batches())._replace(rows=rows)
    assert study.tables.training is not None
    first = refits.first(_MAX_REFITS)
    is_all = table is cases.table and len(refits.models) <= _MAX_REFITS
    if is_all and refits is study.resamples:
        ensemble = study.with_refits(cases)  # which other figures need too
    else:
        models = [study.model, *(deciding(model, study.options) for model in first.models)]
        ensemble = EnsemblePredictions(models, table)
    batch = joined(ensemble.batches()).of_models(slice(1, None))
    is_unseen = unseen(first, study.tables.training.table, cases.table)(rows)
    return batch._replace(rows=rows, valid=batch.valid & is_unseen)


def as_new(study: Study, cases: Cases) -> PredictionBatch:
    """What the study's model would say of new cases like these.

    An ensemble leans towards its training rows' labels, so refits answer for it there. A single
    tree has as many new cases in each leaf as old ones, and its own leaves are what matters.
    """
    if cases is not study.tables.training or len(study.model.trees) == 1 or not study.resamples:
        return predicted(study, cases)
    return predicted(study, cases, study.resamples.scored)


def decision_counts(batch: PredictionBatch, model: Model) -> Ints:
    """Empty for a regressor."""
    if batch.labels is None or not model.classes:
        return np.zeros(0, np.int64)
    return np.bincount(batch.labels[batch.valid], minlength=len(model.classes[0]))


def decision_shares(study: Study, cases: Cases) -> Floats:
    counts = decision_counts(as_new(study, cases), study.model)
    return np.asarray(counts / max(counts.sum(), 1))


def at_rate(study: Study[_Options], cases: Cases, shares: Floats, like: Model) -> Study[_Options]:
    """The study of a candidate, at the cut-off that gives each of two classes these shares.

    It keeps the cut-off of ``like``, the submitted model, if that comes near enough.
    """
    if len(shares) != 2:
        return study
    rule = like.predictor
    usual, positive = None, 1 if study.positive is None else study.positive
    if isinstance(rule, Thresholded):
        usual, positive = None if rule.on_margin else rule.threshold, rule.positive
    study = _deciding_at(study, usual, positive)
    batch = as_new(study, cases)
    gap = abs(decision_counts(batch, study.model)[1] / max(batch.valid.sum(), 1) - shares[1])
    # With offsets, its file can hold no cut-off.
    if gap <= _USUAL_SERVES * shares.min() or not shares.min() or study.options.offset_column:
        return study
    assert batch.probabilities is not None
    second = batch.probabilities[:, :, 0][batch.valid]
    cut = cut_off(second if positive else 1 - second, shares[positive])
    return _deciding_at(study, cut, positive) if cut else study


def _deciding_at(study: Study[_Options], cut: float | None, positive: int) -> Study[_Options]:
    model = study.model
    if isinstance(model.predictor, Thresholded):
        model = replace(model, predictor=model.predictor.inner)
    assert model.classes
    named = {} if cut is None else {"positive": str(model.classes[0][positive])}
    options = study.options.model_copy(update={"threshold": cut, **named})
    return replace(study, model=deciding(model, options), options=options)


def cut_off(probabilities: Floats, share: float) -> float | None:
    """A round threshold that most nearly this share of them reach. None if they are all equal."""
    values, sizes = np.unique(probabilities.round(6), return_counts=True)
    if len(values) < 2:
        return None
    reached = (
        sizes[::-1].cumsum()[::-1][1:] / sizes.sum()
    )  # by a cut below each value but the first
    gaps = np.abs(reached - share)
    near = np.flatnonzero(gaps <= gaps.min() + 0.01 * min(share, 1 - share))
    low, high = float(values[near[0]]), float(values[near[-1] + 1])
    middles = (round((low + high) / 2, digits) for digits in range(2, 8))
    exact = float(values[gaps.argmin() :][:2].mean())
    return next((cut for cut in middles if low < cut < high and cut not in values), exact)


def weights_for_rates(batch: PredictionBatch, shares: Floats) -> list[float]:
    """Class weights under which each of several classes is the likeliest for its share of rows.

    Fitting with a class's weight multiplies its odds by about as much.
    """
    assert batch.probabilities is not None
    chances, weights = batch.probabilities[batch.valid].clip(1e-6), np.ones(len(shares))
    for _ in range(_SWEEPS):
        for at in np.flatnonzero(shares):
            rivals = np.delete(chances * weights, at, axis=1).max(axis=1)
            weights[at] = np.quantile(rivals / chances[:, at], shares[at])
        weights = (weights / (weights @ shares)).clip(1 / _MAX_WEIGHT, _MAX_WEIGHT)
    return [round(weight, 2) for weight in weights.tolist()]


def keeps_rate(own: Floats, submitted: Floats, n_rows: int) -> bool:
    """Whether each decision that the submitted model makes comes about as often."""
    allowed = np.maximum(MAX_RATE_CHANGE * submitted, 1 / n_rows)
    return bool(((np.abs(own - submitted) <= allowed) & ((own > 0) | (submitted == 0))).all())
