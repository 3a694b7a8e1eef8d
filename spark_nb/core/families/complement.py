"""A class scores by how badly all the other classes explain the row (Rennie et al., 2003).

weight = −log((N − n + α) / (the other classes' total + α·V)), where N is the term's count in all classes.
"""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from spark_nb.core.arrays import Floats, Ints
from spark_nb.core.families.base import Context, SparseRows
from spark_nb.core.families.discrete import (
    EncodedTerms,
    amounts,
    class_totals,
    contrast,
    presence,
    vocabulary_size,
    without_gaps,
)
from spark_nb.core.families.log_table import SparseLogTable
from spark_nb.core.stats.counts import Counts, by_term, with_values


@dataclass(frozen=True)
class ComplementTable:
    terms: pa.Array
    weights: SparseLogTable
    own: SparseLogTable | None  # without smoothing: 1 for a term that only this class has seen

    def log_likelihood(self, cells: EncodedTerms) -> Floats:
        scores = self.weights.sum(cells.amounts)
        if self.own:  # such a term is infinitely telling, and so rules out every other class
            own = self.own.sum(presence(cells.amounts))
            scores[own.sum(axis=1, keepdims=True) > own] = -np.inf
        return scores

    def contributions(self, cells: EncodedTerms, first: Ints, second: Ints) -> SparseRows:
        entries = contrast(cells.amounts, first, second, self.weights, None)
        if not self.own:
            return entries
        owned = contrast(cells.amounts, first, second, self.own, None).values
        return entries._replace(values=np.where(owned != 0, np.copysign(np.inf, owned), entries.values))


def table(counts: Counts, context: Context) -> ComplementTable:
    counts = without_gaps(counts)
    n, alpha = amounts(counts, context.term_weight), context.spec.smoothing
    total, sizes = class_totals(n, context), np.diff(n.indptr)
    everywhere = np.repeat(by_term(n), sizes)
    # −log(N + α) is the same for all classes. Leaving it out makes the rest 0 wherever n is.
    extra = np.log(everywhere + alpha) - _log_or_zero(everywhere - n.data + alpha)
    base = _log_or_zero(total.sum() - total + alpha * vocabulary_size(counts, context))
    own = None if alpha else SparseLogTable(np.zeros(len(total)), with_values(n, np.repeat(sizes == 1, sizes) * 1.0))
    return ComplementTable(counts.terms, SparseLogTable(base, with_values(n, extra)), own)


def _log_or_zero(values: Floats) -> Floats:
    return np.log(np.where(values > 0, values, 1))
