"""The audit's stability section: bootstrap refits, against each other and the submitted model."""

import numpy as np

from ...arrays import Mask
from ...metrics.reference import ReferenceAgreement, estimate
from ...metrics.selection import selection_stability
from ...metrics.stability import RowTallies, SplitProfiles, instability, instability_errors
from ...metrics.structure import feature_table, similarity
from ...metrics.substitutes import substitutes
from ...model.feature_index import FeatureIndex
from ...model.model import Model
from ...reports.common import Note, note
from ...reports.refits import (
    AgainstModel,
    ClassAgreement,
    RefitPrediction,
    RefitProbability,
    RefitStability,
)
from ..reason_stability import reason_stability
from ..stability.report import WHOLE_MODELS, misleading
from .study import Study
from .unseen_rows import pairwise_out_of_bag


def stability(study: Study) -> tuple[RefitStability | None, list[Note]]:
    resamples, cases = study.resamples, study.compared_on
    if resamples is None or cases is None:
        return None, []
    model, refits, by_source = study.model, study.refits, study.options.by_source
    profiles = SplitProfiles(FeatureIndex(refits, by_source), study.options.max_depth)
    together, ensemble = study.feature_index, study.with_refits(cases)
    tallies = RowTallies(ensemble, len(refits))
    against = ReferenceAgreement(len(refits), len(ensemble.labels) or 1)
    for batch in ensemble.comparable(against_first=True):
        against.add(batch, np.zeros_like(batch.rows) if batch.labels is None else batch.labels[0])
        tallies.add(batch.of_models(slice(1, None)))
    candidates = {m.label(i, by_source) for m in refits for i in range(len(m.features))}
    selection = selection_stability([chosen for chosen, _ in profiles.counts], len(candidates))
    roots, features = np.array(together.roots()), feature_table(profiles.feature_index)
    notes = ensemble.notes() + misleading(profiles, tallies.predictions, features)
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
    prediction = _prediction(study, tallies, against)
    if prediction and prediction["pairwise_out_of_bag"] is None:
        message = "`pairwise_out_of_bag` is null, because no two refits left out the same row."
        notes.append(note("prediction_undefined", message))
    seed, workers = study.options.seed, study.resources.workers
    reasons, more = reason_stability(model, refits, cases.table, seed, workers)
    section: RefitStability = {
        "n_refits": len(refits),
        "n_rows": tallies.n_rows,
        "resampled": "rows" if resamples.data.observations.groups is None else "groups",
        "backend": {"name": resamples.backend[0], "why": resamples.backend[1]},
        "explanation": {
            **profiles.explanation(tallies.paths),
            "standard_errors": profiles.errors(tallies.paths),
        },
        "prediction": prediction,
        "reasons": reasons,
        "features": features,
        "selection_stability": selection,
        "against_model": _against_model(model, against, roots[1:] == roots[0]),
        "substitutes": substitutes(profiles.feature_index, resamples.data.table),
        "similarity": similarity(profiles.counts),
    }
    return section, notes + more


def _against_model(model: Model, against: ReferenceAgreement, same_root: Mask) -> AgainstModel:
    root = estimate(same_root.astype(np.float64))
    paths, decisions = against.mean("paths"), against.mean("decisions")
    per_class = None
    if model.classes and decisions.value is not None:
        per_class = [_of_class(model, against, at) for at in range(len(model.classes[0]))]
    assert root.value is not None
    return {
        "root_agreement": root.value,
        "path_agreement": paths.value,
        "decision_agreement": decisions.value,
        "per_class": per_class,
        "standard_errors": {
            "root_agreement": root.error,
            "path_agreement": paths.error,
            "decision_agreement": decisions.error,
        },
    }


def _of_class(model: Model, against: ReferenceAgreement, position: int) -> ClassAgreement:
    assert model.classes
    own = slice(position, position + 1)
    paths, decisions = against.mean("paths", own), against.mean("decisions", own)
    return {
        "label": model.classes[0][position],
        "rows": int(against.rows[position]),
        "decision_agreement": decisions.value,
        "path_agreement": paths.value,
        "standard_errors": {"decision_agreement": decisions.error, "path_agreement": paths.error},
    }


def _prediction(
    study: Study, tallies: RowTallies, against: ReferenceAgreement
) -> RefitPrediction | None:
    if tallies.predictions is None:
        return None
    probability: RefitProbability | None = None
    mape, error = against.mean("probabilities")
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
        "pairwise_out_of_bag": pairwise_out_of_bag(study),
        "standard_errors": {**instability_errors(tallies.predictions), "mape": error},
        "probability": probability,
    }
