"""Arrays of numbers that are mostly small and whole, in one byte each. That is far quicker than compressing them."""

from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import DTypeLike, NDArray

from spark_nb.core.conversions import to_arrow, to_numpy

_OTHER = 255  # stands for a value that is listed apart


def in_one_row(values: NDArray[Any]) -> pa.Array:
    return pa.LargeListArray.from_arrays(to_arrow(np.array([0, len(values)])), to_arrow(values))


def from_one_row(column: pa.ChunkedArray) -> NDArray[Any]:
    return to_numpy(column.chunk(0).values)


@np.errstate(invalid="ignore")
def encode(name: str, values: NDArray[Any]) -> dict[str, pa.Array]:
    """Two columns: a byte for each value, and the values that no byte can hold."""
    small = values.astype(np.uint8)
    others = np.flatnonzero((small != values) | (small == _OTHER))
    small[others] = _OTHER
    return {name: in_one_row(small), f"other {name}": in_one_row(values.take(others))}


def decode(name: str, table: pa.Table, dtype: DTypeLike) -> NDArray[Any]:
    values = (small := from_one_row(table[name])).astype(dtype)
    values[small == _OTHER] = from_one_row(table[f"other {name}"])
    return values
