"""A sparse table of one weight for each term and class."""

from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from spark_nb.core import kernels
from spark_nb.core.arrays import Floats, Ints, slices
from spark_nb.core.conversions import to_arrow, to_numpy
from spark_nb.core.families.base import SparseRows, empty_scores
from spark_nb.core.matrices import CsrMatrix, csr_matrix

SMALL_TABLE = 1 << 20  # terms × classes, up to which every term has a dense row
DENSE_GAIN = 4  # adding one sparse cell, or reaching a sparse row, costs as much as this many dense cells
_LAID_OUT_AT_ONCE = 1 << 16  # cells, so that no copy of the whole table is made


class _Layout(NamedTuple):
    """A table as `sum_log_table` takes it."""

    base: Floats
    dense: Floats
    common: int
    stride: int
    offsets: Ints = np.zeros(2, np.int64)
    classes: Ints = np.zeros(0, np.int32)
    extras: Floats = np.zeros(0)


class SparseLogTable:
    """weight[term, class] = base[class] + extra[term, class], where `extra` is sparse.

    Most occurrences are of the first terms, which are the frequent ones, and which many classes have seen. Dense rows
    make those fast to add up, in memory that still follows the non-zeros. The term past the last has the base alone.
    """

    def __init__(self, base: Floats, extra: CsrMatrix, short_rows: bool = False) -> None:
        """`short_rows` says that a row will have only a few terms, as a category or a bin has."""
        self._short_rows = short_rows and len(base) <= kernels.LANES and extra.shape[0] * len(base) <= SMALL_TABLE
        self._base, self._values, self._classes, self._offsets = base, extra.data, extra.indices, extra.indptr
        self._codes: Ints | None = None

    def __getstate__(self) -> dict[str, Any]:
        values, codes = _dictionary_encode(self._values) if self._codes is None else (self._values, self._codes)
        classes = self._classes.astype(np.min_scalar_type(len(self._base) - 1))
        unchanged = {name: vars(self)[name] for name in ("_short_rows", "_base", "_offsets")}
        return unchanged | {"_values": values, "_codes": codes, "_classes": classes}

    def sum(self, x: SparseRows) -> Floats:
        """x @ weight"""
        if not self._short_rows:
            return _sum(x, self._layout)
        scores = empty_scores(len(x.indptr) - 1, len(self._base))
        kernels.sums.sum_short_rows(*x, self._by_class, len(self._base), scores.ravel("K"))
        return scores

    def at(self, terms: Ints, classes: Ints) -> Floats:
        """The weight of each pair."""
        base, dense, common, stride, offsets, sparse_classes, extras = self._layout
        weights = dense.take(terms.astype(np.int64) * stride + classes, mode="clip")
        if len(rare := np.flatnonzero(terms >= common)):
            sparse = csr_matrix((extras, sparse_classes, offsets), shape=(len(offsets) - 1, len(base)))
            weights[rare] = base[classes[rare]] + np.asarray(sparse[terms[rare] - common, classes[rare]])[0]
        return weights

    def sum_once(self, x: CsrMatrix) -> Floats:
        """As `sum`, but it keeps no layout, which a driver would not use again."""
        return _sum(SparseRows(x.data, x.indices.astype(np.int32), x.indptr.astype(np.int64)), self._lay_out())

    def plus(self, extra: CsrMatrix) -> "SparseLogTable":
        """A table whose weights are higher by `extra`."""
        own = csr_matrix(self._extra(slice(0, extra.shape[0])), shape=extra.shape)
        return SparseLogTable(self._base, own + extra)

    def by_term(self) -> Floats:
        """Terms × classes, dense, with the term past the last: only for a small table."""
        return np.vstack([self._dense_extra(slice(0, len(self._offsets) - 1)) + self._base, self._base])

    def _extra(self, terms: slice) -> SparseRows:
        offsets = self._offsets[terms.start : terms.stop + 1]
        cells = slice(offsets[0], offsets[-1])
        values = self._values[cells] if self._codes is None else self._values.take(self._codes[cells])
        return SparseRows(values, self._classes[cells], offsets - offsets[0])

    def _dense_extra(self, terms: slice) -> Floats:
        (values, classes, offsets), width = self._extra(terms), len(self._base)
        size = (len(offsets) - 1) * width
        cells = np.repeat(np.arange(0, size, width), np.diff(offsets)) + classes
        return np.asarray(np.bincount(cells, values, size), np.float64).reshape(-1, width)

    @cached_property
    def _by_class(self) -> Floats:
        return self.by_term().T.ravel()

    @cached_property
    def _layout(self) -> _Layout:
        """Each process makes its own, which is quicker than sending it."""
        return self._lay_out()

    def _lay_out(self) -> _Layout:
        terms, width = len(self._offsets) - 1, len(self._base)
        saved = DENSE_GAIN * self._offsets.astype(np.int64) + (DENSE_GAIN - width) * np.arange(terms + 1)
        common = terms if terms * width <= SMALL_TABLE else int(saved.argmax())
        dense, rows = _dense_rows(common, width)
        for part in slices(self._offsets[: common + 1], _LAID_OUT_AT_ONCE):
            np.add(self._dense_extra(part), self._base, out=rows[part, :width])
        values, classes, offsets = self._extra(slice(common, terms))
        base, extras = np.ascontiguousarray(self._base, np.float64), np.ascontiguousarray(values, np.float64)
        offsets = np.append(offsets, len(extras)).astype(np.int64)
        return _Layout(base, dense, common, rows.shape[1], offsets, classes.astype(np.int32), extras)


def multiply(x: SparseRows, weights: Floats) -> Floats:
    """x @ weights, for a dense matrix."""
    (terms, width), (dense, rows) = weights.shape, _dense_rows(*weights.shape)
    rows[:, :width] = weights
    return _sum(x, _Layout(np.zeros(width), dense, terms, rows.shape[1]))


def _sum(x: SparseRows, layout: _Layout) -> Floats:
    ends, width = len(x.indptr), len(layout.base)
    room, scores = 2 * (len(x.features) + ends * kernels.TERMS_AT_ONCE), empty_scores(ends - 1, width)
    spare = np.empty(2 * ends, np.int64), np.empty(room, np.int32), np.empty(room + width + 2 * kernels.LANES)
    row_bytes, class_bytes = scores.strides
    kernels.sums.sum_log_table(*(x + layout + spare), row_bytes // 8, class_bytes // 8, scores.ravel("K"))
    return scores


def _dense_rows(terms: int, width: int) -> tuple[Floats, Floats]:
    """Zeros with one more row for padding, and the same as terms × stride. No lane straddles two cache lines."""
    stride = width if width <= kernels.LANES else width + -width % kernels.LANES
    zeros = np.zeros((terms + 1) * stride + 2 * kernels.LANES)
    dense = zeros[-zeros.__array_interface__["data"][0] // 8 % kernels.LANES :]
    return dense, dense[: terms * stride].reshape(terms, stride)


def _dictionary_encode(values: Floats) -> tuple[Floats, Ints | None]:
    """Whole counts give few distinct weights. Two bytes for each, in place of eight, shrink the broadcast."""
    values = np.ascontiguousarray(values)
    sample = values[:: 1 + len(values) // 10_000]
    if len(np.unique(sample)) < len(sample) / 10:
        encoded = to_arrow(values).dictionary_encode()
        if len(encoded.dictionary) <= 1 << 16:
            return to_numpy(encoded.dictionary), to_numpy(encoded.indices).astype(np.uint16)
    return values, None
