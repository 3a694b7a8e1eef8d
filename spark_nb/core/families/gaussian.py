"""log P(x | class) = −(x − mean)² / 2σ² − log(2πσ²) / 2

Multiplied out around a centre, that is one product of matrices for all classes. Where a class's mean is far from the
centre, the terms would cancel each other's digits, so such a column is scored class by class.
"""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from spark_nb.core.arrays import Flags, Floats, Ints
from spark_nb.core.families.base import Context, SparseRows
from spark_nb.core.stats.moments import Moments, ratio
from spark_nb.errors import InputError

_ROUNDING = 2.0**-51  # equal values can seem this far apart, relatively, once their means were merged
_CELLS_AT_ONCE = 1 << 17  # so that all passes run in the processor's cache
_NEAR = 10.0  # in the units of `GaussianTable.scale`. It costs at most two digits
_MOST_SCALE = 1e50  # within which, either way, no factor overflows or vanishes


class Polynomial(NamedTuple):
    """log P(x) = log P(centre) + a · y + b · y², with y = x − centre"""

    columns: Ints
    centre: Floats  # columns × 1
    factors: Floats  # for each class, the a of all columns and then their b
    at_centre: Floats  # classes × columns

    def evaluate(self, x: Floats, out: Floats) -> None:
        """From these columns × rows to classes × rows."""
        y, squares = powers = np.empty((2, *x.shape))
        if (gaps := _find_gaps(np.subtract(x, self.centre, out=y))) is not None:
            y[gaps] = 0
        np.square(y, out=squares)
        np.matmul(self.factors, powers.reshape(-1, x.shape[1]), out=out)
        out += _sum_present(self.at_centre, gaps)


def _find_gaps(x: Floats) -> Flags | None:
    return missing if np.count_nonzero(missing := np.isnan(x)) else None


def _sum_present(by_column: Floats, gaps: Flags | None) -> Floats:
    """For each class and row, the sum over the columns that are not missing."""
    return np.add.reduce(by_column, axis=1, keepdims=True) if gaps is None else by_column @ (1.0 - gaps)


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

    @np.errstate(over="ignore", invalid="ignore")
    def log_likelihood(self, cells: Floats) -> Floats:
        scores, (polynomial, far) = np.empty((len(self.mean), cells.shape[1])), self._parts
        step = max(16, _CELLS_AT_ONCE // max(len(self.used), 1))
        for start in range(0, cells.shape[1], step):
            x, out = cells[:, start : start + step], scores[:, start : start + step]
            polynomial.evaluate(x.take(polynomial.columns, axis=0) if len(polynomial.columns) < len(x) else x, out)
            if len(far):
                out += self._class_by_class(x[self.used[far]], far)
            if not math.isfinite(out.sum()):  # a square has overflowed, which it may not once it is scaled
                out[:] = self._class_by_class(x[self.used], np.arange(len(self.used)))
        return scores.T

    @np.errstate(over="ignore")  # a value absurdly far from a class is impossible under it
    def _class_by_class(self, x: Floats, among_used: Ints) -> Floats:
        """Classes × rows, by the formula as it stands."""
        gaps, z = _find_gaps(x), np.empty_like(x)
        scores = np.zeros((len(self.mean), x.shape[1])) + _sum_present(self.log_peak[:, among_used], gaps)
        for score, mean, scale in zip(scores, self.mean[:, among_used], self.scale[:, among_used], strict=True):
            np.subtract(x, mean[:, None], out=z)
            z *= scale[:, None]
            if gaps is not None:
                z[gaps] = 0
            score -= np.einsum("cr,cr->r", z, z)
        return scores

    def _centre(self) -> Floats:
        """It is closest to the narrowest classes, which have the least room."""
        return np.average(self.mean, axis=0, weights=self.variance.min(axis=0) / self.variance)

    @cached_property
    @np.errstate(over="ignore", invalid="ignore")
    def _parts(self) -> tuple[Polynomial, Ints]:
        """The polynomial of the columns that are near their centre, and where the others are among the used."""
        offset = (self.mean - (centre := self._centre())) * self.scale
        near = ((np.abs(offset) <= _NEAR) & (self.scale <= _MOST_SCALE) & (self.scale >= 1 / _MOST_SCALE)).all(axis=0)
        offset, scale = offset[:, near], self.scale[:, near]
        factors, at_centre = np.hstack([2 * offset * scale, -(scale**2)]), self.log_peak[:, near] - offset**2
        return Polynomial(self.used[near], centre[near, None], factors, at_centre), np.flatnonzero(~near)

    @np.errstate(over="ignore", invalid="ignore")
    def contributions(self, cells: Floats, first: Ints, second: Ints) -> SparseRows:
        x = cells[self.used].T
        one, other = (self.log_peak[k] - ((x - self.mean[k]) * self.scale[k]) ** 2 for k in (first, second))
        return SparseRows.of_matrix(np.where(np.isnan(one - other), 0, one - other).T, self.used)

    def draw(self, classes: Ints, random: "np.random.Generator") -> Floats:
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
