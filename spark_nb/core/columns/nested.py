"""Finds a model's columns in rows that are held in this process, where a name may be a dotted path."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import pyarrow as pa

from spark_nb.core import compute as pc
from spark_nb.core import derived
from spark_nb.core.columns.schema import locate_paths, no_fields
from spark_nb.core.spec import Spec
from spark_nb.errors import InputError


def find_cells(spec: Spec, wanted: Sequence[str], present: Sequence[str], column_at: Callable[[int], Any]) -> list[Any]:
    """The cells of each wanted column. `column_at` gives a present one, as an Arrow array or as Python values."""
    definitions, folded = derived.parse_definitions(spec.derive), {name.casefold() for name in present}
    for name in wanted:
        if name.casefold() in definitions.keys() - folded:
            raise InputError(
                f"column {name!r} is derived as {definitions[name.casefold()].sql}, which only Spark can compute; "
                f"with no JVM, supply its value as the column {name!r} (times are in UTC)"
            )
    found = []
    for path, (index, rest) in zip(wanted, locate_paths(wanted, present), strict=True):
        cells = column_at(index)
        if isinstance(cells, pa.Array | pa.ChunkedArray):
            found.append(_arrow_field(cells, path, rest))
        else:
            found.append([_python_field(cell, path, rest) for cell in cells] if rest else cells)
    return found


def _arrow_field(cells: pa.Array | pa.ChunkedArray, path: str, rest: str) -> pa.Array | pa.ChunkedArray:
    while rest and not pa.types.is_null(dtype := cells.type):
        if pa.types.is_struct(dtype):
            within = f"the struct {path[: -len(rest) - 1]!r}"
            ((index, rest),) = locate_paths([rest], [field.name for field in dtype], within)
            cells = pc.struct_field(cells, [index])
        elif pa.types.is_map(dtype):
            goes_on = pa.types.is_struct(dtype.item_type) or pa.types.is_map(dtype.item_type)
            key, _, rest = rest.partition(".") if goes_on else (rest, "", "")
            try:
                cells = pc.map_lookup(cells, pa.scalar(key).cast(dtype.key_type), "first")
            except (pa.ArrowInvalid, pa.ArrowNotImplementedError):  # keys of a type that Arrow cannot look up
                return pa.array([_python_field(cell, path, f"{key}.{rest}".rstrip(".")) for cell in cells.to_pylist()])
        else:
            raise no_fields(path, rest, str(dtype))
    return cells


def _python_field(value: Any, path: str, rest: str) -> Any:
    """A dict may stand for a map, so a key that it lacks is a missing cell."""
    while rest:
        if hasattr(value, "asDict"):  # a Row of pyspark
            value = value.asDict()
        elif isinstance(value, list) and all(isinstance(pair, tuple) for pair in value):  # how pandas holds a map
            value = dict(value)
        if not isinstance(value, Mapping):
            if value is None or type(value).__name__ == "NAType" or (isinstance(value, float) and value != value):
                return None
            raise no_fields(path, rest, f"a {type(value).__name__}")
        by_name = {str(key).casefold(): inner for key, inner in value.items()}
        start = rest
        while start and start.casefold() not in by_name:
            start = start.rpartition(".")[0]
        if not start:
            return None
        value, rest = value.get(start, by_name[start.casefold()]), rest[len(start) + 1 :]
        if rest and not isinstance(value, Mapping | list | tuple):  # the key `a` of a map that lacks `a.b`
            return None
    return value
