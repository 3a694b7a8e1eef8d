"""The components of categories, histograms and pairs. A value, or a bin, scores log(n / p + m).

Here n is its count in the class, p the class's share of the rows, and m a few pseudo-rows that fall as the classes do.
They shrink a rare value toward no evidence. A histogram has such a table for each of several resolutions.
"""

from typing import Any

import numpy as np
from scipy.sparse import csr_matrix
from scipy.special import ndtri

from spark_nb.core.arrays import Floats
from spark_nb.core.families.base import Context, Table
from spark_nb.core.families.discrete import TermTable
from spark_nb.core.families.histogram import Grid, HistogramTable, Layer, quantile_bins
from spark_nb.core.families.log_table import SparseLogTable
from spark_nb.core.kinds.base import Encoder
from spark_nb.core.kinds.histogram import HistogramEncoder
from spark_nb.core.stats import Counts
from spark_nb.core.stats.counts import by_class, by_term, with_values
from spark_nb.core.stats.histogram import Histogram
from spark_nb.core.stats.moments import ratio
from spark_nb.core.stats.shards import frequent_first
from spark_nb.core.weighting.base import Components

_PSEUDO_ROWS = 5.0
_SUMMED_CELLS = 1 << 16  # cells × classes
_BELL_BINS, _LEAST_VARIANCE, _BELL_LIMIT = {1: 128, 2: 16}, 0.01, 8.0
_RESOLUTIONS = {1: (4, 16, 128), 2: (6, 24, 96)}  # the bins on each axis, by the number of axes


def shrunk_log_ratios(n: csr_matrix, class_weights: Floats) -> csr_matrix:
    """log(n / p + m), less the log m that all classes share, and so 0 wherever n is."""
    shares = ratio(class_weights, class_weights.sum())
    return with_values(n, np.log1p(ratio(n.data, shares[n.indices] * _PSEUDO_ROWS)))


class CategoryComponents(Components):
    names = ("values",)

    def __init__(self, statistic: Counts, context: Context) -> None:
        kind: Any = context.group.kind
        self._counts = counts = frequent_first(statistic)
        self.encoder = kind.encoder(counts, context, counts.terms)

    def table(self, weights: Floats) -> TermTable:
        counts = self._counts
        values = shrunk_log_ratios(counts.totals, counts.class_weights) * weights[0]
        return TermTable(counts.terms, SparseLogTable(np.zeros(len(counts.classes)), values))


class HistogramComponents(Components):
    def __init__(self, histogram: Histogram, context: Context) -> None:
        axes, class_weights = range(len(histogram.axes)), histogram.class_weights
        self._histogram = histogram
        self._layers: dict[str, Layer] = {}
        for step, count in enumerate(_RESOLUTIONS[len(axes)]):
            grid = Grid(histogram, [quantile_bins(histogram, axis, count, tails=step > 0) for axis in axes])
            self._layers[f"{count} bins"] = Layer(grid, shrunk_log_ratios(grid.counts(histogram), class_weights))
        if not any(len(axis.texts) for axis in histogram.axes):
            count = _BELL_BINS[len(axes)]
            whole = Grid(histogram, [quantile_bins(histogram, axis, count, tails=True) for axis in axes], complete=True)
            curves = _bell_curves(histogram, whole)
            self._layers |= {name: Layer(whole, csr_matrix(values)) for name, values in curves.items()}
        self.names, self._finest, self._classes = list(self._layers), grid, len(histogram.classes)
        self.encoder = HistogramEncoder(histogram, context, grid)
        self.encoder.derived_bytes = sum(12 * values.nnz for _, values in self._layers.values())

    def weighted(self, weights: Floats) -> tuple[Encoder, Table]:
        """Where the cuts of all layers together leave few cells, each gets its sum, and a row needs one look-up."""
        table, grids = self.table(weights), [grid for grid, _ in self._layers.values()]
        cuts = [np.any([np.diff(grid.bins[axis], prepend=-1) for grid in grids], axis=0) for axis in self._finest.bins]
        if not 0 < np.prod([np.count_nonzero(own) for own in cuts], dtype=float) * self._classes <= _SUMMED_CELLS:
            return self.encoder, table
        grid = Grid(self._histogram, [own.cumsum() - 1 for own in cuts], complete=True)
        keys = np.array(np.meshgrid(*map(np.flatnonzero, cuts), indexing="ij")).reshape(len(cuts), -1)
        summed = Layer(grid, csr_matrix(table.log_likelihood(keys)))
        return self.encoder, HistogramTable([summed], np.zeros(self._classes), self._finest)

    def table(self, weights: Floats) -> HistogramTable:
        layers = [
            Layer(grid, values * w) for (grid, values), w in zip(self._layers.values(), weights, strict=True) if w
        ]
        return HistogramTable(layers, np.zeros(self._classes), self._finest)


def _bell_curves(histogram: Histogram, grid: Grid) -> dict[str, Floats]:
    """Cells × classes: Gaussians on the bins' normal scores, with one covariance for all classes, and one for each.

    They have few parameters, and so serve where the rows are too few for bins. `grid` lists all of its cells.
    """
    n = grid.counts(histogram)
    rows, sizes = by_term(n), by_class(n)
    scores = []
    for bins in np.unravel_index(np.arange(len(grid)), grid.shape):
        marginal = np.bincount(bins, rows)
        scores.append(ndtri(np.clip((marginal.cumsum() - marginal / 2) / (rows.sum() or 1), 1e-4, 1 - 1e-4))[bins])
    z = np.column_stack(scores)
    z -= rows @ z / (rows.sum() or 1)
    axes, sums = z.shape[1], n.T @ z
    means = sums / (sizes[:, None] + _PSEUDO_ROWS)
    products = (n.T @ (z[:, :, None] * z[:, None, :]).reshape(len(z), -1)).reshape(-1, axes, axes)
    squares = products - sums[:, :, None] * means[:, None, :]
    pooled = squares.sum(axis=0) / (rows.sum() or 1) + _LEAST_VARIANCE * np.eye(axes)
    own = (squares + _PSEUDO_ROWS * pooled) / (sizes[:, None, None] + _PSEUDO_ROWS) + _LEAST_VARIANCE * np.eye(axes)
    curves, gaps = {}, z[:, None, :] - means
    for name, covariances in (("trend", np.broadcast_to(pooled, own.shape)), ("bell", own)):
        logs = (
            -(np.einsum("cka,kab,ckb->ck", gaps, np.linalg.inv(covariances), gaps) + np.linalg.slogdet(covariances)[1])
            / 2
        )
        curves[name] = np.maximum(logs - logs.max(axis=1, keepdims=True), -_BELL_LIMIT)
    return curves
