"""What differs between classic Spark and Spark Connect, and between Spark's versions."""

import pickle
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from importlib import import_module
from typing import Any, cast

import pyarrow as pa
from pyspark.errors import PySparkException, PySparkRuntimeError
from pyspark.sql import Column, DataFrame, SparkSession
from pyspark.sql import functions as F
from pyspark.sql.pandas import types as pandas_types
from pyspark.sql.types import DataType, StructType

from spark_nb.spark.compat.connect_rdd import SCHEMA, ConnectRDD, Step, pack_items
from spark_nb.spark.compat.worker_pool import in_own_pool
from spark_nb.spark.worker import prepare_next_task, with_worker_tuning

Batches = Iterator[tuple[pa.Array, ...]]
HAS_ARROW_UDF = hasattr(F, "arrow_udf")  # from Spark 4.1 on


def is_connect(spark: SparkSession) -> bool:
    return ".connect." in type(spark).__module__


def _jvm() -> Any:
    return import_module("spark_nb.spark.compat.jvm")


def setting(spark: SparkSession, key: str, default: str) -> str:
    """Serverless platforms refuse to show most settings."""
    with suppress(PySparkException):
        return spark.conf.get(key, default) or default
    return default


def hadoop(spark: SparkSession) -> tuple[Any, Any] | None:
    """The JVM, and the Hadoop settings with the session's own on top. A Connect client has neither."""
    return None if is_connect(spark) else _jvm().hadoop(spark)


def on_one_machine(spark: SparkSession) -> bool:
    """Whether the executors surely see this process's disk."""
    return not is_connect(spark) and str(spark.sparkContext.master).startswith("local")


def optimized_plan(frame: DataFrame) -> str:
    """What `explain("cost")` would print, or nothing if it cannot be had."""
    if not is_connect(frame.sparkSession):
        return _jvm().optimized_plan(frame)
    with suppress(AttributeError, PySparkException):
        return cast(Any, frame)._explain_string(mode="cost")
    return ""


def to_arrow_type(dtype: DataType) -> pa.DataType:
    """The newest releases want a time zone for a timestamp, and earlier ones take none."""
    convert: Any = pandas_types.to_arrow_type
    return convert(dtype, timezone="UTC") if "timezone" in (convert.__kwdefaults__ or {}) else convert(dtype)


def items(frame: DataFrame, step: Step, batch_rows: int | None = None) -> Any:
    """What `step` makes of each partition's Arrow batches: as an RDD, or on Connect as `ConnectRDD`.

    It is faster with `batch_rows`, a number of rows that surely fit in memory at once.
    """
    if is_connect(frame.sparkSession):
        return ConnectRDD(frame, step)
    from spark_nb.spark.compat.arrow_rdd import arrow_batches, in_own_context

    if batch_rows:
        schema = pa.schema((field.name, to_arrow_type(field.dataType)) for field in frame.schema)
        if (batches := arrow_batches(frame, schema, batch_rows)) is not None:
            return batches.mapPartitions(step)
    return in_own_context(pack_items(frame, step).rdd).map(lambda row: pickle.loads(row[1]))


def collected(frame: DataFrame) -> pa.Table | None:
    """The rows in this process, or None if there are none. Spark 3.5 has no `toArrow`."""
    batches = items(frame, iter).collect()
    return pa.Table.from_batches(batches) if batches else None


def distributed(spark: SparkSession, things: list[Any]) -> Any:
    """As `items`, from this process."""
    if is_connect(spark):
        return ConnectRDD.unpacking(spark.createDataFrame([("", pickle.dumps(one)) for one in things], SCHEMA))
    from spark_nb.spark.compat.arrow_rdd import in_own_context

    return in_own_context(spark.sparkContext.parallelize(things, max(len(things), 1)))


def feeds_udf_columns(spark: SparkSession) -> bool:
    """Whether a UDF straight above a columnar scan gets columns in place of rows, as it does since SPARK-56350.

    For Parquet that is slower, as Spark converts them to rows and back. It also fails if any column is a Vector.
    """
    return tuple(map(int, spark.version.split(".")[:2])) >= (4, 2)


@in_own_pool()
def batch_udf(
    function: Callable[[Batches], Iterator[pa.StructArray]],
    result: StructType,
    columns: Sequence[Column],
    types: Sequence[DataType],
) -> Column:
    """A UDF that sees a partition as Arrow arrays, batch by batch."""
    if not HAS_ARROW_UDF:
        from spark_nb.spark.compat.pandas_udf import arrow_as_pandas_udf

        return arrow_as_pandas_udf(function, result, columns, types)

    def score(batches: Iterator[tuple[pa.Array, ...]]) -> Iterator[pa.Array]:
        return function(batch if isinstance(batch, tuple) else (batch,) for batch in with_worker_tuning(batches))

    return F.arrow_udf(score, result)(*columns)  # type: ignore[call-overload]


@in_own_pool()
def scalar_udf(
    function: Callable[..., pa.Array], result: DataType, columns: Sequence[Column], types: Sequence[DataType]
) -> Column:
    """A UDF of one batch at a time. `function` gets Spark's own arguments, and a function that makes them Arrow."""
    if not HAS_ARROW_UDF:
        from spark_nb.spark.compat.pandas_udf import scalar_pandas_udf

        return scalar_pandas_udf(function, result, columns, types)

    def score(*arguments: pa.Array) -> pa.Array:
        prepare_next_task()
        return function(arguments, list)

    return F.arrow_udf(score, result)(*columns)  # type: ignore[call-overload]


def query_id(spark: SparkSession) -> str | None:
    """Inside `foreachBatch`: the id of the streaming query, which lasts as long as its checkpoint."""
    return None if is_connect(spark) else spark.sparkContext.getLocalProperty("sql.streaming.queryId")


def task_progress(spark: SparkSession) -> tuple[int, int]:
    """How many tasks of the running stages are done, and out of how many."""
    if is_connect(spark):
        return 0, 0
    tracker = spark.sparkContext.statusTracker()
    stages = [stage for stage in map(tracker.getStageInfo, tracker.getActiveStageIds()) if stage]
    return sum(stage.numCompletedTasks for stage in stages), sum(stage.numTasks for stage in stages)


def settings(spark: SparkSession) -> list[tuple[str, str]]:
    return [] if is_connect(spark) else spark.sparkContext.getConf().getAll()


def as_vector(spark: SparkSession, doubles: Column) -> Column:
    """An array of doubles as a dense Vector. `array_to_vector` takes as long as scoring a narrow table does."""
    from pyspark.ml.functions import array_to_vector  # here, so that no worker imports pyspark.ml

    retyped = None if is_connect(spark) else _jvm().retype_as_vector(spark, doubles)
    return array_to_vector(doubles) if retyped is None else retyped


def running_session() -> SparkSession | None:
    try:
        return SparkSession.active()
    except PySparkRuntimeError:
        return None


def silence_error_logs() -> None:
    """PySpark 4 prints each SQL error with its whole stack, before it raises it."""
    for name in ("SQLQueryContextLogger", "DataFrameQueryContextLogger"):
        with suppress(ImportError):
            from pyspark.logger import PySparkLogger

            PySparkLogger.getLogger(name).disabled = True


def launch(conf: Mapping[str, str]) -> dict[str, str]:
    """Start the JVM, or attach to spark-submit's, and return the settings that it was started with."""
    return _jvm().launch(conf)


def set_log_level(level: str) -> None:
    """Set the JVM's log level before there is a context, whose start is the noisiest part."""
    _jvm().set_log_level(level)
