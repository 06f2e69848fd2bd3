"""The audit's stability section: bootstrap refits, against each other and the submitted model."""

import numpy as np

from ..metrics.against import Against
from ..metrics.answers import Answers, Survey
from ..metrics.selection import selection_stability
from ..metrics.stability import RowTallies, Shapes, instability, instability_errors
from ..metrics.structure import Aligned, feature_table, similarity
from ..metrics.substitutes import substitutes
from ..metrics.training import weight_notes
from ..model import Model
from ..reports import Note, RefitPrediction, RefitProbability, RefitStability, note
from ..tables import Table
from .stability import WHOLE_MODELS, misleading


def refit_section(
    model: Model, refits: list[Model], training: Table, rows: Table, max_depth: int, by_source: bool
) -> tuple[RefitStability, list[Note]]:
    shapes = Shapes(Aligned(refits, by_source), max_depth)
    together = Aligned([model, *refits], by_source)
    survey = Survey(together, rows)
    tallies = RowTallies(survey, len(refits))
    against = Against(survey.labels, len(model.classes[0]) if model.classes else 0)
    for answers in survey:
        against.add(answers)
        tallies.add(Answers(answers.rows, *(a if a is None else a[1:] for a in answers[1:])))
    candidates = {m.label(i, by_source) for m in refits for i in range(len(m.features))}
    selection = selection_stability([chosen for chosen, _ in shapes.counts], len(candidates))
    roots, features = np.array(together.roots()), feature_table(shapes.aligned)
    notes = survey.notes() + misleading(shapes, tallies.predictions, features)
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
        "n_rows": survey.n_rows,
        "explanation": {
            **shapes.explanation(tallies.paths),
            "standard_errors": shapes.errors(tallies.paths),
        },
        "prediction": _prediction(tallies, against),
        "features": features,
        "selection_stability": selection,
        "against_model": against.section(roots[1:] == roots[0]),
        "substitutes": substitutes(shapes.aligned, training),
        "similarity": similarity(shapes.counts),
    }
    return section, notes


def _prediction(tallies: RowTallies, against: Against) -> RefitPrediction | None:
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
