"""log P(x | class) = −(x − mean)² / 2σ² − log(2πσ²) / 2"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from spark_nb.core.arrays import Floats, Ints
from spark_nb.core.families.base import Context, SparseRows
from spark_nb.core.stats.moments import Moments, ratio
from spark_nb.errors import InputError

_ROUNDING = 2.0**-51  # equal values can seem this far apart, relatively, once their means were merged
_CELLS_AT_ONCE = 1 << 17  # so that the passes for all classes run in the processor's cache


@dataclass(frozen=True)
class GaussianTable:
    used: Ints  # the columns that are not constant
    mean: Floats  # classes × used columns
    variance: Floats
    constants: Floats  # for all columns: the one value, or NaN if there was none

    @cached_property
    def scale(self) -> Floats:
        return np.sqrt(0.5 / self.variance)

    @cached_property
    def log_peak(self) -> Floats:
        return -0.5 * (np.log(2 * np.pi) + np.log(self.variance))

    @np.errstate(over="ignore")  # a value absurdly far from a class is impossible under it
    def log_likelihood(self, cells: Floats) -> Floats:
        scale, log_peak = self.scale, self.log_peak
        scores = np.empty((len(self.mean), cells.shape[1]))
        step = max(16, _CELLS_AT_ONCE // max(len(self.used), 1))
        for start in range(0, cells.shape[1], step):
            x, out = cells[self.used, start : start + step], scores[:, start : start + step]
            missing, z = np.isnan(x), np.empty_like(x)
            gaps = missing.any()
            out[:] = np.einsum("kc,cr->kr", log_peak, ~missing) if gaps else log_peak.sum(axis=1)[:, None]
            for k, mean in enumerate(self.mean):
                np.subtract(x, mean[:, None], out=z)
                z *= scale[k, :, None]
                if gaps:
                    z[missing] = 0
                out[k] -= np.einsum("cr,cr->r", z, z)
        return scores.T

    @np.errstate(over="ignore", invalid="ignore")
    def contributions(self, cells: Floats, first: Ints, second: Ints) -> SparseRows:
        x = cells[self.used].T
        one, other = (self.log_peak[k] - ((x - self.mean[k]) * self.scale[k]) ** 2 for k in (first, second))
        return SparseRows.of_matrix(np.where(np.isnan(one - other), 0, one - other).T, self.used)

    def draw(self, classes: Ints, random: np.random.Generator) -> Floats:
        values = np.repeat(self.constants[:, None], len(classes), axis=1)
        values[self.used] = random.normal(self.mean[classes], np.sqrt(self.variance[classes])).T
        return values


def overall_variance(moments: Moments) -> Floats:
    weight, _, squares = moments.pooled()
    return ratio(squares, weight) * (moments.low < moments.high)


@np.errstate(over="ignore")
def table(moments: Moments, context: Context) -> GaussianTable:
    spec, names = context.spec, context.group.columns
    all_weight, all_mean, all_squares = moments.pooled()
    used = np.flatnonzero(moments.low < moments.high)
    if len(overflowed := used[~np.isfinite(all_squares[used])]):
        name = names[min(overflowed[0], len(names) - 1)]
        raise InputError(f"column {name!r} holds values so large that their variance overflows; rescale it")
    seen = moments.weight > 0
    weight = np.where(seen, moments.weight, all_weight)
    if spec.variance == "sample":
        weight = np.where(weight > 1 + 1e-12, weight - 1, weight)
    variance = ratio(np.where(seen, moments.squares, all_squares), weight)[:, used]
    widest = spec.variance_floor == "widest"
    if not widest:  # a class whose values are all equal would be a spike that outvotes every other column
        within = ratio(moments.squares.sum(axis=0), all_weight)[used]
        rounding = (_ROUNDING * moments.mean[:, used]) ** 2
        constant = seen[:, used] & (variance <= np.maximum(rounding, _ROUNDING * 1e-3 * within))
        variance = np.where(constant, within, variance)
    variance += spec.var_smoothing * (context.widest_variance if widest else overall_variance(moments)[used])
    # With varSmoothing 0, a class whose values are all equal is a spike, not a division by zero.
    variance = np.maximum(variance, np.finfo(float).tiny)
    constants = np.where(all_weight > 0, moments.low, np.nan)
    return GaussianTable(used, np.where(seen, moments.mean, all_mean)[:, used], variance, constants)
