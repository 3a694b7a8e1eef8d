"""What the counting families share: their input, and a sparse table of one weight for each term and class."""

from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
from scipy.sparse import csr_matrix

from spark_nb.core.arrays import Flags, Floats, Ints, offsets_of
from spark_nb.core.stats.counts import Counts, gathered, with_values

_DENSE_FROM = 1 / 4  # a term that this share of the classes has seen is stored as a dense row


class Occurrences(NamedTuple):
    """Rows × terms. One column past the listed terms stands for any vector slot that training saw only as 0."""

    amounts: csr_matrix
    present: Flags
    gaps: csr_matrix | None = None  # the missing cells of vectors


class Weights:
    """weight[term, class] = base[class] + extra[term, class], where `extra` is sparse.

    Most occurrences are of the few terms that many classes have seen. Dense rows make those fast to add up,
    and take at most four times the room of their non-zeros.
    """

    def __init__(self, base: Floats, extra: csr_matrix) -> None:
        self._base = base
        self._values, self._codes = _coded(extra.data)
        self._classes, self._offsets = extra.indices.astype(np.min_scalar_type(len(base) - 1)), extra.indptr
        self._layout: tuple[Ints, Floats, csr_matrix] | None = None

    def __getstate__(self) -> dict[str, Any]:
        return self.__dict__ | {"_layout": None}

    def sum(self, x: csr_matrix) -> Floats:
        """x @ weight"""
        self._layout = dense_row, dense, sparse = self._layout or self._lay_out()
        rows = dense_row.take(x.indices, mode="wrap")
        sums = csr_matrix((x.data, rows, x.indptr), shape=(x.shape[0], len(dense))) @ dense
        if sparse.nnz:
            rare = np.flatnonzero(rows == 0)
            part = csr_matrix((x.data[rare], x.indices[rare], np.searchsorted(rare, x.indptr)), shape=x.shape)
            sums += (part @ sparse).toarray()
        return sums

    def by_term(self) -> Floats:
        """Terms × classes, dense: only for a small table."""
        return self._extra().toarray() + self._base

    def _extra(self) -> csr_matrix:
        values = self._values if self._codes is None else self._values.take(self._codes)
        return csr_matrix((values, self._classes, self._offsets), shape=(len(self._offsets) - 1, len(self._base)))

    def _lay_out(self) -> tuple[Ints, Floats, csr_matrix]:
        """Each term's dense row, the dense rows, and the other terms' extras. Row 0 is the base alone."""
        extra, sizes, classes = self._extra(), np.diff(self._offsets), len(self._base)
        common = sizes >= _DENSE_FROM * classes
        dense = np.zeros((common.sum() + 1, classes))
        extra[np.flatnonzero(common)].toarray(out=dense[1:])
        dense += self._base
        rare = extra[np.flatnonzero(~common)]
        offsets = offsets_of(np.append(sizes * ~common, 0))
        sparse = csr_matrix((rare.data, rare.indices, offsets), shape=(len(sizes) + 1, classes))
        return np.append(np.cumsum(common) * common, 0).astype(np.int32), dense, sparse


@dataclass(frozen=True)
class TermTable:
    """Σ amount · weight. Without smoothing, `zeros` counts the factors that are 0 and rule a class out."""

    terms: pa.Array
    weights: Weights
    zeros: Weights | None = None

    def log_likelihood(self, cells: Occurrences) -> Floats:
        scores = self.weights.sum(cells.amounts)
        if self.zeros:
            scores[self.zeros.sum(presence(cells.amounts)) > 0.5] = -np.inf
        return scores


def amounts(counts: Counts, term_weight: str) -> csr_matrix:
    return counts.documents if term_weight == "binary" else counts.totals


def presence(x: csr_matrix) -> csr_matrix:
    return with_values(x, (x.data > 0).astype(np.float64))


def by_class(x: csr_matrix) -> Floats:
    return np.bincount(x.indices, x.data, x.shape[1]).astype(np.float64)


def by_term(x: csr_matrix) -> Floats:
    return x @ np.ones(x.shape[1])


def vocabulary_size(counts: Counts) -> int:
    return counts.width or len(counts.terms) or 1  # with no terms at all, no weight is ever read


def without_gaps(counts: Counts) -> Counts:
    """The counts less the terms that stand for the missing cells of vectors."""
    if not counts.width:
        return counts
    return counts.take(np.flatnonzero(_slots(counts) >= 0))


def split_gaps(counts: Counts) -> tuple[Counts, csr_matrix | None]:
    """As `without_gaps`, and for the same terms, the weight of the rows in which each is missing."""
    if not counts.width or (slots := _slots(counts)).min(initial=0) >= 0:
        return counts, None
    listed, places = np.unique(np.maximum(slots, ~slots), return_inverse=True)
    filled, gaps = np.flatnonzero(slots >= 0), np.flatnonzero(slots < 0)
    cells = gathered(counts.cells[filled], places[filled], len(listed))
    by_slot = replace(counts, terms=pa.array(listed).cast(pa.large_string()), cells=cells)
    return by_slot, gathered(counts.documents[gaps], places[gaps], len(listed))


def _coded(values: Floats) -> tuple[Floats, Ints | None]:
    """Whole counts give few distinct weights. Two bytes for each, in place of eight, shrink the broadcast."""
    values = np.ascontiguousarray(values)
    sample = values[:: 1 + len(values) // 10_000]
    if len(np.unique(sample)) < len(sample) / 10:
        encoded = pa.array(values).dictionary_encode()
        if len(encoded.dictionary) <= 1 << 16:
            return encoded.dictionary.to_numpy(), encoded.indices.to_numpy().astype(np.uint16)
    return values, None


def _slots(counts: Counts) -> Ints:
    return counts.terms.cast(pa.int64()).to_numpy()
