"""The components of categories, histograms and pairs. A value, or a bin, scores log(n / p + m).

Here n is its count in the class, p the class's share of the rows, and m a few pseudo-rows that fall as the classes do.
They shrink a rare value toward no evidence. A histogram has such a table for each of several resolutions.
"""

from typing import Any

import numpy as np
from scipy.sparse import csr_matrix
from scipy.special import ndtri

from spark_nb.core.arrays import Floats
from spark_nb.core.families.base import Context
from spark_nb.core.families.discrete import TermTable
from spark_nb.core.families.histogram import Grid, HistogramTable, Layer, quantile_bins
from spark_nb.core.families.log_table import SparseLogTable
from spark_nb.core.kinds.histogram import HistogramEncoder
from spark_nb.core.stats import Counts
from spark_nb.core.stats.counts import by_class, by_term, with_values
from spark_nb.core.stats.histogram import Histogram
from spark_nb.core.stats.moments import ratio
from spark_nb.core.stats.shards import frequent_first
from spark_nb.core.weighting.base import Components

_PSEUDO_ROWS = 5.0
_RESOLUTIONS = {1: (4, 16, 128), 2: (6, 24)}  # the bins on each axis, by the number of axes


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
        self._layers: dict[str, Layer] = {}
        for step, count in enumerate(_RESOLUTIONS[len(axes)]):
            grid = Grid(histogram, [quantile_bins(histogram, axis, count, tails=step > 0) for axis in axes])
            self._layers[f"{count} bins"] = Layer(grid, shrunk_log_ratios(n := grid.counts(histogram), class_weights))
        if len(axes) == 1:
            self._layers |= {name: Layer(grid, csr_matrix(values)) for name, values in _bell_curves(n).items()}
        self.names, self._finest, self._classes = list(self._layers), grid, len(histogram.classes)
        self.encoder = HistogramEncoder(histogram, context, grid)

    def table(self, weights: Floats) -> HistogramTable:
        layers = [
            Layer(grid, values * w) for (grid, values), w in zip(self._layers.values(), weights, strict=True) if w
        ]
        return HistogramTable(layers, np.zeros(self._classes), self._finest)


def _bell_curves(n: csr_matrix) -> dict[str, Floats]:
    """Bins × classes: Gaussians on the bins' normal scores, with one variance for all classes, and with one for each.

    They have few parameters, and so serve where the rows are too few for bins.
    """
    rows, sizes = by_term(n), by_class(n)
    z = ndtri(np.clip(ratio(rows.cumsum() - rows / 2, rows.sum()), 1e-4, 1 - 1e-4))
    z -= ratio(z @ rows, rows.sum())
    means = (n.T @ z) / (sizes + _PSEUDO_ROWS)
    overall = float(ratio(z**2 @ rows, rows.sum())) or 1.0
    squares = np.maximum(n.T @ z**2 - 2 * means * (n.T @ z) + means**2 * sizes, 0)
    variances = (squares + _PSEUDO_ROWS * overall) / (sizes + _PSEUDO_ROWS)
    bell = -((z[:, None] - means) ** 2 / variances + np.log(variances)) / 2
    return {"trend": np.outer(z, means) - means**2 / 2, "bell": np.maximum(bell - bell.max(axis=1, keepdims=True), -8)}
