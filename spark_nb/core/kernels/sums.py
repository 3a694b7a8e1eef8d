"""Sums a log-table's rows for the terms of each document."""

from typing import Any

from spark_nb.core.kernels import LANES, TERMS_AT_ONCE
from spark_nb.core.kernels.compiler import (
    Doubles,
    Ids,
    Offsets,
    OutDoubles,
    OutIds,
    OutOffsets,
    helper,
    item,
    kernel,
    unsigned,
)
from spark_nb.core.kernels.intrinsics import add_lanes, address_of, clear_lanes, prefetch

_DENSE_AHEAD, _SPARSE_AHEAD = 48, 32  # how many entries before its use a term's row is prefetched
_CACHED_CELLS = 1 << 14  # a table of no more stays in the processor's cache


@helper
def _split_by_id(
    indptr: Offsets, ids: Ids, amounts: Doubles, common: int,
    low_indptr: OutOffsets, low_ids: OutIds, low_amounts: OutDoubles,
    high_indptr: OutOffsets, high_ids: OutIds, high_amounts: OutDoubles,
) -> None:  # fmt: skip
    """Parts the entries whose id is below `common` from the others, whose ids then count from there.

    The low rows are padded to a multiple of TERMS_AT_ONCE, with the id `common` and the amount 0.
    """
    low = high = low_indptr[0] = high_indptr[0] = 0
    for row in range(len(indptr) - 1):
        for at in range(indptr[row], indptr[row + 1]):
            term, amount = item(ids, at), item(amounts, at)
            low_ids[unsigned(low)], low_amounts[unsigned(low)] = term, amount
            high_ids[unsigned(high)], high_amounts[unsigned(high)] = term - common, amount
            low, high = low + (term < common), high + (term >= common)
        for i in range(TERMS_AT_ONCE - 1):
            low_ids[unsigned(low + i)], low_amounts[unsigned(low + i)] = common, 0.0
        low_indptr[row + 1] = low = low + (-low & TERMS_AT_ONCE - 1)
        high_indptr[row + 1] = high


@helper
def _four(values: Doubles, at: int, factor: int) -> tuple[Any, Any, Any, Any]:
    a, b, c, d = item(values, at), item(values, at + 1), item(values, at + 2), item(values, at + 3)
    return a * factor, b * factor, c * factor, d * factor


@helper
def _add_dense(
    row: int, indptr: Offsets, ids: Ids, amounts: Doubles, dense: Doubles, stride: int, total: OutDoubles
) -> None:
    last, second, third = indptr[-1] - TERMS_AT_ONCE, min(LANES, stride - 1), min(2 * LANES, stride - 1)
    first, end = indptr[row], indptr[row + 1]
    while first < end:
        if len(dense) > _CACHED_CELLS:
            for start in _four(ids, min(first + _DENSE_AHEAD, last), stride):
                prefetch(dense, start)
                prefetch(dense, start + second)
                prefetch(dense, start + third)
        starts, factors, k = _four(ids, first, stride), _four(amounts, first, 1), 0
        while k < len(total):
            add_lanes(total, k, dense, starts, factors)
            k += LANES
        first += TERMS_AT_ONCE


@helper
def _add_sparse(
    row: int, indptr: Offsets, terms: Ids, amounts: Doubles,
    offsets: Offsets, classes: Ids, extras: Doubles, total: OutDoubles,
) -> float:  # fmt: skip
    """Returns the sum of the amounts."""
    last, whole = indptr[-1] - 1, 0.0
    for at in range(indptr[row], indptr[row + 1]):
        prefetch(offsets, item(terms, min(at + 2 * _SPARSE_AHEAD, last)))
        soon = item(offsets, item(terms, min(at + _SPARSE_AHEAD, last)))
        prefetch(classes, soon)
        prefetch(extras, soon)
        cell, stop, amount = item(offsets, item(terms, at)), item(offsets, item(terms, at) + 1), item(amounts, at)
        while cell < stop:
            total[unsigned(item(classes, cell))] += amount * item(extras, cell)
            cell += 1
        whole += amount
    return whole


@kernel
def sum_log_table(
    amounts: Doubles, ids: Ids, indptr: Offsets,
    base: Doubles, dense: Doubles, common: int, stride: int, offsets: Offsets, classes: Ids, extras: Doubles,
    spare_indptr: OutOffsets, spare_ids: OutIds, spare: OutDoubles, row_step: int, class_step: int, scores: OutDoubles,
) -> None:  # fmt: skip
    """scores[row, class] = Σ amount · weight[term, class]

    The terms below `common` have their weights in the rows of `dense`, `stride` apart. For the others a weight is the
    class's `base`, plus an extra where the CSR matrix (extras, classes, offsets) has one. The spare arrays have room
    for the padded entries twice, and `spare` also for the classes and two more lanes.
    """
    room = len(spare_ids) // 2
    low_indptr, low_ids, low_amounts = spare_indptr[: len(indptr)], spare_ids[:room], spare[:room]
    high_indptr, high_ids, high_amounts = spare_indptr[len(indptr) :], spare_ids[room:], spare[room : 2 * room]
    _split_by_id(indptr, ids, amounts, common, low_indptr, low_ids, low_amounts, high_indptr, high_ids, high_amounts)
    start = 2 * room + -address_of(spare, 2 * room) // 8 % LANES  # so that no addition straddles two cache lines
    total = spare[start : start + len(base) + -len(base) % LANES]
    for row in range(len(indptr) - 1):
        k = 0
        while k < len(total):
            clear_lanes(total, k)
            k += LANES
        _add_dense(row, low_indptr, low_ids, low_amounts, dense, stride, total)
        rare = _add_sparse(row, high_indptr, high_ids, high_amounts, offsets, classes, extras, total)
        for k in range(len(base)):
            scores[unsigned(row * row_step + k * class_step)] = total[k] + rare * base[k]


@kernel
def sum_short_rows(amounts: Doubles, ids: Ids, indptr: Offsets, table: Doubles, width: int, scores: OutDoubles) -> None:
    """The same sum for a few terms and a few classes, which would fill no lanes. Both matrices go class by class."""
    rows, terms = len(indptr) - 1, len(table) // width
    for k in range(width):
        for row in range(rows):
            at, end, total = item(indptr, row), item(indptr, row + 1), 0.0
            while at < end:
                total += item(amounts, at) * item(table, k * terms + item(ids, at))
                at += 1
            scores[unsigned(k * rows + row)] = total
