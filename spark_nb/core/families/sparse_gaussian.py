"""The Gaussian table, for vectors of which most slots are 0.

Its centre is 0, so a row costs only its stored values. Slots that are far from there, and so are hardly ever 0, are
scored as dense columns.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from spark_nb.core.arrays import Floats
from spark_nb.core.columns.base import TermIds
from spark_nb.core.columns.vectors import dense_chunks
from spark_nb.core.families.gaussian import GaussianTable
from spark_nb.core.matrices import csr_matrix

_LARGEST = 1e75  # of a value, so that no product overflows


@dataclass(frozen=True)
class SparseGaussianTable(GaussianTable):
    """`log_likelihood` takes the stored entries. `contributions` takes dense chunks, as zeros contribute too."""

    def log_likelihood(self, cells: TermIds) -> Floats:  # type: ignore[override]
        (polynomial, far), shape = self._parts, (len(cells.present), len(self.constants))
        stored = csr_matrix((cells.amounts, cells.ids, cells.indptr), shape=shape)
        x, (linear, quadratic, at_zero) = stored[:, polynomial.columns], self._by_slot
        missing = np.isnan(x.data)
        values = np.clip(np.where(missing, 0, x.data), -_LARGEST, _LARGEST)
        scores = np.outer(cells.present, at_zero.sum(axis=0))
        for data, weights in ((values, linear), (values * values, quadratic), (-1.0 * missing, at_zero)):
            if data.any():
                scores += csr_matrix((data, x.indices, x.indptr), shape=x.shape) @ weights
        if len(far):
            x = stored[:, self.used[far]]
            chunks = dense_chunks(TermIds(x.indptr, x.indices, cells.present, x.data), len(far))
            scores += np.concatenate([self._class_by_class(chunk, far).T for chunk in chunks])
        return scores

    def _centre(self) -> Floats:
        return np.zeros(len(self.used))

    @cached_property
    def _by_slot(self) -> list[Floats]:
        """Near slots × classes: the factors of x and of x², and log P(0)."""
        polynomial = self._parts[0]
        return [np.ascontiguousarray(part.T) for part in (*np.hsplit(polynomial.factors, 2), polynomial.at_centre)]
