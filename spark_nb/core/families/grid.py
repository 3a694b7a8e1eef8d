"""Grids of bins over a histogram's axes, and finding a row's cell in them. Keys come as axes × rows."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np

from spark_nb.core.arrays import Ints
from spark_nb.core.matrices import CsrMatrix, csr_matrix
from spark_nb.core.stats.histogram import Histogram

_DIRECT_LOOKUP = 1 << 16  # cells, up to which an index lists them all


class Grid:
    """The cells that hold rows when each axis is cut into bins. An axis without bins is summed over."""

    def __init__(self, histogram: Histogram, bins: Sequence[Ints | None], complete: bool = False) -> None:
        """A `complete` grid lists its empty cells too."""
        self.bins = {axis: own for axis, own in enumerate(bins) if own is not None}
        self.shape = [int(own.max(initial=0)) + 1 for own in self.bins.values()]
        self.size, self._key_counts = int(np.prod(self.shape)), [axis.size for axis in histogram.axes]
        self.occupied = np.arange(self.size) if complete else np.unique(self.flat(histogram.cells))

    def __len__(self) -> int:
        return len(self.occupied)

    def steps(self) -> Sequence[Ints]:
        """For each axis, what each of its keys adds to the number of a cell."""
        steps, stride = [np.zeros(count, np.int64) for count in self._key_counts], self.size
        for (axis, bins), size in zip(self.bins.items(), self.shape, strict=True):
            stride //= size
            steps[axis] += stride * bins
        return steps

    def flat(self, keys: Ints) -> Ints:
        """The number of each cell in the whole grid."""
        return np.add.reduce([steps.take(own) for steps, own in zip(self.steps(), keys, strict=False)])

    def counts(self, histogram: Histogram) -> CsrMatrix:
        """Cells × classes."""
        entries = histogram.weights, (CellIndex([self]).find(histogram.cells)[:, 0], histogram.cells[-1])
        counts = csr_matrix(entries, shape=(len(self), len(histogram.classes)))
        counts.eliminate_zeros()
        return counts


class CellIndex:
    """Numbers the occupied cells of several grids in turn, and finds a row's cells in all of them at once."""

    def __init__(self, grids: Sequence[Grid]) -> None:
        self.grids, self.size = grids, sum(map(len, grids))

    def __getstate__(self) -> dict[str, Any]:
        return {"grids": self.grids, "size": self.size}

    def find(self, keys: Ints) -> Ints:
        """Rows × grids. An empty cell gets the number `size`, and so does a row with a key of -1."""
        (steps, *others), occupied, listed = self._layout
        flat = steps.take(keys[0], axis=0)
        for axis, steps in enumerate(others, 1):
            flat += steps.take(keys[axis], axis=0)
        return _search(occupied, flat) if listed is None else listed.take(flat, mode="clip")

    @cached_property
    def _layout(self) -> tuple[list[Ints], Ints, Ints | None]:
        """The grids lie end to end. Each axis has keys × grids of steps, with a last row that leads past the end."""
        *starts, end = np.cumsum([0, *(grid.size for grid in self.grids)])
        by_axis = zip(*(grid.steps() for grid in self.grids), strict=True)
        steps = [np.vstack([np.column_stack(own), np.full(len(starts), end)]) for own in by_axis]
        steps[0] += starts
        occupied = np.concatenate([*(grid.occupied + at for grid, at in zip(self.grids, starts, strict=True)), [end]])
        return steps, occupied, _search(occupied, np.arange(end + 1)) if end <= _DIRECT_LOOKUP * len(starts) else None


def _search(occupied: Ints, flat: Ints) -> Ints:
    """The index of each cell, or else the last one."""
    indices = np.searchsorted(occupied[:-1], flat)
    return np.where(occupied.take(indices) == flat, indices, len(occupied) - 1).astype(np.int32)
