"""Between Arrow and NumPy, by way of their buffers.

Arrow's own `array` and `to_numpy` import pandas, and so does any Python value that is passed to a compute function.
That takes a new worker a tenth of a second, so the usual ways of training and scoring use these instead.
"""

from collections.abc import Iterable
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

_DTYPES = {pa.from_numpy_dtype(np.dtype(code)): np.dtype(code) for code in "bBhHiIqQlLefd"}


def to_numpy(array: pa.Array, null: float = np.nan) -> NDArray[Any]:
    """Numbers or booleans, with `null` for each null. The result may share the array's memory, so do not change it."""
    validity, data = array.buffers()
    start, stop = array.offset, array.offset + len(array)
    if array.type == pa.bool_():
        values = _unpack_bits(data, start, stop)
    else:
        values = np.frombuffer(memoryview(data or b"").toreadonly(), _DTYPES[array.type], stop)[start:]
    if not array.null_count:
        return values
    return np.where(_unpack_bits(validity, start, stop), values, np.array([null], np.min_scalar_type(null)))


def to_arrow(values: NDArray[Any], null: NDArray[np.bool_] | None = None) -> pa.Array:
    """Numbers or booleans. `null` marks those that become null."""
    data = _pack_bits(values) if values.dtype == bool else pa.py_buffer(np.ascontiguousarray(values))
    return pa.Array.from_buffers(pa.from_numpy_dtype(values.dtype), len(values), [_validity(null), data])


def binary_array(data: NDArray[np.uint8], offsets: NDArray[Any], null: NDArray[np.bool_] | None = None) -> pa.Array:
    """Bytes past the last string are left out, or Arrow would send and store them too."""
    buffers = [
        _validity(null),
        pa.py_buffer(np.ascontiguousarray(offsets, np.int64)),
        pa.py_buffer(data[: offsets[-1]]),
    ]
    return pa.Array.from_buffers(pa.large_binary(), len(offsets) - 1, buffers)


def from_bytes(cells: Iterable[bytes]) -> pa.Array:
    cells = list(cells)
    return binary_array(np.frombuffer(b"".join(cells), np.uint8), np.cumsum([0, *map(len, cells)]))


def from_strings(texts: Iterable[str]) -> pa.Array:
    return from_bytes(map(str.encode, texts)).view(pa.large_string())


def _validity(null: NDArray[np.bool_] | None) -> pa.Buffer | None:
    return None if null is None else _pack_bits(~null)


def _pack_bits(flags: NDArray[np.bool_]) -> pa.Buffer:
    return pa.py_buffer(np.packbits(flags, bitorder="little"))


def _unpack_bits(bits: pa.Buffer | None, start: int, stop: int) -> NDArray[np.bool_]:
    whole_bytes = np.frombuffer(bits or b"", np.uint8)[start // 8 : (stop + 7) // 8]
    return np.unpackbits(whole_bytes, bitorder="little")[start % 8 :][: stop - start].view(bool)
