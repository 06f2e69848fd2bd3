"""Which rows a refit is fitted on. A sample holds only its seed, so a thousand cost no memory."""

from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar

import numpy as np

from ..arrays import Ints
from ..errors import InputError
from .generator import seeded_generator
from .templates import CannotRefit

_FEWEST_GROUPS = 2


@dataclass(frozen=True, eq=False)
class Population:
    """The rows that samples are drawn from."""

    size: int
    classes: Ints | None = None  # each row's class
    groups: Ints | None = None  # each row's group, from 0. A group is drawn whole.
    needs_every_class: bool = False  # XGBoost cannot be fitted on a sample that lacks one

    @cached_property
    def _members(self) -> tuple[Ints, Ints, Ints]:
        """The rows in the order of their groups, with each group's start and size."""
        assert self.groups is not None
        sizes = np.bincount(self.groups)
        return np.argsort(self.groups, kind="stable"), np.cumsum(sizes) - sizes, sizes

    def draw(self, seed: int) -> Ints:
        generator = seeded_generator(seed)
        if self.groups is None:
            rows = generator.randint(0, self.size, self.size)
        else:
            order, starts, sizes = self._members
            drawn = generator.randint(0, len(sizes), len(sizes))
            ends = np.cumsum(sizes[drawn])
            shifts = np.repeat(starts[drawn] - (ends - sizes[drawn]), sizes[drawn])
            rows = order[np.arange(ends[-1]) + shifts]
        if self.needs_every_class and self.classes is not None:
            lacking = np.flatnonzero(~np.isin(self.classes, self.classes[rows]))
            firsts = np.unique(self.classes[lacking], return_index=True)[1]
            rows = np.concatenate([rows, lacking[firsts]])
        return rows


@dataclass(frozen=True)
class Sample:
    """A bootstrap sample. Its seed also seeds any part of the model that has no seed of its own."""

    population: Population
    seed: int
    reseeds: ClassVar[bool] = False  # whether it also replaces the seeds that the model has

    def rows(self) -> Ints:
        """In the order drawn, with repeats."""
        return self.population.draw(self.seed)

    def counts(self) -> Ints:
        """How often each row was drawn. A row that was not is out of bag."""
        return np.bincount(self.rows(), minlength=self.population.size)


class WholeTable(Sample):
    """Every row once, in the table's order."""

    def rows(self) -> Ints:
        return np.arange(self.population.size)


class ReseededTable(Sample):
    """Every row once, in another order and with other seeds."""

    reseeds = True

    def rows(self) -> Ints:
        return np.random.default_rng(self.seed).permutation(self.population.size)


def bootstrap(population: Population, seed: int, count: int) -> list[Sample]:
    """The samples of stable-cart's bootstrap, so that the two can be checked against each other."""
    if population.groups is not None and population.groups.max() + 1 < _FEWEST_GROUPS:
        raise InputError(
            "unusable_groups",
            "The column named by `group_column` has one value, so every sample would be the whole "
            "table. Name a column that tells groups apart, such as a customer number.",
        )
    generator, samples = np.random.default_rng(seed), []
    for _ in range(11 * count + 100):
        sample = Sample(population, int(generator.integers(np.iinfo(np.int32).max)))
        if population.classes is None or np.ptp(population.classes[sample.rows()]) > 0:
            samples.append(sample)
        if len(samples) == count:
            return samples
    raise CannotRefit("nearly every sample of the training rows has a single class")
