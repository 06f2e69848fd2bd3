"""How far refits disagree on training rows that they did not draw.

A model that memorises its rows gives them the same answers in every refit that draws them, so its
stability on the training table says little of new cases.
"""

import numpy as np

from ...metrics.stability import RowTallies
from ...predict.ensemble_predictions import EnsemblePredictions
from .study import Study

_MOST_REFITS = 20  # each needs a mask of all rows, and every row is left out by about seven


def pairwise_out_of_bag(study: Study) -> float | None:
    """`pairwise_mean`, with each row measured on the refits that left it out."""
    assert study.resamples is not None
    refits, samples = study.refits[:_MOST_REFITS], study.resamples.samples[:_MOST_REFITS]
    left_out = np.array([sample.counts() == 0 for sample in samples])
    predictions = EnsemblePredictions(refits, study.resamples.data.table)
    tallies = RowTallies(predictions, len(refits))
    for batch in predictions.batches():
        unseen = batch._replace(valid=batch.valid & left_out[:, batch.rows], probabilities=None)
        if (has_pair := unseen.valid.sum(axis=0) >= 2).any():
            tallies.add(unseen.where(has_pair))
    return tallies.predictions.pairwise() if tallies.predictions else None
