"""P(term | class) = (n + α) / (total + α·V)"""

import numpy as np

from spark_nb.core.families.base import Context
from spark_nb.core.families.discrete import TermSampler, TermTable, amounts, class_totals, vocabulary_size, without_gaps
from spark_nb.core.families.log_table import SparseLogTable
from spark_nb.core.stats.counts import Counts, by_class, with_values
from spark_nb.core.stats.moments import ratio


def table(counts: Counts, context: Context) -> TermTable:
    counts = without_gaps(counts)
    n, alpha = amounts(counts, context.term_weight), context.spec.smoothing
    n = with_values(n, n.data.copy())  # a contiguous copy, which then becomes the extras
    total, size = class_totals(n, context), vocabulary_size(counts, context) or 1  # with no terms, no weight is read
    if alpha:
        # log(n + α) = log α + (log(n + α) − log α), and the bracket is 0 wherever n is.
        base = np.log(alpha) - np.log(total + alpha * size)
        n.data += alpha
        np.log(n.data, out=n.data)
        n.data -= np.log(alpha)
        return TermTable(counts.terms, SparseLogTable(base, n, short_rows=context.group.family == "categorical"))
    # A class that has seen nothing has 0 / 0, whose limit for small α is 1 / V.
    weights = SparseLogTable(-np.log(np.where(total > 0, total, size)), with_values(n, np.log(n.data)))
    return TermTable(counts.terms, weights, SparseLogTable((total > 0) * 1.0, with_values(n, -np.ones(n.nnz))))


def sampler(counts: Counts, context: Context) -> TermSampler:
    """The model says nothing of lengths, so they are Poisson, around the class's own mean."""
    counts = without_gaps(counts)
    n = amounts(counts, context.term_weight)
    lengths = ratio(by_class(n if context.term_weight == "count" else counts.documents), counts.class_weights)
    return TermSampler(counts, np.full(len(lengths), context.spec.smoothing), n, lengths)
