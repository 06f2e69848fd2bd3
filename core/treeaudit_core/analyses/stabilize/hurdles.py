"""What a candidate must clear, beside the submitted model. Each gives the status of a failure."""

from dataclasses import dataclass
from functools import cached_property

from ...reports.stabilize import Status
from ..study.tables import Cases
from . import choice
from .entrants import Entrant
from .measures import Accuracy, Measurement, change, constant_log_loss
from .rates import keeps_rate


@dataclass(frozen=True)
class Hurdles:
    submitted: Entrant
    training: Cases
    cases: Cases  # on which rates are counted
    holdout: Cases | None
    has_class_weights: bool  # they make probabilities wrong on purpose, so log loss says little

    @cached_property
    def _of_constant(self) -> float:
        return constant_log_loss(self.submitted.study, self.training)

    def rates(self, entrant: Entrant) -> Status | None:
        wanted = self.submitted.shares
        if keeps_rate(entrant.shares, wanted, self.cases.table.n_rows):
            return None
        is_lost = ((entrant.shares == 0) & (wanted > 0)).any()
        return "drops_a_decision" if is_lost else "changes_rate"

    def accuracy(self, entrant: Entrant, new: Accuracy | None, old: Accuracy) -> Status | None:
        """``new`` is its accuracy, and ``old`` that of the submitted model on the same samples."""
        study, max_loss = entrant.study, entrant.study.options.max_loss
        if new is None or choice.loses_accuracy(change(study, self.training, new, old), max_loss):
            return "loses_accuracy"
        rise = change(study, self.training, new, old, "log_loss")
        is_worse = choice.has_worse_log_loss(rise, self._of_constant, max_loss)
        if choice.is_squeezed(new.slope, old.slope) or (is_worse and not self.has_class_weights):
            return "blurs_probabilities"
        on_holdout = change(study, self.holdout, entrant.holdout, self.submitted.holdout)
        return "worse_on_holdout" if choice.is_clearly_worse(on_holdout, max_loss) else None

    def gains(self, measured: Measurement, errors: float) -> bool:
        """Meeting a policy that the submitted model breaks is gain enough."""
        assert self.submitted.fresh is not None
        is_steadier = choice.is_steadier(measured.churn, self.submitted.fresh.churn, errors)
        return is_steadier or bool(self.submitted.failed)

    def first_round(self, entrant: Entrant) -> Status:
        """On the samples that all share, and but for its rates."""
        new, old = entrant.searched, self.submitted.searched
        assert new is not None
        assert old is not None
        if fault := self.accuracy(entrant, new.accuracy, old.accuracy):
            return fault
        if entrant.failed:
            return "breaks_policy"
        return "eligible" if self.gains(new, errors=0) else "no_clear_gain"
