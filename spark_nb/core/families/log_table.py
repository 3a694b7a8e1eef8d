"""A sparse table of one weight for each term and class."""

from typing import Any

import numpy as np
import pyarrow as pa
from scipy.sparse import csc_matrix, csr_matrix

from spark_nb.core.arrays import Floats, Ints, offsets_of, row_ids, run_starts, slices
from spark_nb.core.families.base import SparseRows

_DENSE_FROM = 1 / 4  # a term that this share of the classes has seen is stored as a dense row
_SMALL_TABLE = 1 << 20  # terms × classes, up to which every term is
_SHORT_ROW = 256
_LAID_OUT_AT_ONCE = 1 << 16  # cells, so that no copy of the whole table is made
_CACHED_BYTES, _FEW_CLASSES = 32 << 20, 64  # past the first and within the second, a sum mostly waits for memory


class SparseLogTable:
    """weight[term, class] = base[class] + extra[term, class], where `extra` is sparse.

    Most occurrences are of the few terms that many classes have seen. Dense rows make those fast to add up,
    and take at most four times the room of their non-zeros. The term past the last has the base alone.
    """

    def __init__(self, base: Floats, extra: csr_matrix) -> None:
        self._base, self._values, self._classes, self._offsets = base, extra.data, extra.indices, extra.indptr
        self._codes: Ints | None = None
        self._layout: tuple[Ints, Floats, csr_matrix | None] | None = None

    def __getstate__(self) -> dict[str, Any]:
        values, codes = _coded(self._values) if self._codes is None else (self._values, self._codes)
        classes = self._classes.astype(np.min_scalar_type(len(self._base) - 1))
        return self.__dict__ | {"_values": values, "_codes": codes, "_classes": classes, "_layout": None}

    def sum(self, x: SparseRows) -> Floats:
        """x @ weight"""
        self._layout = dense_row, dense, sparse = self._layout or self._lay_out()
        rows, count = dense_row.take(x.features, mode="wrap"), len(x.indptr) - 1
        if count == 1 and len(rows) <= _SHORT_ROW:  # making SciPy's matrices would take longer than the sum
            weights = dense.take(rows, axis=0)
            if sparse is not None:
                for index in (rows == 0).nonzero()[0].tolist():
                    span = slice(*sparse.indptr[x.features[index] :][:2].tolist())
                    weights[index][sparse.indices[span]] += sparse.data[span]
            return x.values[None].dot(weights)
        if dense.nbytes > _CACHED_BYTES and dense.shape[1] <= _FEW_CLASSES:
            sums = _sum_by_term(x._replace(features=rows), dense)
        else:
            sums = csr_matrix((x.values, rows, x.indptr.astype(np.int32)), shape=(count, len(dense))) @ dense
        if sparse is not None:
            rare = np.flatnonzero(rows == 0)
            parts = x.values[rare], x.features[rare], np.searchsorted(rare, x.indptr)
            sums += (csr_matrix(parts, shape=(count, sparse.shape[0])) @ sparse).toarray()
        return sums

    def at(self, terms: Ints, classes: Ints) -> Floats:
        """The weight of each pair."""
        self._layout = dense_row, dense, sparse = self._layout or self._lay_out()
        rows = dense_row.take(terms, mode="wrap")
        weights = dense.take(rows.astype(np.int64) * dense.shape[1] + classes)
        if sparse is not None and len(rare := np.flatnonzero(rows == 0)):
            weights[rare] += np.asarray(sparse[terms[rare], classes[rare]])[0]
        return weights

    def by_term(self) -> Floats:
        """Terms × classes, dense, with the term past the last: only for a small table."""
        return np.vstack([self._extra(slice(0, len(self._offsets) - 1)).toarray() + self._base, self._base])

    def _extra(self, terms: slice) -> csr_matrix:
        offsets = self._offsets[terms.start : terms.stop + 1]
        cells = slice(offsets[0], offsets[-1])
        values = self._values[cells] if self._codes is None else self._values.take(self._codes[cells])
        return csr_matrix(
            (values, self._classes[cells], offsets - offsets[0]), shape=(len(offsets) - 1, len(self._base))
        )

    def _lay_out(self) -> tuple[Ints, Floats, csr_matrix | None]:
        """Each term's dense row, the dense rows, and the other terms' extras. Row 0 is the base alone."""
        sizes, classes = np.diff(self._offsets), len(self._base)
        common = sizes >= _DENSE_FROM * classes * (len(sizes) * classes > _SMALL_TABLE)
        dense, filled = np.empty((common.sum() + 1, classes)), 1
        dense[0] = self._base
        for terms in slices(self._offsets, _LAID_OUT_AT_ONCE):
            rows = self._extra(terms)[np.flatnonzero(common[terms])].toarray()
            np.add(rows, self._base, out=dense[filled : filled + len(rows)])
            filled += len(rows)
        rare = np.repeat(~common, sizes)
        values = self._values[rare] if self._codes is None else self._values.take(self._codes[rare])
        parts = values, self._classes[rare], offsets_of(np.append(sizes * ~common, 0))
        sparse = csr_matrix(parts, shape=(len(sizes) + 1, classes)) if len(values) else None
        return np.append(np.cumsum(common) * common, 0).astype(np.int32), dense, sparse


def _sum_by_term(x: SparseRows, dense: Floats) -> Floats:
    """x @ dense, fetching each of its rows once, and in order."""
    keys = x.features.astype(np.int64)
    keys <<= 32
    keys |= np.arange(len(keys))
    keys.sort()
    terms = keys >> 32
    keys &= 2**32 - 1
    starts = run_starts(terms)
    parts = (
        x.values.take(keys),
        row_ids(x.indptr).astype(np.int32).take(keys),
        np.append(starts, len(keys)).astype(np.int32),
    )
    return csc_matrix(parts, shape=(len(x.indptr) - 1, len(starts))) @ dense.take(terms.take(starts), axis=0)


def _coded(values: Floats) -> tuple[Floats, Ints | None]:
    """Whole counts give few distinct weights. Two bytes for each, in place of eight, shrink the broadcast."""
    values = np.ascontiguousarray(values)
    sample = values[:: 1 + len(values) // 10_000]
    if len(np.unique(sample)) < len(sample) / 10:
        encoded = pa.array(values).dictionary_encode()
        if len(encoded.dictionary) <= 1 << 16:
            return encoded.dictionary.to_numpy(), encoded.indices.to_numpy().astype(np.uint16)
    return values, None
