"""The components of categories, histograms and pairs. A value, or a bin, scores log(n / p + m).

Here n is its count in the class, p the class's share of the rows, and m a few pseudo-rows that fall as the classes do.
They shrink a rare value toward no evidence. A histogram has such a table for each of several resolutions.
"""

from collections import defaultdict
from typing import Any

import numpy as np

from spark_nb.core.arrays import Floats
from spark_nb.core.families.base import Context, Table
from spark_nb.core.families.discrete import TermTable
from spark_nb.core.families.grid import Grid
from spark_nb.core.families.histogram import HistogramTable, Layer, quantile_bins
from spark_nb.core.families.log_table import SparseLogTable
from spark_nb.core.kinds.base import Encoder
from spark_nb.core.kinds.histogram import HistogramEncoder, scored_elsewhere
from spark_nb.core.matrices import CsrMatrix, csr_matrix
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


def shrunk_log_ratios(n: CsrMatrix, class_weights: Floats) -> CsrMatrix:
    """log(n / p + m), less the log m that all classes share, and so 0 wherever n is."""
    shares = ratio(class_weights, class_weights.sum(keepdims=True))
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
        return TermTable(counts.terms, SparseLogTable(np.zeros(len(counts.classes)), values, short_rows=True))


class HistogramComponents(Components):
    """A pair's components leave out what its columns say alone, where those are scored elsewhere.

    The columns' own weights then keep their meaning in an explanation, and stay right where the pair is missing.
    """

    def __init__(self, histogram: Histogram, context: Context) -> None:
        self._histogram, self._classes, axes = histogram, len(histogram.classes), range(len(histogram.axes))
        self._layers: dict[str, list[Layer]] = defaultdict(list)
        parts = [(1.0, axes), *((-1.0, [axis]) for axis in np.flatnonzero(scored_elsewhere(context)))]
        for step, count in enumerate(_RESOLUTIONS[len(axes)]):
            bins = [quantile_bins(histogram, axis, count, tails=step > 0) for axis in axes]
            for sign, used in parts:
                grid = Grid(histogram, [own if axis in used else None for axis, own in enumerate(bins)])
                values = shrunk_log_ratios(grid.counts(histogram), histogram.class_weights)
                self._layers[f"{count} bins"].append(Layer(grid, values * sign))
        self._finest = self._layers[f"{count} bins"][0].grid
        if not any(len(axis.texts) for axis in histogram.axes):
            bins = [quantile_bins(histogram, axis, _BELL_BINS[len(axes)], tails=True) for axis in axes]
            for sign, used in parts:
                grid = Grid(histogram, [own if axis in used else None for axis, own in enumerate(bins)], complete=True)
                for name, curve in _bell_curves(histogram, grid).items():
                    self._layers[name].append(Layer(grid, csr_matrix(sign * curve)))
        self.names, self.encoder = list(self._layers), HistogramEncoder(histogram, context, self._finest)
        self.encoder.derived_bytes = sum(12 * values.nnz for own in self._layers.values() for _, values in own)

    def table(self, weights: Floats) -> HistogramTable:
        return self._table_of(self._weighted_layers(weights))

    def weighted(self, weights: Floats) -> tuple[Encoder, Table]:
        by_axes = defaultdict(list)
        for layer in self._weighted_layers(weights):
            by_axes[tuple(layer.grid.bins)].append(layer)
        return self.encoder, self._table_of([layer for own in by_axes.values() for layer in self._summed(own)])

    def _weighted_layers(self, weights: Floats) -> list[Layer]:
        used = ((own, weight) for own, weight in zip(self._layers.values(), weights, strict=True) if weight)
        return [Layer(grid, values * weight) for own, weight in used for grid, values in own]

    def _table_of(self, layers: list[Layer]) -> HistogramTable:
        return HistogramTable(layers, np.zeros(self._classes), self._finest)

    def _summed(self, layers: list[Layer]) -> list[Layer]:
        """Where the cuts of these layers together leave few cells, each gets its sum, and a row needs one look-up."""
        axes, used = range(len(self._histogram.axes)), layers[0].grid.bins
        cuts = {axis: np.any([np.diff(grid.bins[axis], prepend=-1) for grid, _ in layers], axis=0) for axis in used}
        if not 0 < np.prod([own.sum() for own in cuts.values()], dtype=float) * self._classes <= _SUMMED_CELLS:
            return layers
        grid = Grid(
            self._histogram, [cuts[axis].cumsum() - 1 if axis in used else None for axis in axes], complete=True
        )
        keys = np.meshgrid(*(np.flatnonzero(cuts.get(axis, True)) for axis in axes), indexing="ij")
        return [Layer(grid, csr_matrix(self._table_of(layers).log_likelihood(np.reshape(keys, (len(axes), -1)))))]


def _bell_curves(histogram: Histogram, grid: Grid) -> dict[str, Floats]:
    """Cells × classes: Gaussians on the bins' normal scores, with one covariance for all classes, and one for each.

    They have few parameters, and so serve where the rows are too few for bins. `grid` lists all of its cells.
    """
    n = grid.counts(histogram)
    from scipy.special import ndtri  # here, or every worker would load it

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
