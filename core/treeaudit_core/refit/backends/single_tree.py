"""Refits of one tree by the grower, on steps fitted without the library's overhead."""

from collections.abc import Generator, Iterator, Sequence

from ...limits import Limits
from ...model.model import Model
from ..preprocessing import FastSteps, NotCovered
from ..samples import Sample, WholeTable
from ..training_data import TrainingData
from .ahead import fitting_ahead
from .library import LibraryBackend
from .sameness import same_models
from .tree_fits import Refit, TreeFits, require_covered


class SingleTreeBackend:
    """The library fits the whole table and one sample. If ours differ, it fits the rest too."""

    def __init__(self, data: TrainingData, limits: Limits, workers: int) -> None:
        self._data, self._workers = data, workers
        self._library = LibraryBackend(data, limits, workers)
        self._why_not = ""
        self._n_left = 0

    def describe(self) -> tuple[str, str]:
        if self._why_not:
            return (
                "library",
                f"The model was refitted by its own library, because {self._why_not}.",
            )
        said = (
            "treeaudit grew the trees itself, from columns sorted once, after checking on this "
            "table that it gets the same tree as scikit-learn."
        )
        if self._n_left:
            said += (
                f" For {self._n_left:,} of them scikit-learn grew the tree, since rounding could "
                "decide a tie or the sample was unusual."
            )
        return "presorted", said

    def fit(self, samples: Sequence[Sample]) -> Generator[Model, None, None]:
        done = 0
        try:
            for model in self._fit_checked(samples):
                done += 1
                yield model
        except NotCovered as reason:  # raised only while every tree so far is the library's
            self._why_not = str(reason)
            yield from self._library.fit(samples[done:])

    def _fit_checked(self, samples: Sequence[Sample]) -> Iterator[Model]:
        require_covered(self._data.template.estimator)
        is_first = isinstance(samples[0], WholeTable)
        whole = samples[0] if is_first else WholeTable(samples[0].population, samples[0].seed)
        others = samples[is_first:]
        fitted = self._library.fit_estimator(whole)
        model = self._library.read(fitted)
        if is_first:
            yield model
        fits = TreeFits(self._data, fitted, model, FastSteps(self._data, fitted, whole))
        _require_same(fits.fit(whole), model)
        if not others:
            return
        yield (model := self._library.fit_one(others[0]))  # before the threads, to spare memory
        with fitting_ahead(fits.fit, others, self._data, self._workers) as refits:
            first = next(refits)
            is_tried = first is not None and _require_same(first, model).is_grown
            for sample, refit in zip(others[1:], refits, strict=True):
                if refit and refit.is_grown and not is_tried:  # the library grew all before it
                    is_tried = _require_same(refit, self._library.fit_one(sample)).is_grown
                self._n_left += not (refit and refit.is_grown)
                yield refit.model if refit else self._library.fit_one(sample)


def _require_same(ours: Refit | None, theirs: Model) -> Refit:
    if ours is None:
        raise NotCovered("its weights or values are unusual")
    if not same_models(ours.model, theirs):
        raise NotCovered("treeaudit's own fit gave another model on a sample")
    return ours
