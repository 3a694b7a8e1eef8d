"""Weight, mean and centred sum of squares, by class and column.

Raw sums of squares are never formed: they lose the variance when the mean dwarfs the spread.
"""

import json
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import reduce

import numpy as np
import pyarrow as pa

from spark_nb.core.arrays import Floats, Ints, contiguous, run_lengths, run_starts
from spark_nb.core.conversions import to_arrow, to_numpy
from spark_nb.core.stats.base import Statistic, common_width, decay


@dataclass(frozen=True, eq=False)
class Moments(Statistic):
    KIND = "Moments"

    classes: tuple[str, ...]
    weight: Floats  # classes × columns, like the next two
    mean: Floats
    squares: Floats  # Σ weight · (x − mean)²
    low: Floats  # by column, over all classes
    high: Floats

    @classmethod
    @np.errstate(over="ignore", invalid="ignore")  # an overflow is reported when the table is built
    def of(cls, values: Floats, codes: Ints, weights: Floats | None, classes: Sequence[str]) -> "Moments":
        """`values` is columns × rows, with NaN for missing, and `codes` gives each row's class."""
        order = np.argsort(codes.astype(np.uint16), kind="stable")
        codes, x = codes[order], values.take(order, axis=1)
        starts = run_starts(codes)
        sizes = run_lengths(starts, len(codes))
        w = np.ones((1, len(codes))) if weights is None else weights[None, order]
        if (missing := np.isnan(x)).any():
            w, x = np.where(missing, 0, w), np.where(missing, 0, x)

        def by_class(terms: Floats) -> Floats:
            return np.add.reduceat(terms, starts, axis=1)

        weight = np.broadcast_to(by_class(w), (len(x), len(starts)))
        guess = ratio(by_class(w * x), weight)
        x -= np.repeat(guess, sizes, axis=1)
        weighted = w * x
        error = ratio(by_class(weighted), weight)  # what rounding left in the first mean
        squares = np.maximum(by_class(weighted * x) - weight * error**2, 0)
        low = np.fmin.reduce(values, axis=1, initial=np.inf)
        high = np.fmax.reduce(values, axis=1, initial=-np.inf)
        seen = tuple(classes[code] for code in codes[starts])
        return cls(seen, weight.T.copy(), (guess + error).T, squares.T, low, high)

    @property
    def width(self) -> int:
        return len(self.low)

    @property
    def table_bytes(self) -> int:
        return 3 * self.mean.nbytes

    def scaled(self, factor: float) -> "Moments":
        """As if each row had weighed `factor` times as much."""
        return replace(self, weight=decay(self.weight, factor), squares=self.squares * factor)

    def regrouped(self, classes: Sequence[str], indices: Ints) -> "Moments":
        """Each class added to the one of `classes` that `indices` names, or left out where that is -1."""
        total, waiting = self._of_classes((), indices[:0]).aligned(classes), np.flatnonzero(indices >= 0)
        while len(waiting):  # each round takes at most one for each class, and leaves the merging to Chan
            targets, firsts = np.unique(indices[waiting], return_index=True)
            part = self._of_classes([classes[index] for index in targets], waiting[firsts])
            total, waiting = combine(total, part.aligned(classes)), np.delete(waiting, firsts)
        return total

    def _of_classes(self, names: Sequence[str], taken: Ints) -> "Moments":
        return Moments(tuple(names), self.weight[taken], self.mean[taken], self.squares[taken], self.low, self.high)

    def aligned(self, classes: Sequence[str]) -> "Moments":
        """The same moments over these classes, which include its own."""
        if tuple(classes) == self.classes:
            return self
        arrays, indices = np.zeros((3, len(classes), self.width)), self.indices_in(classes)
        for target, source in zip(arrays, (self.weight, self.mean, self.squares), strict=True):
            target[indices] = source
        return replace(self, classes=tuple(classes), weight=arrays[0], mean=arrays[1], squares=arrays[2])

    @np.errstate(over="ignore", invalid="ignore")
    def pooled(self) -> tuple[Floats, Floats, Floats]:
        """Each column's weight, mean and centred sum of squares over all classes."""
        weight = self.weight.sum(axis=0)
        mean = (ratio(self.weight, weight) * self.mean).sum(axis=0)
        between = self.weight * np.where(self.weight > 0, self.mean - mean, 0) ** 2
        return weight, mean, (self.squares + between).sum(axis=0)

    @classmethod
    def merge(cls, parts: Sequence["Moments"]) -> "Moments":
        width = common_width(part.width for part in parts)
        classes = sorted({label for part in parts for label in part.classes})
        return reduce(combine, (part.aligned(classes) for part in parts if part.width == width))

    def to_arrow(self) -> pa.Table:
        columns = {name: getattr(self, name).ravel() for name in ("weight", "mean", "squares")}
        columns |= {name: np.tile(getattr(self, name), len(self.classes)) for name in ("low", "high")}
        facts = {"facts": json.dumps({"classes": self.classes})}
        return pa.table({name: to_arrow(values) for name, values in columns.items()}, metadata=facts)

    @classmethod
    def from_arrow(cls, table: pa.Table) -> "Moments":
        classes = tuple(json.loads(table.schema.metadata[b"facts"])["classes"])
        shape = (len(classes), len(table) // len(classes))
        weight, mean, squares, low, high = (to_numpy(contiguous(column)).reshape(shape) for column in table.columns)
        return cls(classes, weight, mean, squares, low[0], high[0])


@np.errstate(over="ignore", invalid="ignore")
def combine(a: Moments, b: Moments) -> Moments:
    """Chan, Golub and LeVeque's pairwise form of Welford's update, for two parts with the same classes."""
    weight = a.weight + b.weight
    share, gap = ratio(b.weight, weight), b.mean - a.mean
    squares = a.squares + b.squares + a.weight * share * gap * gap
    low, high = np.minimum(a.low, b.low), np.maximum(a.high, b.high)
    return Moments(a.classes, weight, a.mean + share * gap, squares, low, high)


def ratio(top: Floats, bottom: Floats) -> Floats:
    """top / bottom, or 0 where the bottom is 0."""
    return top / np.where(bottom > 0, bottom, np.inf)
