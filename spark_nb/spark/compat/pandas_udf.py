"""An Arrow function as a pandas UDF, for a Spark that has no Arrow UDF.

pandas would turn integers beside nulls into floats, put times in the session's zone, and fail on invalid UTF-8.
So those values cross in another type, and get their own back.
"""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

import pandas as pd
import pyarrow as pa
from pyspark.sql import Column
from pyspark.sql import functions as F
from pyspark.sql import types as T
from pyspark.sql.pandas.types import to_arrow_type

from spark_nb.spark.worker import prepare_next_task, with_worker_tuning


def arrow_as_pandas_udf(
    function: Callable[[Any], Iterator[pa.StructArray]],
    result: T.StructType,
    columns: Sequence[Column],
    types: Sequence[T.DataType],
) -> Column:
    def score(batches: Iterator[tuple[pd.Series, ...]]) -> Iterator[pd.DataFrame]:
        tuples = (batch if isinstance(batch, tuple) else (batch,) for batch in with_worker_tuning(batches))
        for scores in function(tuple(map(restore_arrow, batch, types)) for batch in tuples):
            yield as_frame(scores, result)

    return F.pandas_udf(score, result)(*map(_crossing, columns, types))  # type: ignore[call-overload]


def scalar_pandas_udf(
    function: Callable[..., pa.Array], result: T.DataType, columns: Sequence[Column], types: Sequence[T.DataType]
) -> Column:
    def score(*arguments: pd.Series) -> pd.Series:
        prepare_next_task()
        scores = function(arguments, lambda batch: list(map(restore_arrow, batch, types)))
        return _Ready(_backed_by(scores, result))

    return F.pandas_udf(score, result)(*map(_crossing, columns, types))  # type: ignore[call-overload]


class _Ready(pd.Series):
    """Spark would `apply` a function that rebuilds each list and map in Python. These are in Arrow's form already."""

    def apply(self, *args: Any, **kwargs: Any) -> pd.Series:
        return self


class _ReadyFrame(pd.DataFrame):
    _constructor_sliced = _Ready


def _backed_by(values: pa.Array, dtype: T.DataType) -> Any:
    return pd.arrays.ArrowExtensionArray(values.cast(to_arrow_type(dtype)))


def as_frame(scores: pa.StructArray, result: T.StructType) -> pd.DataFrame:
    """A UDF's struct, with no copy."""
    return _ReadyFrame({field.name: _backed_by(scores.field(field.name), field.dataType) for field in result})


def _crossing(column: Column, dtype: T.DataType) -> Column:
    if isinstance(dtype, T.TimestampType):
        return F.unix_micros(column).cast("string")
    return column.cast(_carrier(dtype))


def _carrier(dtype: T.DataType) -> T.DataType:
    if isinstance(dtype, T.ArrayType):
        text = isinstance(dtype.elementType, T.StringType | T.BinaryType)
        return T.ArrayType(T.BinaryType() if text else T.DoubleType())
    if isinstance(dtype, T.StringType):
        return T.BinaryType()
    return T.StringType() if isinstance(dtype, T.LongType | T.TimestampType | T.NullType) else dtype


def restore_arrow(cells: Any, dtype: T.DataType) -> pa.Array:
    if isinstance(dtype, T.StructType):  # a Vector, which arrives as a DataFrame
        parts = [pa.array(cells[part.name], to_arrow_type(part.dataType), from_pandas=True) for part in dtype]
        return pa.StructArray.from_arrays(parts, dtype.names, mask=parts[0].is_null())
    array = pa.array(cells, to_arrow_type(_carrier(dtype)), from_pandas=True)
    if isinstance(dtype, T.LongType | T.TimestampType):
        return array.cast(pa.int64()).cast(to_arrow_type(dtype))
    return array.view(pa.string()) if isinstance(dtype, T.StringType) else array
