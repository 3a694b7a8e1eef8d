"""The Gaussian table, for vectors of which most slots are 0.

log P(x) = log P(0) + x · mean / σ² − x² / 2σ², so a row costs only its stored values. Where 0 is far from a class's
mean, those terms would cancel each other's digits. Such slots, which are hardly ever 0, are scored as dense columns.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from spark_nb.core.arrays import Flags, Floats, Ints
from spark_nb.core.columns.base import TermIds
from spark_nb.core.columns.vectors import dense_chunks
from spark_nb.core.families.gaussian import GaussianTable
from spark_nb.core.matrices import csr_matrix

_NEAR = 10.0  # in the units of `GaussianTable.scale`
_LARGEST = 1e75  # of a value and of a scale, so that no product overflows


@dataclass(frozen=True)
class SparseGaussianTable(GaussianTable):
    """`log_likelihood` takes the stored entries. `contributions` takes dense chunks, as zeros contribute too."""

    def log_likelihood(self, cells: TermIds) -> Floats:  # type: ignore[override]
        (near, far, dense), shape = self._parts, (len(cells.present), len(self.constants))
        stored = csr_matrix((cells.amounts, cells.ids, cells.indptr), shape=shape)
        x, (linear, quadratic, at_zero) = stored[:, near], self._coefficients
        missing = np.isnan(x.data)
        values = np.clip(np.where(missing, 0, x.data), -_LARGEST, _LARGEST)
        scores = np.outer(cells.present, at_zero.sum(axis=0))
        for data, weights in ((values, linear), (values * values, quadratic), (-1.0 * missing, at_zero)):
            if data.any():
                scores += csr_matrix((data, x.indices, x.indptr), shape=x.shape) @ weights
        if len(far):
            x = stored[:, far]
            chunks = dense_chunks(TermIds(x.indptr, x.indices, cells.present, x.data), len(far))
            scores += np.concatenate([dense.log_likelihood(chunk) for chunk in chunks])
        return scores

    @cached_property
    def _is_near(self) -> Flags:
        return np.logical_and.reduce((np.abs(self.mean) <= _NEAR / self.scale) & (self.scale <= _LARGEST))

    @cached_property
    def _parts(self) -> tuple[Ints, Ints, GaussianTable]:
        far = np.flatnonzero(~self._is_near)
        dense = GaussianTable(np.arange(len(far)), self.mean[:, far], self.variance[:, far], self.constants[far])
        return self.used[self._is_near], self.used[far], dense

    @cached_property
    def _coefficients(self) -> tuple[Floats, Floats, Floats]:
        """Near slots × classes: the factors of x and of x², and log P(0)."""
        mean, scale, log_peak = (part.T[self._is_near] for part in (self.mean, self.scale, self.log_peak))
        return 2 * mean * scale**2, -(scale**2), log_peak - (mean * scale) ** 2
