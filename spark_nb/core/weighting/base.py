"""What a group's components offer, and those that any kind of column has."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from spark_nb.core.arrays import Floats, Ints, row_ids
from spark_nb.core.families.base import Context, SparseRows, Table
from spark_nb.core.kinds.base import Encoder

_LARGEST = 1e300
_COLUMN_LIMIT = 12.0  # the most that one numeric column holds against a class. Real tails are heavier than a Gaussian's


class Components(ABC):
    names: Sequence[str]
    encoder: Encoder
    standardised = False  # whether the penalty on a weight is in units of its component's deviation

    @abstractmethod
    def table(self, weights: Floats) -> Table:
        """Σ weight · component, as one table."""

    def weighted(self, weights: Floats) -> tuple[Encoder, Table]:
        return self.encoder, self.table(weights)

    def scores(self, cells: Any) -> Floats:
        """Rows × classes × components."""
        return np.stack([self.table(weights).log_likelihood(cells) for weights in np.eye(len(self.names))], axis=2)


class OwnTable(Components):
    names = ("table",)
    standardised = True

    def __init__(self, statistic: Any, context: Context) -> None:
        self.encoder, self._table = context.group.kind.build(statistic, context)

    def table(self, weights: Floats) -> Table:
        return ScaledTable(self._table, float(weights[0]))


@dataclass(frozen=True)
class ScaledTable:
    unweighted: Table
    weight: float

    def log_likelihood(self, cells: Any) -> Floats:
        return self.weight * np.maximum(self.unweighted.log_likelihood(cells), -_LARGEST)

    def contributions(self, cells: Any, first: Ints, second: Ints) -> SparseRows:
        entries = self.unweighted.contributions(cells, first, second)
        return entries._replace(values=self.weight * np.clip(entries.values, -_LARGEST, _LARGEST))


class ColumnComponents(Components):
    """One for each numeric column of the group."""

    def __init__(self, statistic: Any, context: Context) -> None:
        self.names, self._classes = context.group.columns, len(statistic.classes)
        self.encoder, self._table = context.group.kind.build(statistic, context)

    def table(self, weights: Floats) -> "WeightedColumns":
        return WeightedColumns(self._table, weights, self._classes)

    def scores(self, cells: Floats) -> Floats:
        return self.table(np.ones(len(self.names))).by_column(cells)


@dataclass(frozen=True)
class WeightedColumns:
    unweighted: Table
    weights: Floats
    classes: int

    def by_column(self, cells: Floats) -> Floats:
        """Rows × classes × columns: the log-likelihood, less that of the column's likeliest class."""
        rows = cells.shape[1]
        scores = np.zeros((self.classes, rows, len(cells)))
        for k in range(1, self.classes):
            entries = self.unweighted.contributions(cells, np.full(rows, k), np.zeros(rows, int))
            scores[k, row_ids(entries.indptr), entries.features] = np.clip(entries.values, -_LARGEST, _LARGEST)
        return np.maximum(scores - scores.max(axis=0), -_COLUMN_LIMIT).transpose(1, 0, 2)

    def log_likelihood(self, cells: Floats) -> Floats:
        return np.concatenate([self.by_column(cells[:, rows]) @ self.weights for rows in self._chunks(cells)])

    def contributions(self, cells: Floats, first: Ints, second: Ints) -> SparseRows:
        values = []
        for rows in self._chunks(cells):
            scores = self.by_column(cells[:, rows])
            every = np.arange(len(scores))
            values.append((scores[every, first[rows]] - scores[every, second[rows]]) * self.weights)
        return SparseRows.of_matrix(np.concatenate(values).T, np.arange(len(cells)))

    def _chunks(self, cells: Floats) -> list[slice]:
        step = max(256, (1 << 20) // (self.classes * len(cells)))
        return [slice(start, start + step) for start in range(0, max(cells.shape[1], 1), step)]
