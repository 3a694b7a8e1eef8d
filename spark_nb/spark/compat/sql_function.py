"""Registers a vectorised UDF for SQL, whose argument types are known only once a query calls it."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

import pandas as pd
import pyarrow as pa
from pyspark.sql import SparkSession
from pyspark.sql import functions as F
from pyspark.sql.types import StructType

from spark_nb.errors import InputError
from spark_nb.spark.compat.pandas_udf import as_frame, restore_arrow
from spark_nb.spark.compat.worker_pool import in_own_pool

Function = Callable[[Iterator[Sequence[Any]]], Iterator[pa.StructArray]]


@in_own_pool()
def register_function(spark: SparkSession, name: str, function: Function, result: StructType) -> None:
    """`function` gets the batches of a partition: Arrow arrays, or before Spark 4.1 pandas Series."""

    def with_arrow(batches: Iterator[tuple[pa.Array, ...]]) -> Iterator[pa.Array]:
        return function(map(_as_tuple, batches))

    def with_pandas(batches: Iterator[tuple[pd.Series, ...]]) -> Iterator[pd.DataFrame]:
        for scores in function([_undo_pandas(cells, zone) for cells in _as_tuple(batch)] for batch in batches):
            yield as_frame(scores, result)

    if hasattr(F, "arrow_udf"):
        spark.udf.register(name, F.arrow_udf(with_arrow, result))  # type: ignore[call-overload]
    else:
        zone = spark.sql("SELECT current_timezone()").collect()[0][0]
        spark.udf.register(name, F.pandas_udf(with_pandas, result))  # type: ignore[call-overload]


def _as_tuple(batch: Any) -> tuple[Any, ...]:
    return batch if isinstance(batch, tuple) else (batch,)


def _undo_pandas(cells: Any, zone: str) -> Any:
    """pandas gives times with no zone, and a Vector as a DataFrame of its parts."""
    if not isinstance(cells, pd.DataFrame):
        return cells.dt.tz_localize(zone, ambiguous=False) if cells.dtype.kind == "M" else cells
    from pyspark.ml.linalg import VectorUDT

    if list(cells) != VectorUDT.sqlType().names:
        raise InputError("an argument is a struct; pass its fields, in the order of the model's inputCols")
    return restore_arrow(cells, VectorUDT.sqlType())
