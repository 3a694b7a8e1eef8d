"""What every statistic can do. That is all that training, updates, tuning and storage ask of one."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from typing import ClassVar, Self

import numpy as np
import pyarrow as pa

from spark_nb.core.arrays import Floats, Ints
from spark_nb.errors import InputError

_LEAST_WEIGHT = 1e-200


class Statistic(ABC):
    KIND: ClassVar[str]  # the name under which it is stored
    BY_KIND: ClassVar[dict[str, type["Statistic"]]] = {}
    classes: tuple[str, ...]

    def __init_subclass__(cls) -> None:
        Statistic.BY_KIND[cls.KIND] = cls

    @property
    @abstractmethod
    def table_bytes(self) -> int:
        """About what its log-table takes in a worker."""

    @classmethod
    @abstractmethod
    def merge(cls, parts: Sequence[Self]) -> Self:
        """The statistic of all the parts' rows, whatever their order and grouping."""

    @abstractmethod
    def scaled(self, factor: float) -> Self:
        """As if each row had weighed `factor` times as much."""

    @abstractmethod
    def regrouped(self, classes: Sequence[str], indices: Ints) -> Self:
        """Each class added to the one of `classes` that `indices` names, or left out where that is -1."""

    @abstractmethod
    def to_arrow(self) -> pa.Table: ...

    def to_transit(self) -> pa.Table:
        """A layout that `from_arrow` reads too, and that is never stored. It may trade clarity for speed."""
        return self.to_arrow()

    @classmethod
    @abstractmethod
    def from_arrow(cls, table: pa.Table) -> Self: ...

    def indices_in(self, classes: Sequence[str]) -> Ints:
        """Where each of its classes stands among these."""
        index = {label: i for i, label in enumerate(classes)}
        return np.array([index[label] for label in self.classes], np.int32)

    def aligned(self, classes: Sequence[str]) -> Self:
        """The same statistic over these classes, which include its own."""
        return self if tuple(classes) == self.classes else self.regrouped(classes, self.indices_in(classes))

    def shards(self, count: int) -> Iterator[tuple[int, Self]]:
        """Numbered parts that merge back into this one. A statistic of bounded size stays whole."""
        yield 0, self


def decay(weights: Floats, factor: float) -> Floats:
    """Scaled, but never down to 0: a class that long brings no rows becomes negligible, and stays well defined."""
    if factor < 0:  # a merge then subtracts these rows
        return weights * factor
    return np.maximum(weights * factor, np.minimum(weights, _LEAST_WEIGHT))


def common_width(widths: Iterable[int]) -> int:
    """The size of vector that all parts agree on. A part that has seen no vector has 0."""
    known = sorted(set(widths) - {0})
    if len(known) > 1:
        raise InputError(
            f"the features column holds vectors of size {known[0]} and of size {known[1]}; "
            "build all vectors with the same features"
        )
    return known[0] if known else 0
