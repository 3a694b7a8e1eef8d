"""P(bin | class) = (n + α) / (the class's non-missing rows + α·B), over B quantile bins, or B cells of a pair.

The bins are derived from the histogram's keys, so they move as the model learns. Where a crossed column is also scored
elsewhere, its marginal is divided out of the pair: P(a, b) / P(a) is the chain rule, and `a` counts once.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from spark_nb.core.arrays import Floats, Ints, offsets_of, ones
from spark_nb.core.families.base import SparseRows
from spark_nb.core.families.grid import CellIndex, Grid
from spark_nb.core.families.log_table import SparseLogTable
from spark_nb.core.matrices import CsrMatrix, csr_matrix, vstack
from spark_nb.core.stats.counts import by_class, with_values
from spark_nb.core.stats.histogram import Histogram

_MOST_BINS = {1: 128, 2: 32}  # by the number of axes


def quantile_bins(histogram: Histogram, axis: int, count: int, tails: bool = False) -> Ints:
    """The bin of each key of one axis. A text is a bin of its own, and so is each of few numbers.

    With `tails`, the quantiles of the keys cut too. They divide what lies beside a value that most rows have.
    """
    numbers, texts = len(histogram.axes[axis].numbers), len(histogram.axes[axis].texts)
    starts = np.ones(numbers + texts, bool)
    if numbers > count:
        running = histogram.marginal(axis)[:numbers].cumsum()
        # A cut goes to the nearer end of the key that it falls in. Rounding hides the order of summing.
        middles = np.round((running + np.append(0, running[:-1])) / 2 / (running[-1] or 1), 9)
        shares = np.arange(1, count) / count
        starts[1:numbers] = False
        starts[np.clip(np.searchsorted(middles, shares), 1, numbers - 1)] = True
        if tails:
            starts[(shares * numbers).astype(int)] = True
    return starts.cumsum() - 1


def default_bins(histogram: Histogram) -> list[Ints]:
    """The Rice rule, 2·rows^(1/3), for the rows of two average classes. A pair's axes have the fourth root."""
    axes = len(histogram.axes)
    amount = max(float(histogram.weights.sum()), *(axis.size for axis in histogram.axes))
    rows = amount * 2 / max(len(histogram.classes), 2)
    count = int(np.clip(2 * round(rows ** (1 / (2 + axes))), 4, _MOST_BINS[axes]))
    return [quantile_bins(histogram, axis, count, tails=axes == 1) for axis in range(axes)]


class Layer(NamedTuple):
    grid: Grid
    values: CsrMatrix  # cells × classes


class HistogramTable:
    """The sum of its layers. The cells are keys, axes × rows, with -1 for a row that is no evidence."""

    def __init__(self, layers: Sequence[Layer], base: Floats, named_by: Grid, zeros: Layer | None = None) -> None:
        """`base` is added once. Without smoothing, `zeros` has 1 where a class has seen the cell."""
        self._cells, self._base, self._named_by = CellIndex([layer.grid for layer in layers]), base, named_by
        self._has_base, nothing = base.any(), np.zeros(len(base))
        stacked = vstack([csr_matrix((0, len(base))), *(layer.values for layer in layers)])
        self._weights = SparseLogTable(nothing, stacked, short_rows=True)  # with no base, an empty cell adds nothing
        self._zeros = zeros and (CellIndex([zeros.grid]), SparseLogTable(nothing, zeros.values))

    def log_likelihood(self, cells: Ints) -> Floats:
        if not self._cells.grids:
            return np.zeros((cells.shape[1], len(self._base)))
        scores = self._weights.sum(_as_rows(self._cells.find(cells)))
        if self._has_base:
            scores += (self._base[:, None] * (cells[0] >= 0)).T
        if self._zeros:
            index, seen = self._zeros
            scores[(seen.sum(_as_rows(index.find(cells))) < 0.5) & (cells[0] >= 0)[:, None]] = -np.inf
        return scores

    def contributions(self, cells: Ints, first: Ints, second: Ints) -> SparseRows:
        known = cells[0] >= 0
        keys, first, second = cells[:, known], first[known], second[known]
        values = self._base[first] - self._base[second]
        for terms in self._cells.find(keys).T if self._cells.grids else ():
            values += self._weights.at(terms, first) - self._weights.at(terms, second)
        if self._zeros:
            index, seen = self._zeros
            terms = index.find(keys)[:, 0]
            ruling = seen.at(terms, first) - seen.at(terms, second)
            values = np.where(ruling != 0, np.copysign(np.inf, ruling), values)
        return SparseRows(values, self._named_by.flat(keys), offsets_of(known))


def table(histogram: Histogram, grid: Grid, alpha: float, scored_elsewhere: Sequence[bool]) -> HistogramTable:
    joint, base = _log_probabilities(histogram, grid, alpha)
    layers = [joint]
    for axis in np.flatnonzero(scored_elsewhere):
        marginal = Grid(histogram, [bins if other == axis else None for other, bins in grid.bins.items()])
        layer, its_base = _log_probabilities(histogram, marginal, alpha)
        layers.append(Layer(marginal, -layer.values))
        base = base - its_base
    zeros = None if alpha else Layer(grid, with_values(joint.values, np.ones(joint.values.nnz)))
    return HistogramTable(layers, base, grid, zeros)


def _log_probabilities(histogram: Histogram, grid: Grid, alpha: float) -> tuple[Layer, Floats]:
    """A sparse part, and what each class adds to it."""
    n = grid.counts(histogram)
    total = by_class(n) + alpha * max(len(grid), 1)
    if alpha:
        return Layer(grid, with_values(n, np.log(n.data + alpha) - np.log(alpha))), np.log(alpha) - np.log(total)
    return Layer(grid, with_values(n, np.log(n.data))), -np.log(np.where(total > 0, total, 1))


def _as_rows(terms: Ints) -> SparseRows:
    return SparseRows(ones(terms.size), terms.ravel(), np.arange(0, terms.size + 1, terms.shape[1]))
