"""What a term's occurrences in one document are worth."""

import numpy as np

from spark_nb.core import kernels
from spark_nb.core.arrays import Floats
from spark_nb.core.columns.base import TermIds


def merge_repeats(terms: TermIds) -> TermIds:
    """One entry for each row and term, whose value is the sum of the term's values there."""
    indptr, ids, present, _ = terms
    longest = len(ids) if len(indptr) <= 2 else int(np.diff(indptr).max())
    slots = np.full(1 << (4 * longest).bit_length(), -1, np.int32)
    out_indptr, out_ids, sums = np.empty(len(indptr), np.int64), np.empty(len(ids), np.int32), np.empty(len(ids))
    count = kernels.sparse.merge_repeats(indptr, ids, terms.amounts, slots, out_indptr, out_ids, sums)
    return TermIds(out_indptr, out_ids[:count], present, sums[:count])


def drop_unknown(terms: TermIds, size: int) -> TermIds:
    """The entries whose id is below `size`."""
    indptr, ids, present, values = terms
    out_indptr, out_ids = np.empty(len(indptr), np.int64), np.empty(len(ids), np.int32)
    count = kernels.sparse.drop_unknown(indptr, ids, size, out_indptr, out_ids)
    return TermIds(out_indptr, out_ids[:count], present, None if values is None else values[ids < size])


def lognorm(terms: TermIds) -> TermIds:
    """log(1 + count), scaled to unit Euclidean length within each row."""
    merged = merge_repeats(terms)
    return _with_unit_length(merged, np.log1p(merged.amounts))


def tfidf(terms: TermIds, idf_by_term: Floats) -> TermIds:
    merged = merge_repeats(terms)
    return _with_unit_length(merged, merged.amounts * idf_by_term.take(merged.ids))


def idf(holding: Floats, documents: float) -> Floats:
    """scikit-learn's default: as if one more document held every term, and never below 1."""
    return np.log((1 + documents) / (1 + holding)) + 1


def _with_unit_length(terms: TermIds, values: Floats) -> TermIds:
    values = np.asarray(values, np.float64)
    kernels.sparse.scale_to_unit_length(terms.indptr, values)
    return terms._replace(values=values)
