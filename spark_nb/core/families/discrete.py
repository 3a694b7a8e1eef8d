"""What the counting families share: their input, the table that sums weights, and drawing terms at random."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from spark_nb.core.arrays import Flags, Floats, Ints, offsets_of, row_ids
from spark_nb.core.conversions import to_numpy
from spark_nb.core.families.base import Context, SparseRows
from spark_nb.core.families.log_table import SparseLogTable
from spark_nb.core.matrices import CsrMatrix
from spark_nb.core.stats.counts import Counts, by_class, scatter_add_rows


class EncodedTerms(NamedTuple):
    """Rows × terms. The term past the last stands for any vector slot that training saw only as 0."""

    amounts: SparseRows
    present: Flags
    gaps: SparseRows | None = None  # the missing cells of vectors


@dataclass(frozen=True)
class TermTable:
    """Σ amount · weight. Without smoothing, `zeros` counts the factors that are 0 and rule a class out."""

    terms: pa.Array
    weights: SparseLogTable
    zeros: SparseLogTable | None = None

    def log_likelihood(self, cells: EncodedTerms) -> Floats:
        scores = self.weights.sum(cells.amounts)
        if self.zeros:
            scores[self.zeros.sum(presence(cells.amounts)) > 0.5] = -np.inf
        return scores

    def contributions(self, cells: EncodedTerms, first: Ints, second: Ints) -> SparseRows:
        return contrast(cells.amounts, first, second, self.weights, self.zeros)


def contrast(
    x: SparseRows, first: Ints, second: Ints, weights: SparseLogTable, zeros: SparseLogTable | None
) -> SparseRows:
    """amount · (the weight under `first` − that under `second`), or ±∞ where only one of them is ruled out."""
    first, second = (np.repeat(classes, np.diff(x.indptr)) for classes in (first, second))
    values = x.values * (weights.at(x.features, first) - weights.at(x.features, second))
    if zeros:
        ruling = (x.values > 0) * (zeros.at(x.features, second) - zeros.at(x.features, first))
        values = np.where(np.abs(ruling) > 0.5, np.copysign(np.inf, ruling), values)
    return x._replace(values=values)


class TermSampler:
    """Draws terms in proportion to base[class] + extra[term, class]. A vector has a term for each slot."""

    def __init__(self, counts: Counts, base: Floats, extra: CsrMatrix, lengths: Floats | None) -> None:
        """`lengths` is each class's mean number of draws, or None for exactly one."""
        by_class = extra.tocsc()
        self.terms, self.width, self.form = counts.terms, counts.width, counts.form
        self._size, self._lengths = counts.width or len(counts.terms), lengths
        self._terms, self._offsets, self._sums = by_class.indices, by_class.indptr, np.append(0, by_class.data.cumsum())
        self._listed, self._even = np.diff(self._sums[self._offsets]), base * self._size

    def draw(self, classes: Ints, random: "np.random.Generator") -> SparseRows:
        """A feature below 0 is ~ the number of a term, or of a vector's slot, that was drawn evenly from all."""
        lengths = np.ones(len(classes), int) if self._lengths is None else random.poisson(self._lengths[classes])
        rows = offsets_of(lengths * bool(self._size))
        owner = classes[row_ids(rows)]
        point = random.random(len(owner)) * (self._listed + self._even)[owner]
        listed = point < self._listed[owner]
        terms = ~random.integers(0, max(self._size, 1), len(owner))
        indices = np.searchsorted(self._sums, (self._sums[self._offsets[owner]] + point)[listed], "right") - 1
        terms[listed] = self._terms[np.minimum(indices, self._offsets[owner[listed] + 1] - 1)]
        return SparseRows(np.ones(len(terms)), terms, rows)


def amounts(counts: Counts, term_weight: str) -> CsrMatrix:
    return counts.documents if term_weight == "binary" else counts.totals


def presence(x: SparseRows) -> SparseRows:
    return SparseRows((x.values > 0).astype(np.float64), x.features, x.indptr)


def class_totals(n: CsrMatrix, context: Context) -> Floats:
    if not context.remainder:
        return by_class(n)
    classes, rows, terms, totals = context.remainder.entries()
    return by_class(n) + np.bincount(classes, rows * terms if context.term_weight == "binary" else totals, n.shape[1])


def vocabulary_size(counts: Counts, context: Context) -> int:
    return counts.width or len(counts.terms) + (context.remainder.terms if context.remainder else 0)


def without_gaps(counts: Counts) -> Counts:
    """The counts less the terms that stand for the missing cells of vectors."""
    if not counts.width:
        return counts
    return counts.take(np.flatnonzero(_slots(counts) >= 0))


def split_gaps(counts: Counts) -> tuple[Counts, CsrMatrix | None]:
    """As `without_gaps`, and for the same terms, the weight of the rows in which each is missing."""
    if not counts.width or (slots := _slots(counts)).min(initial=0) >= 0:
        return counts, None
    listed, indices = np.unique(np.maximum(slots, ~slots), return_inverse=True)
    filled, gaps = np.flatnonzero(slots >= 0), np.flatnonzero(slots < 0)
    cells = scatter_add_rows(counts.matrix[filled], indices[filled], len(listed))
    by_slot = replace(counts, terms=pa.array(listed).cast(pa.large_string()), matrix=cells)
    return by_slot, scatter_add_rows(counts.documents[gaps], indices[gaps], len(listed))


def _slots(counts: Counts) -> Ints:
    return to_numpy(counts.terms.cast(pa.int64()))
