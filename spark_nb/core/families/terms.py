"""What the counting families share: their input, and a sparse table of one weight for each term and class."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import pyarrow as pa
from scipy.sparse import csr_matrix

from spark_nb.core.arrays import Flags, Floats, Ints, offsets_of
from spark_nb.core.stats.counts import Counts, with_values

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
        sizes = np.diff(extra.indptr)
        common = sizes >= _DENSE_FROM * len(base)
        # Dense row 0 is the base alone, for the other terms.
        self._dense_row = np.append(np.cumsum(common) * common, 0).astype(np.int32)
        self._dense = np.empty((common.sum() + 1, len(base)))
        self._dense[0] = 0
        extra[np.flatnonzero(common)].toarray(out=self._dense[1:])
        self._dense += base
        rare = extra[np.flatnonzero(~common)]
        offsets = offsets_of(np.append(sizes * ~common, 0))
        self._sparse = csr_matrix((rare.data, rare.indices, offsets), shape=(len(sizes) + 1, len(base)))

    def sum(self, x: csr_matrix) -> Floats:
        """x @ weight"""
        rows = self._dense_row.take(x.indices, mode="wrap")
        sums = csr_matrix((x.data, rows, x.indptr), shape=(x.shape[0], len(self._dense))) @ self._dense
        if self._sparse.nnz:
            rare = np.flatnonzero(rows == 0)
            part = csr_matrix((x.data[rare], x.indices[rare], np.searchsorted(rare, x.indptr)), shape=x.shape)
            sums += (part @ self._sparse).toarray()
        return sums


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

    def gathered(chosen: Flags, matrix: csr_matrix) -> csr_matrix:
        ones = (np.ones(chosen.sum()), (places[chosen], np.flatnonzero(chosen)))
        return csr_matrix(ones, shape=(len(listed), len(slots))) @ matrix

    terms = pa.array(listed).cast(pa.large_string())
    filled = replace(counts, terms=terms, cells=gathered(slots >= 0, counts.cells))
    return filled, gathered(slots < 0, counts.documents)


def _slots(counts: Counts) -> Ints:
    return counts.terms.cast(pa.int64()).to_numpy()
