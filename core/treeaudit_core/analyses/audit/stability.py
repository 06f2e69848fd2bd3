"""The audit's stability section: bootstrap refits, against each other and the submitted model."""

import numpy as np

from ...metrics.reference import ReferenceAgreement
from ...metrics.selection import selection_stability
from ...metrics.stability import RowTallies, SplitProfiles, instability, instability_errors
from ...metrics.structure import feature_table, similarity
from ...metrics.substitutes import substitutes
from ...metrics.training import weight_notes
from ...model.feature_index import FeatureIndex
from ...model.model import Model
from ...predict.ensemble_predictions import EnsemblePredictions, PredictionBatch
from ...reading.tables import Table
from ...reports.common import Note, note
from ...reports.refits import RefitPrediction, RefitProbability, RefitStability
from ..stability.report import WHOLE_MODELS, misleading


def refit_section(
    model: Model, refits: list[Model], training: Table, rows: Table, max_depth: int, by_source: bool
) -> tuple[RefitStability, list[Note]]:
    profiles = SplitProfiles(FeatureIndex(refits, by_source), max_depth)
    together = FeatureIndex([model, *refits], by_source)
    ensemble = EnsemblePredictions(together, rows)
    tallies = RowTallies(ensemble, len(refits))
    against = ReferenceAgreement(ensemble.labels, len(model.classes[0]) if model.classes else 0)
    for answers in ensemble:
        against.add(answers)
        tallies.add(
            PredictionBatch(answers.rows, *(a if a is None else a[1:] for a in answers[1:]))
        )
    candidates = {m.label(i, by_source) for m in refits for i in range(len(m.features))}
    selection = selection_stability([chosen for chosen, _ in profiles.counts], len(candidates))
    roots, features = np.array(together.roots()), feature_table(profiles.feature_index)
    notes = ensemble.notes() + misleading(profiles, tallies.predictions, features)
    notes += weight_notes(model, refits[0])
    if len(model.trees) > 1:
        notes.append(WHOLE_MODELS)
    if selection is None:
        message = (
            "`selection_stability` is null, because the refits all use every feature, or none."
        )
        notes.append(note("selection_undefined", message))
    if not model.classes:
        message = "Decision agreement is null, because a regressor makes no decisions: see `mape`."
        notes.append(note("decisions_undefined", message))
    section: RefitStability = {
        "n_refits": len(refits),
        "n_rows": ensemble.n_rows,
        "explanation": {
            **profiles.explanation(tallies.paths),
            "standard_errors": profiles.errors(tallies.paths),
        },
        "prediction": _prediction(tallies, against),
        "features": features,
        "selection_stability": selection,
        "against_model": against.section(roots[1:] == roots[0]),
        "substitutes": substitutes(profiles.feature_index, training),
        "similarity": similarity(profiles.counts),
    }
    return section, notes


def _prediction(tallies: RowTallies, against: ReferenceAgreement) -> RefitPrediction | None:
    if tallies.predictions is None:
        return None
    probability: RefitProbability | None = None
    mape, error = against.probability_mape()
    if tallies.probabilities is not None and mape is not None:
        probability = {
            **instability(tallies.probabilities),
            "mape": mape,
            "standard_errors": {**instability_errors(tallies.probabilities), "mape": error},
        }
    mape, error = against.mape()
    return {
        **tallies.by_row(tallies.predictions),
        "mape": mape,
        "standard_errors": {**instability_errors(tallies.predictions), "mape": error},
        "probability": probability,
    }
