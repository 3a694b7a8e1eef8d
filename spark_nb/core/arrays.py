"""Small steps between Arrow buffers and NumPy arrays."""

import weakref
from collections.abc import Callable, Iterator
from functools import wraps
from typing import Any, TypeVar

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from spark_nb.core.conversions import to_numpy
from spark_nb.core.kernels import PADDING

Floats = NDArray[np.floating[Any]]
Ints = NDArray[np.integer[Any]]
Flags = NDArray[np.bool_]
Bytes = NDArray[np.uint8]
Result = TypeVar("Result")
_LARGE = (pa.large_binary(), pa.large_string())
_ONES = np.ones(1 << 18)
_ONES.flags.writeable = False


def contiguous(column: pa.Array | pa.ChunkedArray) -> pa.Array:
    """One contiguous array."""
    if isinstance(column, pa.ChunkedArray):
        return column.chunk(0) if column.num_chunks == 1 else column.combine_chunks()
    return column


def once_for_each_array(function: Callable[..., Result]) -> Callable[..., Result]:
    """Keeps each result for as long as the array lives that is the first argument. No caller may change a result."""
    results: dict[tuple[object, ...], Result] = {}

    @wraps(function)
    def call(array: pa.Array, *others: object) -> Result:
        if (key := (id(array), *others)) not in results:
            results[key] = function(array, *others)
            weakref.finalize(array, results.pop, key, None)
        return results[key]

    return call


def is_valid(array: pa.Array) -> Flags:
    """Which cells are not null."""
    if not array.null_count:
        return np.ones(len(array), bool)
    return to_numpy(array.is_valid())


def bytes_of(strings: pa.Array) -> tuple[Bytes, Ints]:
    """The bytes of a string or binary array, and offsets into them that start at 0."""
    if not len(strings):
        return np.empty(0, np.uint8), np.zeros(1, np.int64)
    strings = strings if strings.type in _LARGE else strings.cast(pa.large_binary())
    _, offsets, data = strings.buffers()
    bounds = np.frombuffer(offsets, np.int64)[strings.offset : strings.offset + len(strings) + 1]
    return np.frombuffer(data or b"", np.uint8)[bounds[0] : bounds[-1]], bounds - bounds[0]


def padded(data: Bytes) -> Bytes:
    """A copy that the kernels may read past the end of."""
    copy = np.empty(len(data) + PADDING, np.uint8)
    copy[: len(data)] = data
    return copy


def at_least(array: NDArray[Any], size: int) -> NDArray[Any]:
    """The array, or a longer one that starts with its items."""
    if size <= len(array):
        return array
    grown = np.empty(max(size, 2 * len(array)), array.dtype)
    grown[: len(array)] = array
    return grown


def ones(count: int) -> Floats:
    """Read-only, and mostly without touching memory."""
    return _ONES[:count] if count <= len(_ONES) else np.ones(count)


def list_parts(lists: pa.Array) -> tuple[pa.Array, Ints]:
    """The items of a list array, and offsets into them. A null list has no items."""
    return lists.flatten(), offsets_of(to_numpy(lists.value_lengths(), null=0))


def offsets_of(lengths: Ints | Flags) -> Ints:
    """Where each of several consecutive runs starts, and where the last one ends."""
    offsets = np.zeros(len(lengths) + 1, np.int64)
    lengths.cumsum(out=offsets[1:])
    return offsets


def lengths_of(offsets: Ints) -> Ints:
    """The reverse. For a few runs, `np.diff` takes three times as long."""
    return offsets[1:] - offsets[:-1]


def row_ids(offsets: Ints) -> Ints:
    """For each item, the number of the run that holds it."""
    return np.arange(len(offsets) - 1).repeat(lengths_of(offsets))


def positions_in_row(offsets: Ints) -> Ints:
    """For each item, its position within its run."""
    return np.arange(offsets[-1]) - np.repeat(offsets[:-1], np.diff(offsets))


def run_starts(ordered: NDArray[Any]) -> Ints:
    """Where each run of equal values starts."""
    differs = np.ones(len(ordered), bool)
    np.not_equal(ordered[1:], ordered[:-1], out=differs[1:])
    return np.flatnonzero(differs)


def run_lengths(starts: Ints, total: int) -> Ints:
    """The length of each run, from `run_starts`."""
    lengths = np.empty(len(starts), np.int32)
    np.subtract(starts[1:], starts[:-1], out=lengths[:-1], casting="unsafe")
    lengths[-1:] = total - starts[-1:]
    return lengths


def slices(offsets: Ints, size: int) -> Iterator[slice]:
    """Groups of consecutive runs with at most `size` items. A longer run is a group by itself."""
    start = 0
    while start < len(offsets) - 1:
        stop = max(start + 1, int(np.searchsorted(offsets, offsets[start] + size, "right")) - 1)
        yield slice(start, stop)
        start = stop
