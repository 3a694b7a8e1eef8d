"""How a model's columns are passed to the scoring UDF.

Spark copies each argument of each row several times on its way to Python, at a cost that hardly depends on its size.
So small columns of one type travel together, as one array. Strings go faster still end to end, beside their lengths.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np
import pyarrow as pa
from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F
from pyspark.sql import types as T

from spark_nb.core import compute as pc
from spark_nb.core.arrays import bytes_of, is_valid, offsets_of
from spark_nb.core.conversions import binary_array, to_arrow, to_numpy
from spark_nb.core.spec import Spec
from spark_nb.spark import compat
from spark_nb.spark.schema import InputColumns, scratch_column

_PACKABLE = (T.StringType, T.IntegralType, T.FloatType, T.DoubleType, T.BooleanType)
_LEAST_PACKED = 3


class Part(NamedTuple):
    """Columns that travel together."""

    names: list[str]
    joined: bool = False  # whether they take two arguments: the strings end to end, and an array of their lengths

    def read(self, arguments: Iterator[pa.Array]) -> list[pa.Array]:
        first, width = next(arguments), len(self.names)
        if width == 1:
            return [first]
        cells, rows = _split(first, _items(next(arguments))) if self.joined else _items(first), len(first)
        if pa.types.is_floating(cells.type) and not cells.null_count:  # NumPy is quicker, and already loaded
            by_column = to_arrow(to_numpy(cells).reshape(rows, width).T.ravel())
        else:
            assert len(cells) == rows * width
            by_column = pc.take(cells, _transposing(rows, width), boundscheck=False)
        return [by_column.slice(column * rows, rows) for column in range(width)]


def _items(lists: pa.Array) -> pa.Array:
    """Of lists that are never null. `flatten` would load Arrow's compute functions."""
    offsets = to_numpy(lists.offsets)
    return lists.values[offsets[0] : offsets[-1]]


def _split(joined: pa.Array, lengths: pa.Array) -> pa.Array:
    data, offsets = bytes_of(joined)[0], offsets_of(to_numpy(lengths, null=0))
    assert offsets[-1] == len(data)
    return binary_array(data, offsets, ~is_valid(lengths) if lengths.null_count else None).view(pa.large_string())


@lru_cache(maxsize=4)
def _transposing(rows: int, width: int) -> pa.Array:
    return to_arrow((np.arange(width)[:, None] + np.arange(rows) * width).ravel().astype(np.uint32))


class Layout(NamedTuple):
    parts: list[Part]

    def table(self, arguments: Sequence[pa.Array]) -> pa.Table:
        """Arguments past those of the parts are left out."""
        rest = iter(arguments)
        return pa.table(
            {name: cells for part in self.parts for name, cells in zip(part.names, part.read(rest), strict=True)}
        )


class Arguments(NamedTuple):
    frame: DataFrame  # the rows, with the packed and other computed values as further columns
    computed: list[str]  # the names of those
    columns: list[Column]
    types: list[T.DataType]
    layout: Layout

    @classmethod
    def of(cls, frame: DataFrame, spec: Spec) -> "Arguments":
        inputs = InputColumns.of(frame, spec)
        groups = _packable(inputs, spec)
        alone = inputs.take(sorted(set(range(len(inputs.names))).difference(*groups.values())))
        parts, packed = [Part([name]) for name in alone.names], []
        for (dtype, joined), indices in groups.items():
            together = inputs.take(indices)
            parts.append(Part(together.names, joined))
            packed += _pack(together, dtype, joined)
        if not packed and compat.feeds_udf_columns(frame.sparkSession):  # any computed value makes it feed rows
            packed = [(F.hash(*map(F.isnull, alone.columns())), T.IntegerType())]
        computed: dict[str, Column] = {}

        def computed_first(value: Column) -> Column:
            computed[name := scratch_column()] = value
            return F.col(name)

        # A field that was taken from its struct only after the packing would make Spark read the whole struct.
        singles = [
            computed_first(column) if packed and not one.is_top_level else column
            for one, column in zip(alone.resolved, alone.columns(), strict=True)
        ]
        # Each packed value is passed twice, and Spark sends it once. If it had only one use, Spark would compute it
        # inside the UDF's step, after queueing all the columns, which takes a third longer.
        columns = singles + 2 * [computed_first(value) for value, _ in packed]
        return cls(
            frame.select("*", *(value.alias(name) for name, value in computed.items())) if computed else frame,
            list(computed),
            columns,
            alone.types + 2 * [dtype for _, dtype in packed],
            Layout(parts),
        )

    def with_results(self, results: dict[str, Column]) -> DataFrame:
        """The rows as they came, and these columns."""
        return self.frame.select("*", *(column.alias(name) for name, column in results.items())).drop(*self.computed)


def _packable(inputs: InputColumns, spec: Spec) -> dict[tuple[T.DataType, bool], list[int]]:
    """The indices of the columns that are worth packing, by their type and by whether they are to be joined."""
    large = {name for group in spec.groups if group.kind.large_cells for name in group.columns}
    groups = defaultdict(list)
    for index, (name, (field, expression)) in enumerate(zip(inputs.names, inputs.resolved, strict=True)):
        dtype = field.dataType
        if compat.HAS_ARROW_UDF and name not in large and isinstance(dtype, _PACKABLE):  # pandas is slow at arrays
            stored = isinstance(expression, str)  # joining reads a value twice, which would compute a derived one twice
            groups[dtype, stored and dtype == T.StringType()].append(index)
    return {key: indices for key, indices in groups.items() if len(indices) >= _LEAST_PACKED}


def _pack(inputs: InputColumns, dtype: T.DataType, joined: bool) -> list[tuple[Column, T.DataType]]:
    def call(function: str, arguments: Iterable[str]) -> Column:
        return F.expr(f"{function}({', '.join(arguments)})")

    if (sql := inputs.sql) is None:
        return [(F.array(*inputs.columns()), T.ArrayType(dtype))]
    if not joined:
        return [(call("array", sql), T.ArrayType(dtype))]
    lengths = call("array", (f"octet_length({column})" for column in sql))
    return [(call("concat_ws", ["''", *sql]), dtype), (lengths, T.ArrayType(T.IntegerType()))]
