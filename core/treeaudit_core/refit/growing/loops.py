"""The compiled loops that grow one tree. They share a file because numba's cache is kept by file.

To get scikit-learn's tree they visit columns in its random order, since a tie goes to the first
one visited, and score splits with its order of arithmetic.

A row is a vector of sums: how often it was drawn, its weight, and then its weight in each class,
or its weighted target and squared target. Rows are renumbered at each split, so that those of one
node lie together in memory.
"""

from typing import Any, NamedTuple

import numpy as np

from ...arrays import Array, Floats, Ints, kernel
from ...model.trees import LEAF
from .sorted_columns import SortedColumns

GINI, ENTROPY, SQUARED_ERROR = range(3)
COUNT, WEIGHT, FIRST, SECOND = range(4)  # positions in a vector of sums
EPSILON = float(np.finfo(np.float64).eps)
_SAME = np.float32(1e-7)  # scikit-learn does not cut between values that are this close
_LN_2 = float(np.log(2.0))

NODE = np.dtype(
    [
        *((name, np.int64) for name in ("left", "right", "feature", "missing_left", "depth")),
        *((name, np.float64) for name in ("threshold", "impurity", "improvement")),
        # The limits that monotone constraints put on its value, and between its children's.
        *((name, np.float64) for name in ("lowest", "highest", "middle")),
        ("rounding", np.float64),  # the most that the order of summing can change a split's score
        *((name, np.int64) for name in ("start", "stop", "slot", "n_constant", "is_close")),
    ]
)


class Rules(NamedTuple):
    criterion: int
    max_depth: int
    max_leaves: int  # 0 grows depth first
    max_features: int
    min_split: int
    min_leaf: int
    min_weight: float
    min_decrease: float


class Workspace(NamedTuple):
    rows: Ints  # the sample's part of the sorted columns
    values: Array
    rest: Array
    monotone: Ints  # for each column, the way in which the first sum's mean may move
    spans: Ints  # (slots, columns, 2): the entries of each node that may yet be split
    sums: Floats  # (rows, sums)
    order: Ints  # the columns, as the draws so far have shuffled them
    constant: Ints
    generator: Ints  # the one word of a xorshift generator
    vectors: Floats  # (5, sums), for the search of one node
    renumbered: Ints
    spare_rows: Ints
    spare_values: Array
    spare_sums: Floats


@kernel()
def select_rows(
    table: SortedColumns, chosen: Ints, numbers: Ints, rows: Ints, values: Array, spans: Ints
) -> None:
    """Copy the entries of the rows that have a number, under that number."""
    at = 0
    for column in range(len(chosen)):
        spans[column, 0] = at
        own = chosen[column]
        for entry in range(np.uint64(table.starts[own]), np.uint64(table.starts[own + 1])):
            number = numbers[np.uint32(table.rows[entry])]
            rows[np.uint64(at)], values[np.uint64(at)] = number, table.values[entry]
            at += number >= 0  # a branch here would be mispredicted for every third row
        spans[column, 1] = at


@kernel()
def _draw_below(generator: Ints, bound: int) -> int:
    word = generator[0] if generator[0] else 1
    word ^= (word << 13) & 0xFFFFFFFF
    word ^= word >> 17
    word ^= (word << 5) & 0xFFFFFFFF
    generator[0] = word
    return int((word & 0x7FFFFFFF) % bound)


@kernel()
def _impurity(criterion: int, sums: Floats) -> Any:
    weight, total = sums[WEIGHT], 0.0
    if criterion == SQUARED_ERROR:
        mean = sums[FIRST] / weight
        return sums[SECOND] / weight - mean * mean
    for k in range(FIRST, len(sums)):
        if criterion == GINI:
            total += sums[k] * sums[k]
        elif sums[k] > 0:
            share = sums[k] / weight
            total -= share * (np.log(share) / _LN_2)
    return 1.0 - total / (weight * weight) if criterion == GINI else total


@kernel()
def _score(criterion: int, left: Floats, right: Floats) -> Any:
    if criterion == SQUARED_ERROR:
        on_left = left[FIRST] * left[FIRST] / left[WEIGHT]
        return on_left + right[FIRST] * right[FIRST] / right[WEIGHT]
    return -right[WEIGHT] * _impurity(criterion, right) - left[WEIGHT] * _impurity(criterion, left)


@kernel()
def _advance(
    rows: Ints, values: Array, sums: Floats, vectors: Floats, start: int, stop: int, bar: float
) -> int:
    """Move entries to the left side, as far as the next cut that may gain ``bar`` times the weight.

    A cut gains at most sum(factor * (left - expected)²) * weight / (left weight * right weight).
    That is the gain itself for Gini and squared error, and the chi-squared bound for entropy.
    It needs no division or logarithm, and few cuts pass it.
    """
    left, means, factors = 0, 3, 4  # rows of ``vectors``
    one = np.uint64(1)  # unsigned indices spare numba's test for negative ones
    at, end, total = np.uint64(start), np.uint64(stop), vectors[means, WEIGHT]
    if sums.shape[1] == 4:  # two classes or a number: the sums fit in registers
        count, weight = vectors[left, COUNT], vectors[left, WEIGHT]
        first, second = vectors[left, FIRST], vectors[left, SECOND]
        mean, bar = (
            vectors[means, FIRST],
            bar / (vectors[factors, FIRST] + vectors[factors, SECOND]),
        )
        while True:
            row = np.uint32(rows[at])
            count += sums[row, COUNT]
            weight += sums[row, WEIGHT]
            first += sums[row, FIRST]
            second += sums[row, SECOND]
            at += one
            if at == end:
                break
            excess = first - weight * mean
            may_gain = excess * excess >= bar * weight * (total - weight)
            if may_gain and values[at] > values[at - one] + _SAME:
                break
        vectors[left, COUNT], vectors[left, WEIGHT] = count, weight
        vectors[left, FIRST], vectors[left, SECOND] = first, second
        return np.int64(at)  # type: ignore[return-value]
    while True:
        row = np.uint32(rows[at])
        for k in range(sums.shape[1]):
            vectors[left, k] += sums[row, k]
        at += one
        if at == end:
            break
        if values[at] > values[at - one] + _SAME:
            weight, bound = vectors[left, WEIGHT], 0.0
            for k in range(FIRST, sums.shape[1]):
                excess = vectors[left, k] - weight * vectors[means, k]
                bound += vectors[factors, k] * excess * excess
            if bound >= bar * weight * (total - weight):
                break
    return np.int64(at)  # type: ignore[return-value]


@kernel()
def _first_above(values: Array, start: int, stop: int, value: float) -> int:
    while start < stop:
        middle = (start + stop) // 2
        if values[middle] > value:
            stop = middle
        else:
            start = middle + 1
    return start


@kernel()
def _search(work: Workspace, rules: Rules, node: Any, total: Floats, all_weight: float) -> None:
    """Find the node's best split, and record it in the node."""
    rows, values, sums, order, vectors = work.rows, work.values, work.sums, work.order, work.vectors
    left, right, rest, means, factors = vectors[0], vectors[1], vectors[2], vectors[3], vectors[4]
    spans, criterion, width, weight = work.spans, rules.criterion, len(total), total[WEIGHT]
    means[WEIGHT] = weight
    for k in range(FIRST, width):
        means[k], factors[k] = total[k] / weight, 1.0
        if criterion == ENTROPY:
            factors[k] = 1 / (means[k] * _LN_2) if means[k] > 0 else 0.0
    unsplit = -weight * node.impurity
    if criterion == SQUARED_ERROR:
        factors[SECOND], unsplit = 0.0, total[FIRST] * means[FIRST]
    best, runner_up, bar = -np.inf, -np.inf, -1.0

    # ``order`` holds: columns constant in the parent, those drawn first; columns found constant
    # here; columns not yet drawn; and from ``undrawn`` on, columns searched.
    known, redrawn, found, visited, undrawn = node.n_constant, 0, 0, 0, len(order)
    while undrawn > known + found and (visited < rules.max_features or visited <= found + redrawn):
        visited += 1
        place = redrawn + _draw_below(work.generator, undrawn - found - redrawn)
        if place < known:
            order[redrawn], order[place] = order[place], order[redrawn]
            redrawn += 1
            continue
        place += found
        column = order[place]
        start, stop = spans[node.slot, column, 0], spans[node.slot, column, 1]
        fill = work.rest[column]
        has_rest = stop - start < node.stop - node.start
        has_missing = has_rest and np.isnan(fill)
        is_constant = start == stop
        if not is_constant and not has_missing:
            least, most = values[start], values[stop - 1]
            if has_rest:
                least, most = min(least, fill), max(most, fill)
            is_constant = most <= least + _SAME
        if is_constant:
            order[place], order[known + found] = order[known + found], column
            found += 1
            continue
        undrawn -= 1
        order[place], order[undrawn] = order[undrawn], column

        if has_rest:
            for k in range(width):
                listed = 0.0
                for entry in range(np.uint64(start), np.uint64(stop)):
                    listed += sums[np.uint32(rows[entry]), k]
                rest[k] = total[k] - listed
        for missing_left in range(1 + has_missing):
            for k in range(width):
                left[k] = rest[k] if missing_left else 0.0
            at, fill_waits = start, has_rest and not has_missing
            fill_at = _first_above(values, start, stop, fill) if fill_waits else stop
            while True:
                if fill_waits and at == fill_at:
                    for k in range(width):
                        left[k] += rest[k]
                    below, fill_waits = fill, False
                elif at == stop or not (fill_waits or has_missing or values[at] < values[stop - 1]):
                    break
                else:
                    end = fill_at if fill_waits else stop
                    at = _advance(rows, values, sums, vectors, at, end, bar)
                    below = values[at - 1]
                if fill_waits and at == fill_at:
                    above = fill
                elif at < stop:
                    above = values[at]
                elif has_missing and not missing_left:
                    above = np.float32(np.inf)  # the cut between present and missing
                else:
                    break
                if above <= below + _SAME:
                    continue
                for k in range(width):
                    right[k] = total[k] - left[k]
                if min(left[COUNT], right[COUNT]) < rules.min_leaf:
                    continue
                lighter = min(left[WEIGHT], right[WEIGHT])
                if abs(lighter - rules.min_weight) <= 8 * EPSILON * total[COUNT] * weight:
                    node.is_close = 1
                if lighter < rules.min_weight:
                    continue
                if work.monotone[column]:
                    a, b = left[FIRST] / left[WEIGHT], right[FIRST] / right[WEIGHT]
                    is_within = node.lowest <= min(a, b) and max(a, b) <= node.highest
                    if not is_within or (a - b) * work.monotone[column] > 0:
                        continue
                score = _score(criterion, left, right)
                runner_up = max(runner_up, min(score, best))
                if score > best:
                    best, bar = score, (score - unsplit - 2 * node.rounding) / weight
                    node.feature = column
                    node.threshold = np.float64(below) / 2 + np.float64(above) / 2
                    node.missing_left = missing_left if has_missing else left[COUNT] > right[COUNT]
                    node.middle = left[FIRST] / (2 * left[WEIGHT])
                    node.middle += right[FIRST] / (2 * right[WEIGHT])
                    gain = node.impurity - right[WEIGHT] / weight * _impurity(criterion, right)
                    gain -= left[WEIGHT] / weight * _impurity(criterion, left)
                    node.improvement = weight / all_weight * gain

    for place in range(known):
        order[place] = work.constant[place]
    for place in range(known, known + found):
        work.constant[place] = order[place]
    node.n_constant = known + found
    if best - runner_up <= node.rounding:
        node.is_close = 1


@kernel()
def _partition(work: Workspace, node: Any, left_slot: int, with_columns: bool) -> int:
    """Put the left child's rows first, and return where the right child's begin.

    The right child takes over the node's slot.
    """
    rows, values, sums, spans = work.rows, work.values, work.sums, work.spans
    renumbered, spare_rows, spare_values = work.renumbered, work.spare_rows, work.spare_values
    fill = work.rest[node.feature]
    rest_goes_left = node.missing_left != 0 if np.isnan(fill) else fill <= node.threshold
    for row in range(node.start, node.stop):
        renumbered[row] = rest_goes_left
    for entry in range(spans[node.slot, node.feature, 0], spans[node.slot, node.feature, 1]):
        renumbered[rows[entry]] = values[entry] <= node.threshold
    middle = node.start
    for row in range(node.start, node.stop):
        middle += renumbered[row]
    next_left, next_right = node.start, middle
    for row in range(node.start, node.stop):
        goes_left = renumbered[row]
        renumbered[row] = number = next_left if goes_left else next_right
        next_left += goes_left
        next_right += 1 - goes_left
        for k in range(sums.shape[1]):
            work.spare_sums[number, k] = sums[row, k]
    for row in range(node.start, node.stop):
        for k in range(sums.shape[1]):
            sums[row, k] = work.spare_sums[row, k]

    for column in range(spans.shape[1] if with_columns else 0):
        start, stop = spans[node.slot, column, 0], spans[node.slot, column, 1]
        kept, moved = np.uint64(start), np.uint64(0)
        for entry in range(np.uint64(start), np.uint64(stop)):
            number, value = renumbered[np.uint32(rows[entry])], values[entry]
            rows[kept], values[kept] = number, value  # writing to both sides spares a branch
            spare_rows[moved], spare_values[moved] = number, value
            kept += np.uint64(number < middle)
            moved += np.uint64(number >= middle)
        for entry in range(moved):
            rows[kept + entry] = spare_rows[entry]
        for entry in range(moved):
            values[kept + entry] = spare_values[entry]
        spans[left_slot, column, 0], spans[left_slot, column, 1] = start, kept
        spans[node.slot, column, 0] = kept
    return int(middle)


@kernel()
def _settle(heap: Ints, hole: Any, number: int, nodes: Array) -> None:
    while hole and nodes[heap[(hole - 1) // 2]].improvement < nodes[number].improvement:
        heap[hole] = heap[(hole - 1) // 2]
        hole = (hole - 1) // 2
    heap[hole] = number


@kernel()
def _pop(heap: Ints, size: Any, nodes: Array) -> int:
    """Take the top, leaving ``size``. Equal nodes come out as from the GNU C++ library's heap."""
    top = heap[0]
    hole: Any = np.int64(0)  # a plain 0 would compile _settle once more, for that literal
    while 2 * hole + 1 < size:
        child = min(2 * hole + 2, size - 1)
        if nodes[heap[child]].improvement < nodes[heap[2 * hole + 1]].improvement:
            child -= 1
        heap[hole], hole = heap[child], child
    _settle(heap, hole, heap[size], nodes)
    return int(top)


@kernel()
def _add_up(sums: Floats, criterion: int, node: Any, total: Floats) -> None:
    for k in range(len(total)):
        added = 0.0
        for row in range(node.start, node.stop):
            added += sums[row, k]
        total[k] = added
    scale = 8.0 if criterion == ENTROPY else 1.0  # a logarithm is steep near zero
    if criterion == SQUARED_ERROR:
        scale = 0.0
        for row in range(node.start, node.stop):
            scale = max(scale, sums[row, SECOND] / sums[row, WEIGHT])
    node.impurity = _impurity(criterion, total)
    node.rounding = 8 * EPSILON * (total[COUNT] + 16) * total[WEIGHT] * scale


@kernel()
def grow_nodes(work: Workspace, rules: Rules, nodes: Array, totals: Floats, queues: Ints) -> int:
    """Fill ``nodes``, which hold zeros, and ``totals``. Return how many, or 0 if slots ran out."""
    waiting, heap = queues[0], queues[1]  # a waiting child is 2 * its parent, + 1 on the right
    size, n_waiting, n_heap, n_splits = 0, 1, np.int64(0), 0
    middles = queues[2]  # for each split node, where its right child's rows begin
    left_slots = queues[3]
    while n_waiting:
        n_waiting -= 1
        number, node, total = size, nodes[size], totals[size]
        size += 1
        node.left = node.right = node.feature = LEAF
        node.stop, node.lowest, node.highest = len(work.sums), -np.inf, np.inf
        above, is_right = waiting[n_waiting] // 2, waiting[n_waiting] % 2
        parent = nodes[above]
        if number:
            node.depth, node.lowest, node.highest = parent.depth + 1, parent.lowest, parent.highest
            node.n_constant = 0 if rules.max_leaves else parent.n_constant
            if is_right:
                parent.right, node.slot = number, parent.slot
                node.start, node.stop = middles[above], parent.stop
            else:
                parent.left, node.slot = number, left_slots[above]
                node.start, node.stop = parent.start, middles[above]
            direction = work.monotone[parent.feature] * (1 if is_right else -1)
            if direction > 0:
                node.lowest = parent.middle
            elif direction < 0:
                node.highest = parent.middle
        _add_up(work.sums, rules.criterion, node, total)

        is_full = n_splits + 1 == rules.max_leaves
        slack = 4 * nodes[0].rounding / totals[0, WEIGHT]  # of an improvement
        if not is_full and node.depth < rules.max_depth and total[COUNT] >= rules.min_split:
            # scikit-learn takes a node's impurity from its parent's sums, rounding and all.
            is_nearly_pure = node.impurity <= EPSILON + parent.rounding / total[WEIGHT]
            spare_weight = total[WEIGHT] - 2 * rules.min_weight
            is_nearly_light = abs(spare_weight) <= 8 * EPSILON * total[COUNT] * total[WEIGHT]
            node.is_close = is_nearly_light or (is_nearly_pure and spare_weight >= 0)
            if node.impurity > EPSILON and spare_weight >= 0:
                _search(work, rules, node, total, totals[0, WEIGHT])
            if node.feature != LEAF and abs(node.improvement - rules.min_decrease) <= slack:
                node.is_close = 1
            if node.improvement + EPSILON < rules.min_decrease:
                node.feature, node.improvement = LEAF, 0.0

        if rules.max_leaves:
            _settle(heap, n_heap, number, nodes)
            n_heap += 1
            if n_waiting or is_full:
                continue
            while n_heap:
                n_heap -= 1
                number = _pop(heap, n_heap, nodes)
                if nodes[number].feature != LEAF:
                    break
            node = nodes[number]
            is_tied = n_heap > 0 and node.improvement - nodes[heap[0]].improvement <= slack
            if node.feature != LEAF and is_tied:
                node.is_close = 1
        if node.feature == LEAF:
            continue
        n_splits += 1
        left_slots[number] = n_splits if rules.max_leaves else node.slot + 1
        if left_slots[number] >= len(work.spans):
            return 0
        goes_on = node.depth + 1 < rules.max_depth and n_splits + 1 != rules.max_leaves
        middles[number] = _partition(work, node, left_slots[number], goes_on)
        waiting[n_waiting], waiting[n_waiting + 1] = 2 * number + 1, 2 * number
        n_waiting += 2
    return size
