"""P(term is there | class) = (rows with the term + α) / (rows + 2α). An absent term is evidence too."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from spark_nb.core.arrays import Floats, Ints, offsets_of, row_ids
from spark_nb.core.families.base import Context, SparseRows
from spark_nb.core.families.discrete import EncodedTerms, TermSampler, contrast, presence, split_gaps, vocabulary_size
from spark_nb.core.families.log_table import SparseLogTable
from spark_nb.core.matrices import CsrMatrix
from spark_nb.core.stats.counts import Counts, by_class, by_term, on_common_cells, with_values

_TELLING_ABSENCES = 64  # an explanation can name the absence of this many terms: those that some class has most often


class _Sum:
    """Σ f(P) over the terms that are there, plus Σ f(1 − P) over those that are absent."""

    def __init__(
        self, f: Callable[[Floats], Floats], counts: Counts, cells: CsrMatrix, missing: Floats, context: Context
    ) -> None:
        alpha, classes = context.spec.smoothing, cells.indices
        there, absent = map(f, _probabilities(np.zeros(len(counts.class_weights)), counts.class_weights, alpha))
        seen_there, seen_absent = map(
            f, _probabilities(cells.data, _less(counts.class_weights[classes], missing), alpha)
        )
        extra_absent = with_values(cells, seen_absent - absent[classes])
        extra = seen_there - there[classes] - extra_absent.data
        self.switch_on = SparseLogTable(there - absent, with_values(cells, extra))
        self.absent = SparseLogTable(absent, extra_absent)
        self._all_absent = vocabulary_size(counts, context) * absent + by_class(extra_absent)
        if context.remainder:
            classes, rows, terms, _ = context.remainder.entries()
            extra = f(_probabilities(rows, counts.class_weights[classes], alpha)[1]) - absent[classes]
            self._all_absent += np.bincount(classes, terms * extra, len(absent))

    def __call__(self, cells: EncodedTerms) -> Floats:
        sums = self.switch_on.sum(presence(cells.amounts)) + self._all_absent
        if cells.gaps is not None:
            sums -= self.absent.sum(cells.gaps)
        sums[~cells.present] = 0
        return sums

    def contrast(self, x: SparseRows, first: Ints, second: Ints) -> Floats:
        """A feature is a term that is there, or ~ one that is absent."""
        terms = x._replace(features=np.maximum(x.features, ~x.features))
        switched = contrast(terms, first, second, self.switch_on, None).values * (x.features >= 0)
        return switched + contrast(terms, first, second, self.absent, None).values


@dataclass(frozen=True)
class BernoulliTable:
    terms: pa.Array
    logs: _Sum
    zeros: _Sum | None  # without smoothing: the number of factors that are 0
    common: Ints  # sorted

    def log_likelihood(self, cells: EncodedTerms) -> Floats:
        scores = self.logs(cells)
        if self.zeros:
            scores[self.zeros(cells) > 0.5] = -np.inf
        return scores

    def contributions(self, cells: EncodedTerms, first: Ints, second: Ints) -> SparseRows:
        x = self._with_absences(cells)
        values = self.logs.contrast(x, first, second)
        if self.zeros:
            ruling = self.zeros.contrast(x, second, first)
            values = np.where(np.abs(ruling) > 0.5, np.copysign(np.inf, ruling), values)
        return x._replace(values=values)

    def _with_absences(self, cells: EncodedTerms) -> SparseRows:
        absent = np.repeat(cells.present[:, None], len(self.common), axis=1)
        for x in filter(None, (cells.amounts, cells.gaps)):
            hits = np.flatnonzero(np.isin(x.features, self.common) & (x.values > 0))
            absent[row_ids(x.indptr)[hits], np.searchsorted(self.common, x.features[hits])] = False
        x, (rows, indices) = presence(cells.amounts), np.nonzero(absent)
        ends = x.indptr[rows + 1]
        features = np.insert(x.features, ends, ~self.common[indices])
        return SparseRows(np.insert(x.values, ends, 1), features, x.indptr + offsets_of(absent.sum(axis=1)))


def table(counts: Counts, context: Context) -> BernoulliTable:
    counts, cells, missing = _cells(counts)
    logs = _Sum(lambda p: np.log(np.where(p > 0, p, 1)), counts, cells, missing, context)
    zeros = None if context.spec.smoothing else _Sum(lambda p: (p == 0) * 1.0, counts, cells, missing, context)
    weight = by_term(with_values(cells, (cells.data / counts.class_weights[cells.indices]) ** 2))
    most = min(_TELLING_ABSENCES, len(weight))
    return BernoulliTable(counts.terms, logs, zeros, np.sort(np.argpartition(-weight, most - 1)[:most]))


def sampler(counts: Counts, context: Context) -> TermSampler:
    """A term that is drawn a Poisson number of times, at the rate −log(1 − P), is there with the chance P."""
    (counts, n, missing), alpha = _cells(counts), context.spec.smoothing

    def rate(holding: Floats, rows: Floats) -> Floats:
        return -np.log(np.maximum(_probabilities(holding, rows, alpha)[1], 1e-15))

    base = rate(np.zeros(len(counts.class_weights)), counts.class_weights)
    extra = with_values(n, rate(n.data, _less(counts.class_weights[n.indices], missing)) - base[n.indices])
    return TermSampler(counts, base, extra, base * vocabulary_size(counts, context) + by_class(extra))


def _cells(counts: Counts) -> tuple[Counts, CsrMatrix, Floats]:
    """The rows that hold each term, and for the same cells, the rows in which it is missing."""
    counts, gaps = split_gaps(counts)
    if gaps is None:
        return counts, counts.documents, np.zeros(counts.matrix.nnz)
    holding, missing = on_common_cells(counts.documents, gaps)
    return counts, holding, missing.data


def _probabilities(holding: Floats, rows: Floats, alpha: float) -> tuple[Floats, Floats]:
    """P and 1 − P. With no rows and no smoothing, both take their limit of one half."""
    smoothing = alpha or (rows == 0) * 1.0
    total = rows + 2 * smoothing
    return (holding + smoothing) / total, (_less(rows, holding) + smoothing) / total


def _less(whole: Floats, part: Floats) -> Floats:
    """whole − part, and exactly 0 where only the order of summing weights sets them apart."""
    return np.where(part < whole * (1 - 1e-12), whole - part, 0)
