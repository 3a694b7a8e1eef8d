"""What a family is given, and what it gives back."""

from typing import Any, NamedTuple, Protocol

import numpy as np

from spark_nb.core.arrays import Floats, Ints, offsets_of
from spark_nb.core.spec import FeatureGroup, Spec
from spark_nb.core.stats.remainder import Remainder


class Context(NamedTuple):
    spec: Spec
    group: FeatureGroup
    widest_variance: float = 0.0  # over all the Gaussian columns of the model
    remainder: Remainder | None = None
    few_rows: bool = False  # the table will score so few rows that making it quicker would not pay

    @property
    def term_weight(self) -> str:
        return self.spec.term_weight if self.group.kind.prunable else "count"


class SparseRows(NamedTuple):
    """Rows × features, sparse: row i holds the entries from indptr[i] up to indptr[i + 1]."""

    values: Floats
    features: Ints
    indptr: Ints

    @classmethod
    def of_matrix(cls, values: Floats, features: Ints) -> "SparseRows":
        """From features × rows."""
        count = values.shape[1]
        return cls(values.T.ravel(), np.tile(features, count), np.arange(count + 1) * len(features))

    def rows(self, start: int, stop: int) -> "SparseRows":
        indptr = self.indptr[start : stop + 1]
        return SparseRows(
            self.values[indptr[0] : indptr[-1]], self.features[indptr[0] : indptr[-1]], indptr - indptr[0]
        )

    def columns(self, start: int, stop: int) -> "SparseRows":
        keep = (self.features >= start) & (self.features < stop)
        return SparseRows(self.values[keep], self.features[keep] - start, offsets_of(keep)[self.indptr])


class Table(Protocol):
    def log_likelihood(self, cells: Any) -> Floats:
        """Rows × classes, up to a term that all classes share. A missing cell adds 0.

        `cells` is `EncodedTerms` for a family of `Counts`, and columns × rows for one of `Moments`.
        """

    def contributions(self, cells: Any, first: Ints, second: Ints) -> SparseRows:
        """What each feature adds to the log-odds of each row's `first` class over its `second`."""


def empty_scores(rows: int, classes: int) -> Floats:
    """With few classes, NumPy reduces each row far faster when a class's scores are contiguous."""
    return np.empty((rows, classes), order="F" if classes < 64 else "C")
