"""P(term is there | class) = (rows with the term + α) / (rows + 2α). An absent term is evidence too."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
from scipy.sparse import csr_matrix

from spark_nb.core.arrays import Floats
from spark_nb.core.families.base import Context
from spark_nb.core.families.terms import Occurrences, Weights, by_class, presence, split_gaps
from spark_nb.core.stats.counts import Counts, with_values


class _Sum:
    """Σ f(P) over the terms that are there, plus Σ f(1 − P) over those that are absent."""

    def __init__(self, f: Callable[[Floats], Floats], counts: Counts, cells: csr_matrix, alpha: float) -> None:
        """A cell holds the rows with the term, and as its imaginary part the rows where it is missing."""
        there, absent = map(f, _chances(np.zeros(len(counts.rows)), counts.rows, alpha))
        classes, class_rows = cells.indices, counts.rows[cells.indices]
        rows = _less(class_rows, cells.data.imag)
        seen_there, seen_absent = map(f, _chances(cells.data.real, rows, alpha))
        extra_absent = with_values(cells, seen_absent - absent[classes])
        self._all_absent = (counts.width or len(counts.terms)) * absent + by_class(extra_absent)
        extra = seen_there - there[classes] - extra_absent.data
        self._switch_on = Weights(there - absent, with_values(cells, extra))
        self._absent = Weights(absent, extra_absent) if counts.width else None

    def __call__(self, cells: Occurrences) -> Floats:
        sums = self._switch_on.sum(presence(cells.amounts)) + self._all_absent
        if self._absent and cells.gaps is not None:
            sums -= self._absent.sum(cells.gaps)
        sums[~cells.present] = 0
        return sums


@dataclass(frozen=True)
class BernoulliTable:
    terms: pa.Array
    logs: _Sum
    zeros: _Sum | None  # without smoothing: the number of factors that are 0

    def log_likelihood(self, cells: Occurrences) -> Floats:
        scores = self.logs(cells)
        if self.zeros:
            scores[self.zeros(cells) > 0.5] = -np.inf
        return scores


def table(counts: Counts, context: Context) -> BernoulliTable:
    counts, gaps = split_gaps(counts)
    cells, alpha = counts.documents if gaps is None else counts.documents + 1j * gaps, context.spec.smoothing
    logs = _Sum(lambda p: np.log(np.where(p > 0, p, 1)), counts, cells, alpha)
    zeros = None if alpha else _Sum(lambda p: (p == 0) * 1.0, counts, cells, alpha)
    return BernoulliTable(counts.terms, logs, zeros)


def _chances(holding: Floats, rows: Floats, alpha: float) -> tuple[Floats, Floats]:
    """P and 1 − P. With no rows and no smoothing, both take their limit of one half."""
    smoothing = alpha or (rows == 0) * 1.0
    total = rows + 2 * smoothing
    return (holding + smoothing) / total, (_less(rows, holding) + smoothing) / total


def _less(whole: Floats, part: Floats) -> Floats:
    """whole − part, and exactly 0 where only the order of summing weights sets them apart."""
    return np.where(part < whole * (1 - 1e-12), whole - part, 0)
