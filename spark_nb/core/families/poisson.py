"""log P(x | class) = x · log(rate) − rate − log(x!), with rate = (sum + α) / rows.

All classes share log(x!), so it is left out.
"""

from dataclasses import dataclass

import numpy as np

from spark_nb.core.arrays import Flags, Floats, Ints
from spark_nb.core.families.base import Context, SparseRows
from spark_nb.core.stats.moments import Moments, ratio


@dataclass(frozen=True)
class PoissonTable:
    rate: Floats  # classes × columns
    trained: Flags  # False for a column that had no value at all

    def log_likelihood(self, cells: Floats) -> Floats:
        present = ~np.isnan(cells)
        x = np.where(present, cells, 0)
        log_rate = np.log(np.where(self.rate > 0, self.rate, 1))  # 0 · log 0 is 0
        scores = log_rate @ x - self.rate @ present.astype(np.float64)
        never = (self.rate == 0) & self.trained
        if never.any():
            scores[never @ (x > 0)] = -np.inf
        return scores.T

    @np.errstate(divide="ignore", invalid="ignore")
    def contributions(self, cells: Floats, first: Ints, second: Ints) -> SparseRows:
        x = cells.T
        one, other = (np.where(x > 0, x * np.log(self.rate[k]), 0 * x) - self.rate[k] for k in (first, second))
        return SparseRows.of_matrix(np.where(np.isnan(one - other), 0, one - other).T, np.arange(len(cells)))

    def draw(self, classes: Ints, random: "np.random.Generator") -> Floats:
        return np.where(self.trained, random.poisson(self.rate[classes]), np.nan).T


def table(moments: Moments, context: Context) -> PoissonTable:
    all_rows, all_mean, _ = moments.pooled()
    seen = moments.weight > 0  # a class with no value in a column takes the column's overall rate
    rows, mean = np.where(seen, moments.weight, all_rows), np.where(seen, moments.mean, all_mean)
    # As a class decays away, α / rows grows without bound. Long before this cap, the class is out of the running.
    pseudo_rate = ratio(np.full(rows.shape, alpha := context.spec.smoothing), np.maximum(rows, alpha * 1e-200))
    return PoissonTable(mean + pseudo_rate * (rows > 0), all_rows > 0)
