"""How far refits disagree on training rows that they did not draw.

A model that memorises its rows gives them the same answers in every refit that draws them, so its
stability on the training table says little of new cases.
"""

import numpy as np

from ...arrays import Mask
from ...metrics.stability import RowTallies
from ...predict.ensemble_predictions import EnsemblePredictions
from .study import Study

_MOST_REFITS = 20  # each needs a mask of all rows, and every row is left out by about seven


def _left_out(study: Study) -> Mask:
    assert study.resamples is not None
    return np.array([sample.counts() == 0 for sample in study.resamples.samples[:_MOST_REFITS]])


def pairwise_out_of_bag(study: Study) -> float | None:
    """`pairwise_mean`, with each row measured on the refits that left it out."""
    assert study.resamples is not None
    refits, left_out = study.refits[:_MOST_REFITS], _left_out(study)
    predictions = EnsemblePredictions(refits, study.resamples.data.table)
    tallies = RowTallies(predictions, len(refits))
    for batch in predictions.batches():
        unseen = batch._replace(valid=batch.valid & left_out[:, batch.rows], probabilities=None)
        if (has_pair := unseen.valid.sum(axis=0) >= 2).any():
            tallies.add(unseen.where(has_pair))
    return tallies.predictions.pairwise() if tallies.predictions else None


def movement_out_of_bag(study: Study) -> float | None:
    """The mean absolute difference between each refit and the next, on rows that both left out."""
    assert study.tables.training is not None
    left_out, total, n_compared = _left_out(study), 0.0, 0
    for batch in study.with_refits(study.tables.training).batches():
        refits = batch.of_models(slice(1, 1 + len(left_out)))
        unseen = refits.valid & left_out[:, batch.rows]
        outputs = refits.values if refits.probabilities is None else refits.probabilities
        assert outputs is not None
        both = unseen[:-1] & unseen[1:]
        gaps = np.abs(outputs[:-1][both] - outputs[1:][both])
        total, n_compared = total + float(gaps.sum()), n_compared + gaps.size
    return total / n_compared if n_compared else None
