"""Turns the rows that a Python caller has into the Arrow table that a model scores."""

import math
import re
from collections.abc import Mapping, Sequence
from numbers import Number
from typing import Any

import numpy as np
import pyarrow as pa

from spark_nb.core.arrays import is_valid, offsets_of
from spark_nb.core.columns.categories import categories
from spark_nb.core.columns.nested import find_cells
from spark_nb.core.columns.schema import accepts, check_type, is_numeric, roles
from spark_nb.core.columns.types import is_list
from spark_nb.core.spec import KINDS, Spec
from spark_nb.errors import InputError

_SURROGATE = re.compile("[\ud800-\udfff]")  # Python strings can hold one, as JSON can, and UTF-8 cannot
_VIEWS = {"string_view": pa.large_string(), "binary_view": pa.large_binary()}  # by name, as pyarrow 14 lacks them
_UNCONVERTIBLE = (pa.ArrowException, UnicodeEncodeError, OverflowError, TypeError)


def input_roles(spec: Spec) -> dict[str, str]:
    """As `roles`, in the order that callers see: by kind, then as they were given, and last those only in pairs."""
    found, given = roles(spec), (getattr(spec, name) or () for name, kind in KINDS.items() if not kind.pairs)
    return {name: found[name] for names in given for name in ([names] if isinstance(names, str) else names)} | found


def to_table(rows: Any, spec: Spec) -> pa.Table:
    """The model's columns of an Arrow table or stream, a pandas DataFrame, a matrix or a list of dicts."""
    if not hasattr(rows, "iloc") and not isinstance(rows, pa.Table | pa.RecordBatch):
        if hasattr(rows, "__arrow_c_stream__") or hasattr(rows, "__arrow_c_array__"):
            rows = pa.table(rows)
        elif isinstance(rows, str | bytes) or not isinstance(rows, Sequence | np.ndarray):
            advice = "wrap one row as [{column: value}]" if isinstance(rows, str | Mapping) else "convert it to one"
            raise InputError(f"rows must be a table or a list of dicts, not a {type(rows).__name__}; {advice}")
    return columns_to_table(_select(rows, spec), spec) if len(rows) else pa.table({})


def columns_to_table(columns: Sequence[Any], spec: Spec) -> pa.Table:
    """From the cells of each column of `input_roles`, in that order."""
    table = {}
    for (name, role), cells in zip(input_roles(spec).items(), columns, strict=True):
        column = _to_arrow(cells, name, role)
        if column.null_count == len(column):  # an empty column has whatever type its source guessed
            column = pa.nulls(len(column))
        check_type(name, role, column.type, str(column.type), spec)
        table[name] = column
    return pa.table(table)


def _select(rows: Any, spec: Spec) -> list[Any]:
    wanted = list(input_roles(spec))
    if isinstance(rows, pa.Table | pa.RecordBatch):
        return find_cells(spec, wanted, rows.schema.names, rows.column)
    if hasattr(rows, "iloc") and rows.ndim == 2:
        return find_cells(spec, wanted, list(map(str, rows.columns)), lambda index: rows.iloc[:, index])
    if isinstance(rows, np.ndarray) and rows.ndim == 2:
        if wanted == [spec.features]:
            return [pa.FixedSizeListArray.from_arrays(rows.ravel(), rows.shape[1])]
        raise InputError(f"a matrix has no column names; pass a DataFrame with the columns {', '.join(wanted[:12])}")
    if not all(isinstance(row, Mapping) for row in rows):
        raise InputError(f"each row must be a dict, such as {{{wanted[0]!r}: ...}}")
    keys = list(dict.fromkeys(key for row in rows for key in row))
    return find_cells(spec, wanted, list(map(str, keys)), lambda index: [row.get(keys[index]) for row in rows])


def _to_arrow(cells: Any, name: str, role: str) -> pa.Array | pa.ChunkedArray:
    if isinstance(cells, pa.Array | pa.ChunkedArray):
        column = cells
    else:
        try:
            column = _from_python(cells, role)
        except _UNCONVERTIBLE as error:
            raise InputError(f"column {name!r} mixes types ({error}); give it one") from None
    if isinstance(column, pa.ChunkedArray):
        return pa.chunked_array(list(map(_simplified, column.chunks)))
    return _simplified(column)


def _from_python(cells: Any, role: str) -> pa.Array | pa.ChunkedArray:
    """Each cell gets the value that it would have alone, whatever the other cells are."""
    categorical = not is_numeric(role) and accepts(role, pa.int64())
    untyped = isinstance(cells, list) or cells.dtype == object
    kinds = set(map(type, cells)) - {type(None)} if categorical and untyped else set()
    if len(kinds) < 2 or kinds == {int, float}:
        try:
            return pa.array(cells, from_pandas=True)
        except _UNCONVERTIBLE:
            pass
    return pa.array([_category(cell) if categorical else _repaired(cell) for cell in cells], from_pandas=True)


def _category(cell: Any) -> str | None:
    if isinstance(cell, str) or type(cell) is int:
        return _repaired(str(cell))
    texts, (code,), _ = categories(pa.array([cell], from_pandas=True))
    return None if code < 0 else texts[code].as_py()


def _repaired(cell: Any) -> Any:
    """Text that UTF-8 can hold, and numbers as doubles. One that no double holds is infinite, and so missing."""
    if isinstance(cell, str):
        return _SURROGATE.sub("\ufffd", cell)
    if isinstance(cell, list | tuple | np.ndarray):
        return list(map(_repaired, cell))
    try:
        return float(cell) if isinstance(cell, Number | np.bool_) else cell  # type: ignore[arg-type]
    except OverflowError:
        return math.inf


def _simplified(array: pa.Array) -> pa.Array:
    """The same values without the views and dictionaries that the readers do not take."""
    dtype = array.type
    if pa.types.is_dictionary(dtype):
        return _simplified(array.dictionary).take(array.indices)
    listed = is_list(dtype) or str(dtype).startswith(("list_view", "large_list_view"))
    if listed and any(word in str(dtype) for word in ("_view", "dictionary")):
        offsets = offsets_of(array.value_lengths().fill_null(0).to_numpy())
        return pa.LargeListArray.from_arrays(offsets, _simplified(array.flatten()), mask=pa.array(~is_valid(array)))
    return array.cast(_VIEWS[str(dtype)]) if str(dtype) in _VIEWS else array
