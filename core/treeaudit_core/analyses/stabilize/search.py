"""Measure every candidate on a few shared samples, and then the best as an audit would."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cache, partial
from itertools import islice
from typing import Literal

import numpy as np

from ...model.model import Model
from ...refit import CannotRefit, Refits, Resampler, Resamples
from ...refit.arguments import final_models
from ...refit.resampler import HALF
from ...refit.samples import sample_seeds, samples_of
from ...reports.stabilize import Improvement, Status
from ..deciding import deciding
from ..study.reproduction import reproduction
from . import choice
from .candidates import Plan, own_kind, single_trees
from .entrants import Entrant, Search, SearchStudy
from .fits import Fitted, Fitter
from .hurdles import Hurdles
from .inheritance import takes_class_weights
from .measures import (
    Measurement,
    change,
    count_leaves,
    holdout_accuracy,
    left_out_accuracy,
    measure,
)
from .rates import at_rate, decision_shares, new_cases, predicted, weights_for_rates
from .verdicts import Judge

# The samples that all candidates share, and the fresh ones. A tree's figures are noisier.
_REFITS_OF_ENSEMBLES, _REFITS_OF_TREES = (8, 20), (16, 40)
_MIN_SHARED = 4
_OTHER_SEED = 2**63  # added to the seed, it is one that no request can give
_FOLDS = 10  # at most
_MAX_WEIGHTED = 3
_Rung = Literal["depth_1", "depth_2", "one_tree"]


def run_search(study: SearchStudy, fitter: Fitter, judge: Judge, rows_were_seen: bool) -> Search:
    """``study`` is of the submitted model."""
    return _Searcher(study, fitter, judge, rows_were_seen).run()


class _Searcher:
    def __init__(
        self, study: SearchStudy, fitter: Fitter, judge: Judge, rows_were_seen: bool
    ) -> None:
        self._fitter, self._judge, self._options = fitter, judge, study.options
        self._trees = single_trees(fitter.base, study.model, judge.max_rules)
        self._own: list[Plan] = []
        finals = final_models(fitter.data.template.estimator)
        if study.options.family == "same" and len(finals) == 1:
            self._own = own_kind(finals[0], fitter.data, judge.max_rules)
        shared, fresh = _REFITS_OF_ENSEMBLES if self._own else _REFITS_OF_TREES
        self._n_fresh = study.options.n_refits or min(
            fresh, study.resources.budget().left("max_refits")
        )
        shared = max(min(shared, self._n_fresh), _MIN_SHARED)
        self._share = HALF if study.options.resampling == "halves" else None
        seeds = sample_seeds(study.options.seed + _OTHER_SEED)
        self._samples = samples_of(fitter.whole.population, seeds, self._share)
        tried = len(self._own + self._trees.accurate if self._own else self._trees.small)
        fitter.steps.total = (tried + 1) * (shared + 1) + 2 * self._n_fresh + 5 * _FOLDS
        self._resampler = cache(self._new_resampler)

        resampler = fitter.resampler(None)
        resampler.draw(0)  # an audit's further fits, for `sources`, are not needed
        study = replace(study, resamples=resampler.draw(self._n_fresh))
        self._shared = list(islice(self._samples, shared))
        self._cases = new_cases(study, rows_were_seen)
        submitted = Entrant(study, decision_shares(study, self._cases), holdout_accuracy(study))
        self._search = Search(submitted, *reproduction(study))
        assert study.tables.training is not None
        self._training = study.tables.training
        holdout, is_weighted = None if rows_were_seen else study.holdout, fitter.base.class_weight
        self._hurdles = Hurdles(submitted, self._training, self._cases, holdout, bool(is_weighted))

    def run(self) -> Search:
        search = self._search
        self._measure_submitted()
        self._try(self._own)
        if search.candidates:
            self._screen(self._trees.accurate, "for_comparison")
        else:
            self._try(self._trees.small)
            if search.recommended is None:
                self._try(self._trees.large)
        self._cost_of_simplicity()
        return search

    def _try(self, plans: Sequence[Plan]) -> None:
        first = len(self._search.plans)
        self._screen(plans)
        self._screen(self._with_weights(first))
        self._choose()

    def _measure_submitted(self) -> None:
        submitted, found = self._search.submitted, self._search.reproduction
        study = submitted.study
        assert study.resamples is not None
        whole = study.resamples.whole
        # Otherwise its distance from this table's model would pass for instability.
        if found and not found["reproduced"]:
            study = replace(study, model=deciding(whole, study.options))
        shared = self._with_shared(study, whole, self._fitter.fit_submitted(self._shared))
        submitted.fresh = self._measure(study, is_quick=False)
        submitted.searched = self._measure(shared, is_quick=True)
        submitted.failed = self._judge.on_submitted()

    def _measure(self, study: SearchStudy, is_quick: bool) -> Measurement:
        shares, outcomes = self._search.submitted.shares, self._training.observed.outcomes
        assert outcomes is not None
        # A model that makes only one decision is compared at the rate of the outcomes.
        share = 0 if len(shares) != 2 else shares[1] if shares.min() else outcomes.mean()
        if (found := measure(replace(study), self._cases, float(share), is_quick)) is None:
            raise CannotRefit("its refits leave out too few rows to be compared on")
        return found

    def _with_shared(self, study: SearchStudy, whole: Model, fitted: Fitted) -> SearchStudy:
        pairs = [pair for pair in zip(self._shared, fitted, strict=True) if type(pair[1]) is Model]
        if len(pairs) < 2:
            raise next(one for one in fitted if isinstance(one, CannotRefit))
        samples, models = map(list, zip(*pairs, strict=True))
        data, refits = self._fitter.data, Refits(samples, models)
        resamples = Resamples(samples, models, data, whole, ("", ""), self._share, refits)
        return replace(study, resamples=resamples)

    def _screen(self, plans: Sequence[Plan], status: Status | None = None) -> None:
        search, fits = self._search, self._fitter.fit(plans, [self._fitter.whole, *self._shared])
        submitted, max_rules = search.submitted, self._judge.max_rules
        options = self._options.model_copy(update={"threshold": None})
        for plan, (whole, *fitted) in zip(plans, fits, strict=True):
            try:
                if isinstance(whole, CannotRefit):
                    raise whole
                if max_rules and count_leaves(whole) > max_rules:
                    continue
                study = replace(submitted.study, model=whole, options=options)
                study = self._at_rate(self._with_shared(study, whole, fitted))
                searched = self._measure(study, is_quick=True)
            except CannotRefit as reason:
                search.omitted.append(str(reason))
                continue
            shares = decision_shares(study, self._cases)
            study = replace(study, resamples=None)  # its refits are let go
            entrant = Entrant(study, shares, holdout_accuracy(replace(study)), searched)
            entrant.failed = self._judge.at_a_glance(whole)
            # An ensemble's weights suit the rates of its folds, and halves have others.
            of_rates = None if plan.class_weight else self._hurdles.rates(entrant)
            entrant.status = status or of_rates or self._hurdles.first_round(entrant)
            search.plans.append(plan)
            search.candidates.append(entrant)

    def _with_weights(self, first: int) -> list[Plan]:
        """Second tries for the steadiest, from this position on, whose only fault is their rates.

        With more than two classes no cut-off can set those, but class weights can.
        """
        search, fitter, plans = self._search, self._fitter, []
        if len(search.submitted.shares) < 3 or fitter.base.class_weight:
            return []
        standings = search.standings("changes_rate", "drops_a_decision")
        promising = [
            index
            for index in sorted(standings, key=lambda at: standings[at].churn.value)
            if index >= first
            and (search.plans[index].recipe or takes_class_weights(fitter.data.template.estimator))
            and self._hurdles.first_round(search.candidates[index]) == "eligible"
        ][:_MAX_WEIGHTED]
        fitter.steps.total += len(promising) * (len(self._shared) + _FOLDS)
        for index in promising:
            with suppress(CannotRefit):
                study = self._folded(index)
                assert study.resamples is not None
                batch = predicted(study, self._cases, study.resamples.scored)
                weights = weights_for_rates(batch, search.submitted.shares)
                plans.append(search.plans[index].weighted(weights))
        return plans

    def _at_rate(self, study: SearchStudy) -> SearchStudy:
        submitted = self._search.submitted
        return at_rate(study, self._cases, submitted.shares, submitted.study.model)

    def _choose(self) -> None:
        search = self._search
        while search.recommended is None and (standings := search.standings("eligible")):
            index = choice.best(standings)
            try:
                search.candidates[index].status = self._confirm(index)
            except CannotRefit:
                search.candidates[index].status = "not_confirmed"
            if search.candidates[index].status == "recommended":
                search.recommended = index

    def _new_resampler(self, index: int) -> Resampler:
        return self._fitter.resampler(self._search.plans[index])

    def _folded(self, index: int) -> SearchStudy:
        """A candidate's study with the refits that tell its accuracy: its folds, if any."""
        resamples = self._resampler(index).draw(0 if self._share else self._n_fresh)
        return replace(self._search.candidates[index].study, resamples=resamples)

    def _confirm(self, index: int) -> Status:
        """The cheaper tests come first. Folds are needed, since halves favour a simple model."""
        search, entrant = self._search, self._search.candidates[index]
        assert search.submitted.fresh is not None
        study = self._at_rate(self._folded(index))
        entrant.study, entrant.shares = (
            replace(study, resamples=None),
            decision_shares(study, self._cases),
        )
        entrant.holdout = holdout_accuracy(replace(study))
        if of_rates := self._hurdles.rates(entrant):
            return of_rates
        new, old = left_out_accuracy(study), search.submitted.fresh.accuracy
        if self._hurdles.accuracy(entrant, new, old):
            return "not_confirmed"
        estimator = partial(self._fitter.estimator, search.plans[index], study.model)
        entrant.failed, entrant.is_audited = self._judge.on_candidate(study.model, estimator), True
        if entrant.failed:
            return "breaks_policy"
        study = replace(study, resamples=self._resampler(index).draw(self._n_fresh))
        if not self._hurdles.gains(fresh := self._measure(study, is_quick=False), errors=1):
            return "not_confirmed"
        entrant.study, entrant.fresh = study, fresh
        search.improvement = self._improvement(entrant, fresh, search.submitted.fresh)
        return "recommended"

    def _improvement(self, entrant: Entrant, new: Measurement, old: Measurement) -> Improvement:
        study, submitted = entrant.study, self._search.submitted
        ours, theirs = new.figures["mape"], old.figures["mape"]
        assert ours is not None
        ratio = new.churn.value / old.churn.value if old.churn.value else np.nan
        return {
            "changed_ratio": ratio if np.isfinite(ratio) else None,
            "mape_ratio": ours / theirs if theirs else None,
            "out_of_bag": change(study, self._training, new.accuracy, old.accuracy),
            "holdout": change(study, study.holdout, entrant.holdout, submitted.holdout),
            "decisions_changed": self._switched(study, submitted.study),
        }

    def _switched(self, new: SearchStudy, old: SearchStudy) -> float | None:
        """On its training rows a model may repeat the labels, so there each fold's pair answers."""
        assert new.resamples is not None
        assert old.resamples is not None
        is_new = self._cases is not self._training
        ours, theirs = (
            predicted(new, self._cases, None if is_new else new.resamples.scored),
            predicted(old, self._cases, None if is_new else old.resamples.scored),
        )
        if ours.labels is None or theirs.labels is None or len(ours.valid) != len(theirs.valid):
            return None
        both = ours.valid & theirs.valid
        return float((ours.labels != theirs.labels)[both].mean()) if both.any() else None

    def _cost_of_simplicity(self) -> None:
        """For each simpler kind of model, what its most accurate candidate loses on the folds."""
        search, model = self._search, self._search.submitted.study.model
        assert search.submitted.fresh is not None
        rungs: dict[_Rung, list[int]] = {"one_tree": [], "depth_1": [], "depth_2": []}
        for index, plan in enumerate(search.plans if len(model.trees) > 1 else ()):
            depth = plan.settings.get("max_depth", np.inf)
            if plan.recipe or depth < min(3, model.trees.depth.max()):
                rung: _Rung = "one_tree" if plan.recipe else "depth_1" if depth == 1 else "depth_2"
                rungs[rung].append(index)
        for rung, members in rungs.items():
            if not members:
                continue
            index = max(members, key=lambda at: search.candidates[at].standing.accuracy)
            try:
                accuracy = left_out_accuracy(study := self._folded(index))
            except CannotRefit:
                continue
            if found := change(study, self._training, accuracy, search.submitted.fresh.accuracy):
                search.simpler.append({"kind": rung, "candidate": index, "change": found})
