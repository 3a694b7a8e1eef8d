"""The weight of each class in the cells of a grid, which has one axis for a column and two for a crossed pair.

A number is counted under a key: its float64 bits, less the fewest low bits that leave the axis a bounded number of
keys. More rows can only drop more bits, so any order and grouping of merges gives the same grid. A column with few
values stays exact, and the keys adapt to a mean of 1e12 as they do to a long tail.
"""

import json
from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from spark_nb.core import compute as pc
from spark_nb.core.arrays import Floats, Ints, contiguous
from spark_nb.core.conversions import from_strings, to_arrow, to_numpy
from spark_nb.core.stats.base import Statistic, decay
from spark_nb.errors import InputError

MOST_KEYS = {1: 2048, 2: 256}  # on each axis, by the number of axes
MOST_CELLS = 1_000_000
_NO_TEXTS = from_strings([])


def truncate(values: Floats, shift: int) -> Floats:
    """The values without their lowest `shift` bits, and so rounded toward 0."""
    return (values.view(np.int64) >> shift << shift).view(np.float64) + 0.0  # the sum turns −0 into 0


class Axis(NamedTuple):
    """Its keys are the numbers, and after them the texts. In a `Histogram` both are distinct and sorted."""

    numbers: Floats
    shift: int = 0
    texts: pa.Array = _NO_TEXTS

    @property
    def size(self) -> int:
        return len(self.numbers) + len(self.texts)

    def ranges(self) -> tuple[Floats, Floats]:
        """The least and the greatest value that each numeric key stands for."""
        far = (self.numbers.view(np.int64) | (1 << self.shift) - 1).view(np.float64)
        far = np.nan_to_num(far, nan=np.finfo(float).max)
        return np.where(self.numbers <= 0, -np.abs(far), self.numbers), np.where(self.numbers < 0, self.numbers, far)

    def condensed(self, used: Ints, most: int) -> tuple["Axis", Ints]:
        """The axis of the `used` keys, with at most `most` numbers, and where each present key went."""
        is_used = np.bincount(used, minlength=self.size) > 0
        of_numbers, of_texts = np.split(is_used, [len(self.numbers)])
        ordered = np.sort(self.numbers[of_numbers])

        def fits(shift: int) -> bool:
            keys = truncate(ordered, shift)
            return bool(np.count_nonzero(keys[1:] != keys[:-1]) < most)

        shift = self.shift if fits(self.shift) else bisect_left(range(64), True, self.shift, key=fits)
        numbers, texts = np.unique(truncate(ordered, shift)), self.texts.filter(to_arrow(of_texts)).unique().sort()
        indices = np.searchsorted(numbers, truncate(self.numbers, shift))
        return Axis(numbers, shift, texts), np.append(indices, len(numbers) + find_texts(self.texts, texts))


def find_texts(texts: pa.Array, known: pa.Array) -> Ints:
    """The index of each text among the known ones, or -1."""
    if not len(texts):
        return np.zeros(0, np.int64)
    return to_numpy(pc.index_in(texts, known), null=-1).astype(np.int64)


@dataclass(frozen=True, eq=False)
class Histogram(Statistic):
    KIND = "Histogram"

    columns: tuple[str, ...]
    classes: tuple[str, ...]
    axes: tuple[Axis, ...]
    cells: Ints  # a row for each axis, with each entry's key, and a last row with its class
    weights: Floats

    @property
    def class_weights(self) -> Floats:
        return np.bincount(self.cells[-1], self.weights, len(self.classes)).astype(np.float64)

    @property
    def table_bytes(self) -> int:
        return 20 * len(self.weights) + sum(40 * axis.size + axis.texts.nbytes for axis in self.axes)

    def marginal(self, axis: int) -> Floats:
        """The weight of each key of one axis."""
        return np.bincount(self.cells[axis], self.weights, self.axes[axis].size).astype(np.float64)

    def condensed(self) -> "Histogram":
        """The standard form: bounded axes of distinct keys, and one entry for each cell and class, in order."""
        most = MOST_KEYS[len(self.axes)]
        axes, moves = zip(*(axis.condensed(self.cells[i], most) for i, axis in enumerate(self.axes)), strict=True)
        shape = [max(axis.size, 1) for axis in axes] + [max(len(self.classes), 1)]
        flat = np.ravel_multi_index([*(move[self.cells[i]] for i, move in enumerate(moves)), self.cells[-1]], shape)
        if np.prod(shape, dtype=float) <= 8 * len(flat):
            flat, sums = np.flatnonzero(np.bincount(flat)), np.bincount(flat, self.weights)
            weights = sums[flat].astype(np.float64)
        else:
            flat, entry = np.unique(flat, return_inverse=True)
            weights = np.bincount(entry, self.weights).astype(np.float64)
        if len(flat) > MOST_CELLS and np.count_nonzero(np.diff(flat // shape[-1])) >= MOST_CELLS:
            raise InputError(
                f"crossing {' with '.join(map(repr, self.columns))} gives more than {MOST_CELLS:,} distinct pairs; "
                "cross columns that have fewer values"
            )
        return replace(self, axes=axes, cells=np.array(np.unravel_index(flat, shape)), weights=weights)

    @classmethod
    def merge(cls, parts: Sequence["Histogram"]) -> "Histogram":
        classes = tuple(sorted({label for part in parts for label in part.classes}))
        axes, rows = [], []
        for index in range(len(parts[0].axes)):
            axis, keys = _joined([part.axes[index] for part in parts], [part.cells[index] for part in parts])
            axes.append(axis)
            rows.append(keys)
        rows.append(np.concatenate([part.indices_in(classes)[part.cells[-1]] for part in parts]))
        weights = np.concatenate([part.weights for part in parts])
        return cls(parts[0].columns, classes, tuple(axes), np.array(rows), weights).condensed()

    def scaled(self, factor: float) -> "Histogram":
        return replace(self, weights=decay(self.weights, factor))

    def regrouped(self, classes: Sequence[str], indices: Ints) -> "Histogram":
        cells = np.vstack([self.cells[:-1], indices[self.cells[-1]]])
        return replace(self, classes=tuple(classes), cells=cells).take(np.flatnonzero(cells[-1] >= 0))

    def take(self, entries: Ints) -> "Histogram":
        return replace(self, cells=self.cells[:, entries], weights=self.weights[entries]).condensed()

    def to_arrow(self) -> pa.Table:
        """One row, with a list for each array."""
        arrays = {"class": to_arrow(self.cells[-1].astype(np.uint16)), "weight": to_arrow(self.weights)}
        for index, axis in enumerate(self.axes):
            keys, numbers = to_arrow(self.cells[index].astype(np.int32)), to_arrow(axis.numbers)
            arrays |= {f"key_{index}": keys, f"numbers_{index}": numbers, f"texts_{index}": axis.texts}
        lists = {
            name: pa.ListArray.from_arrays(to_arrow(np.array([0, len(values)], np.int32)), values)
            for name, values in arrays.items()
        }
        facts = {"columns": self.columns, "classes": self.classes, "shifts": [axis.shift for axis in self.axes]}
        return pa.table(lists, metadata={"facts": json.dumps(facts)})

    @classmethod
    def from_arrow(cls, table: pa.Table) -> "Histogram":
        facts = json.loads(table.schema.metadata[b"facts"])
        arrays = {name: contiguous(table[name]).values for name in table.column_names}
        axes = tuple(
            Axis(to_numpy(arrays[f"numbers_{index}"]), shift, arrays[f"texts_{index}"])
            for index, shift in enumerate(facts["shifts"])
        )
        rows = [*(f"key_{index}" for index in range(len(axes))), "class"]
        cells = np.array([to_numpy(arrays[name]) for name in rows], np.int64)
        return cls(tuple(facts["columns"]), tuple(facts["classes"]), axes, cells, to_numpy(arrays["weight"]))


def _joined(axes: Sequence[Axis], keys: Sequence[Ints]) -> tuple[Axis, Ints]:
    """One axis with the keys of all, repeats included, and the entries' keys on it."""
    numbers, texts = np.concatenate([axis.numbers for axis in axes]), pa.concat_arrays([axis.texts for axis in axes])
    first_number, first_text, moved = 0, len(numbers), []
    for axis, own in zip(axes, keys, strict=True):
        count = len(axis.numbers)
        moved.append(own + np.where(own < count, first_number, first_text - count))
        first_number, first_text = first_number + count, first_text + len(axis.texts)
    return Axis(numbers, max(axis.shift for axis in axes), texts), np.concatenate(moved)
