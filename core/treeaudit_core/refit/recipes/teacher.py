"""A small booster, whose predictions a single tree learns in place of the noisy labels.

Every resample of a search fits one, so it works on a few bins of each column and keeps no trees,
only what it predicts for the rows that it was fitted on.
"""

import math
from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple
from zlib import crc32

import numpy as np

from ...arrays import Array, Floats, Ints, kernel
from ..growing import SortedColumns
from .recipe import Teacher

_BINS = 32  # the first holds the missing values
_PENALTY = 1.0  # on the square of a leaf's value
_ANY = -1.0  # where the best cut is wanted, and not one that sends a given share to the left
_NUMBER, _TWO_CLASSES, _MANY_CLASSES = range(3)
# Sums of multiples of this are exact, so that the order of the rows cannot decide a tie.
_GRAIN = 2.0**-24


class Binned(NamedTuple):
    """The rows of a sample that have weight."""

    rows: Ints
    weights: Floats  # they average 1 over the draws
    bins: Array  # (columns, rows)
    # A one-hot column has most rows in one bin. Only the others are added up, so they are listed.
    usual: Ints  # for each column: that bin, or -1 if it has none
    starts: Ints
    others: Ints


class SoftTargets(NamedTuple):
    targets: Floats  # for each row of the table, as the grower takes them
    gains: Floats  # for each binned column, how far the splits on it lowered the loss


def bin_sample(table: SortedColumns, columns: Ints, counts: Ints, weights: Floats | None) -> Binned:
    own = counts.astype(np.float64) if weights is None else counts * weights
    rows = np.flatnonzero(own)
    bins = np.zeros((len(columns), len(counts)), np.uint8)
    _fill_bins(table, columns, counts, bins)
    bins, usual, others = bins.take(rows, axis=1), [], []
    for column in bins:
        sizes = np.bincount(column)
        usual.append(sizes.argmax() if 3 * sizes.max() > 2 * len(rows) else -1)
        others.append(np.flatnonzero(column != usual[-1] if usual[-1] >= 0 else []))
    starts = np.cumsum([0, *map(len, others)])
    listed = np.concatenate(others).astype(np.uint32)
    scaled = own[rows] * (counts[rows].sum() / own.sum())
    return Binned(rows, scaled, bins, np.array(usual, np.int64), starts, listed)


def soft_targets(
    teacher: Teacher, sample: Binned, targets: Floats, names: Sequence[str]
) -> SoftTargets:
    """``targets`` has a number for each row of the table, or a 1 in the column of its class.

    ``names`` are those of the sample's columns.
    """
    own, weights = targets[sample.rows], sample.weights
    mean = np.average(own, axis=0, weights=weights)
    if targets.ndim == 1:
        scale = math.sqrt(np.average((own - mean) ** 2, weights=weights)) or 1.0
        task, wanted, start = _NUMBER, ((own - mean) / scale)[None], np.zeros(1)
    elif len(mean) == 2:
        task, wanted, start = _TWO_CLASSES, own.T[1:], np.diff(np.log(mean.clip(_GRAIN)))
    else:
        task, wanted, start = _MANY_CLASSES, own.T, np.log(mean.clip(_GRAIN))
    margins = np.repeat(start[:, None], len(own), axis=1)
    gains, fitted = np.zeros(len(sample.bins)), np.empty_like(margins)
    offered, places = _draws(teacher, names)
    wanted, rate = np.ascontiguousarray(wanted), teacher.learning_rate
    _boost(sample, wanted, task, offered, places, rate, margins, fitted, gains)
    if teacher.stretch and task == _TWO_CLASSES:
        margins += teacher.stretch * (_platt_scaled(margins, wanted, weights) - margins)
        _predict(margins, task, fitted)
    fitted = np.rint(fitted / _GRAIN) * _GRAIN
    soft = targets.copy()
    if task == _NUMBER:
        soft[sample.rows] = fitted[0] * scale + mean
    else:
        soft[sample.rows, -len(fitted) :] = fitted.T
        soft[:, 0] = (1 - soft[:, 1:].sum(axis=1)).clip(0)
    return SoftTargets(soft, gains)


def _draws(teacher: Teacher, names: Sequence[str]) -> tuple[Ints, Floats]:
    """For each round, the columns that it may split on, and for each level where it may cut them.

    Every sample gets the same draws, which is much of what makes a teacher steady. Random cuts go
    by a column's name, so that a new category does not change those of the other columns.
    """
    rounds, depth = teacher.rounds, teacher.depth
    if teacher.random_cuts:
        drawn = np.stack([_drawn_for(name, rounds, depth) for name in names], axis=2)
        ranks, places = drawn[:, 0], drawn[:, 1:]
    else:
        ranks = np.random.RandomState(0).rand(len(names), rounds).T
        places = np.full((rounds, depth, len(names)), _ANY)
    offered = ranks.argsort(axis=1)[:, : math.ceil(teacher.column_share * len(names))]
    return np.ascontiguousarray(offered), np.ascontiguousarray(places)


@lru_cache(2_048)
def _drawn_for(name: str, rounds: int, depth: int) -> Floats:
    return np.random.RandomState(crc32(name.encode(errors="replace"))).rand(rounds, 1 + depth)


def _platt_scaled(margins: Floats, wanted: Floats, weights: Floats) -> Floats:
    """The margins under the intercept and slope that fit best, by a few of Newton's steps.

    A few rounds leave a booster too near the average, which this undoes.
    """
    terms, line = np.vstack([np.ones_like(margins), margins]), np.array([0.0, 1.0])
    fitted = np.empty_like(margins)
    for _ in range(4):
        _predict(line[0] + line[1] * margins, _TWO_CLASSES, fitted)
        by_row = weights * fitted[0] * (1 - fitted[0])
        hessian = np.einsum("ir,jr->ij", terms * by_row, terms) + _PENALTY * np.eye(2)
        gradient = (terms * (weights * (wanted - fitted))).sum(axis=1)
        step = np.linalg.solve(hessian, gradient)
        line += step / max(np.abs(step).max(), 1)  # a long step could overshoot
    intercept, slope = line.round(4)  # so that the order of the rows leaves no trace
    return np.asarray(intercept + slope * margins)


@kernel()
def _fill_bins(table: SortedColumns, columns: Ints, counts: Ints, bins: Array) -> None:
    """Give each row the bin of its value. A column with few values has a bin for each."""
    total = counts.sum()
    for place in range(len(columns)):
        start, stop = table.starts[columns[place]], table.starts[columns[place] + 1]
        rest, n_values, last = table.rest[columns[place]], 0, -np.inf
        for entry in range(start, stop):
            if counts[table.rows[entry]] and table.values[entry] > last:
                n_values, last = n_values + 1, table.values[entry]
        size = 1.0 if n_values < _BINS - 3 else total / (_BINS - 4)
        current, held, rest_bin, last = 1, 0, 0, -np.inf
        for entry in range(start, stop + 1):
            value = table.values[entry] if entry < stop else np.inf
            if not rest_bin and value > rest:  # the zeros that a sparse column does not list
                current += held > 0
                rest_bin, held = current, total
            if entry < stop and counts[table.rows[entry]]:
                if value > last and held >= size:
                    current, held = current + 1, 0
                held, last = held + counts[table.rows[entry]], value
                bins[place, table.rows[entry]] = min(current, _BINS - 1)
        for row in range(bins.shape[1] if rest_bin else 0):
            if not bins[place, row]:
                bins[place, row] = min(rest_bin, _BINS - 1)


@kernel()
def _predict(margins: Floats, task: int, fitted: Floats) -> None:
    for row in range(margins.shape[1]):
        if task == _NUMBER:
            fitted[0, row] = margins[0, row]
        elif task == _TWO_CLASSES:
            fitted[0, row] = 1 / (1 + np.exp(-margins[0, row]))
        else:
            total = 0.0
            for k in range(len(margins)):
                fitted[k, row] = np.exp(min(max(margins[k, row], -300.0), 300.0))
                total += fitted[k, row]
            for k in range(len(margins)):
                fitted[k, row] /= total


@kernel()
def _derivatives(wanted: Floats, fitted: Floats, weights: Floats, task: int, sums: Floats) -> None:
    """For each row: the loss's hessian, which the classes share, and then its residuals."""
    for row in range(len(weights)):
        hessian = 0.0
        for k in range(len(fitted)):
            value = fitted[k, row]
            sums[row, k + 1] = np.rint(weights[row] * (wanted[k, row] - value) / _GRAIN) * _GRAIN
            hessian = max(hessian, 1.0 if task == _NUMBER else value * (1 - value))
        sums[row, 0] = np.ceil(weights[row] * hessian / _GRAIN) * _GRAIN


@kernel()
def _add_up(rows: Ints, bins: Array, nodes: Array, sums: Floats, totals: Floats) -> None:
    """For each node and bin."""
    totals.ravel()[:] = 0
    if sums.shape[1] == 2:  # the usual width, which is twice as fast written out
        flat, pairs, one, two = totals.ravel(), sums.ravel(), np.uint64(1), np.uint64(2)
        for row in rows:
            at = (nodes[row] * np.uint64(_BINS) + bins[row]) * two
            flat[at] += pairs[row * two]
            flat[at + one] += pairs[row * two + one]
        return
    for row in rows:
        for k in range(sums.shape[1]):
            totals[nodes[row], bins[row], k] += sums[row, k]


@kernel()
def _node_sums(every: Ints, nodes: Array, sums: Floats, totals: Floats, wholes: Floats) -> None:
    """By way of bins, since adding to one place again and again keeps the processor waiting."""
    _add_up(every, (every & (_BINS - 1)).astype(np.uint8), nodes, sums, totals)
    for node in range(len(totals)):
        for k in range(sums.shape[1]):
            wholes[node, k] = totals[node, :, k].sum()


@kernel()
def _nearest_cut(totals: Floats, place: float) -> int:
    """The cut that most nearly sends this share left, by hessian, of the rows that have a value."""
    whole, left, nearest, least = totals[1:, 0].sum(), 0.0, 1, np.inf
    for cut in range(1, _BINS):
        left += totals[cut, 0]
        if left > 0 and (left < whole or least == np.inf) and abs(left - place * whole) < least:
            nearest, least = cut, abs(left - place * whole)
    return nearest


@kernel()
def _best_cut(totals: Floats, left: Floats, whole: Floats, place: float) -> tuple[float, int, int]:
    """Of one node in one column: the gain, the last bin on the left, and if missing goes left."""
    unsplit, best, last, side = 0.0, 0.0, 0, 0
    only = 0 if place == _ANY else _nearest_cut(totals, place)
    for k in range(1, len(whole)):
        unsplit += whole[k] ** 2 / (whole[0] + _PENALTY)
    for missing_left in range(1 + (totals[0, 0] > 0)):
        for k in range(len(whole)):
            left[k] = totals[0, k] * missing_left
        for cut in range(1, only + 1 if only else _BINS):
            if totals[cut, 0] == 0:
                continue
            left[0] += totals[cut, 0]
            on_left, on_right = 0.0, 0.0
            for k in range(1, len(whole)):
                left[k] += totals[cut, k]
                on_left += left[k] ** 2
                on_right += (whole[k] - left[k]) ** 2
            gain = on_left / (left[0] + _PENALTY) + on_right / (whole[0] - left[0] + _PENALTY)
            if cut >= only and gain - unsplit > best:
                best, last, side = gain - unsplit, cut, missing_left
    return best, last, side


@kernel()
def _split_level(
    sample: Binned,
    every: Ints,
    offered: Ints,
    places: Floats,
    sums: Floats,
    totals: Floats,
    nodes: Array,
    gains: Floats,
) -> None:
    """Move each row to a child of its node. A node with no useful cut sends all to the left."""
    best, columns = np.zeros(len(totals)), np.zeros(len(totals), np.int64)
    goes_right = np.zeros((len(totals), _BINS), np.uint8)
    bins, width = sample.bins, sums.shape[1]
    left, wholes = np.empty(width), np.empty((len(totals), width))
    _node_sums(every, nodes, sums, totals, wholes)
    for column in offered:
        usual, others = sample.usual[column], sample.starts[column : column + 2]
        rows = every if usual < 0 else sample.others[others[0] : others[1]]
        _add_up(rows, bins[column], nodes, sums, totals)
        for node in range(len(totals)):
            for k in range(width if usual >= 0 else 0):
                rest = wholes[node, k]
                for place in range(_BINS):
                    rest -= totals[node, place, k]
                totals[node, usual, k] = rest
            gain, last, missing_left = _best_cut(totals[node], left, wholes[node], places[column])
            if gain > best[node]:
                best[node], columns[node] = gain, column
                for place in range(_BINS):
                    goes_right[node, place] = place > last if place else not missing_left
    for node in range(len(totals)):
        gains[columns[node]] += best[node]
    for row in range(len(nodes)):
        at = nodes[row]
        nodes[row] = 2 * at + goes_right[at, bins[np.uint64(columns[at]), row]]


@kernel()
def _boost(
    sample: Binned,
    wanted: Floats,
    task: int,
    offered: Ints,
    places: Floats,
    rate: float,
    margins: Floats,
    fitted: Floats,
    gains: Floats,
) -> None:
    """Newton boosting. ``offered`` and ``places`` are from `_draws`."""
    (width, size), depth = margins.shape, places.shape[1]
    sums, totals = np.empty((size, width + 1)), np.empty((2**depth, _BINS, width + 1))
    nodes, every = np.empty(size, np.uint8), np.arange(size).astype(np.uint32)
    leaves = np.empty((2**depth, width + 1))
    for turn in range(len(offered)):
        _predict(margins, task, fitted)
        _derivatives(wanted, fitted, sample.weights, task, sums)
        nodes[:] = 0
        for level in range(depth):
            at = places[turn, level]
            _split_level(sample, every, offered[turn], at, sums, totals[: 2**level], nodes, gains)
        _node_sums(every, nodes, sums, totals, leaves)
        for k in range(width):
            for leaf in range(len(totals)):
                leaves[leaf, k + 1] *= rate / (leaves[leaf, 0] + _PENALTY)
            for row in range(size):
                margins[k, row] += leaves[nodes[row], k + 1]
    _predict(margins, task, fitted)
