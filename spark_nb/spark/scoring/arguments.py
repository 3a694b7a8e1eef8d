"""How a model's columns are passed to the scoring UDF.

Spark copies each argument of each row several times on its way to Python, at a cost that hardly depends on its size.
So small columns of one type travel together, as one array.
"""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa
from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F
from pyspark.sql import types as T

from spark_nb.core.spec import Spec
from spark_nb.spark import compat
from spark_nb.spark.schema import InputColumns, scratch_column

_PACKABLE = (T.StringType, T.IntegralType, T.FloatType, T.DoubleType, T.BooleanType)
_LEAST_PACKED = 3


class Layout(NamedTuple):
    """The columns that each argument holds."""

    names: list[list[str]]

    def table(self, arguments: Sequence[pa.Array]) -> pa.Table:
        columns: dict[str, pa.Array] = {}
        for names, cells in zip(self.names, arguments, strict=True):
            columns |= dict(zip(names, _unpack(cells, len(names)) if len(names) > 1 else [cells], strict=True))
        return pa.table(columns)


def _unpack(arrays: pa.Array, width: int) -> list[pa.Array]:
    rows = len(arrays)
    by_column = arrays.flatten().take((np.arange(width)[:, None] + np.arange(rows) * width).ravel())
    return [by_column.slice(column * rows, rows) for column in range(width)]


class Arguments(NamedTuple):
    frame: DataFrame  # the rows, with the arrays as further columns
    arrays: list[str]  # the names of those
    columns: list[Column]
    types: list[T.DataType]
    layout: Layout

    @classmethod
    def of(cls, frame: DataFrame, spec: Spec) -> "Arguments":
        inputs, frame = InputColumns.of(frame, spec), compat.fit_for_udf(frame)
        large = {name for group in spec.groups if group.kind.large_cells for name in group.columns}
        by_type = defaultdict(list)
        for index, (name, dtype) in enumerate(zip(inputs.names, inputs.types, strict=True)):
            if compat.HAS_ARROW_UDF and name not in large and isinstance(dtype, _PACKABLE):  # pandas is slow at arrays
                by_type[dtype].append(index)
        packed = {scratch_column(): indices for indices in by_type.values() if len(indices) >= _LEAST_PACKED}
        alone = sorted(set(range(len(inputs.names))).difference(*packed.values()))
        columns, types = inputs.columns(), inputs.types
        arrays = [F.array(*(columns[index] for index in indices)).alias(name) for name, indices in packed.items()]
        return cls(
            frame.select("*", *arrays) if arrays else frame,
            list(packed),
            [*(columns[index] for index in alone), *map(F.col, packed)],
            [*(types[index] for index in alone), *(T.ArrayType(types[indices[0]]) for indices in packed.values())],
            Layout([[inputs.names[index] for index in held] for held in [*([one] for one in alone), *packed.values()]]),
        )

    def with_results(self, results: dict[str, Column]) -> DataFrame:
        """The rows as they came, and these columns."""
        return self.frame.select("*", *(column.alias(name) for name, column in results.items())).drop(*self.arrays)
