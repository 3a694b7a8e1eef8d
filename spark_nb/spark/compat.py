"""Every use of Spark's private API, and every branch on its version."""

from collections.abc import Callable, Iterator, Mapping
from typing import Any

import pyarrow as pa
from py4j.protocol import Py4JError
from pyspark import SparkConf, SparkContext
from pyspark.errors import PySparkRuntimeError
from pyspark.ml.functions import array_to_vector
from pyspark.sql import Column, DataFrame, SparkSession
from pyspark.sql import functions as F
from pyspark.sql.types import StructType

from spark_nb.errors import InputError
from spark_nb.spark.workers import lightly

Batches = Iterator[tuple[pa.Array, ...]]


def check_classic(spark: SparkSession) -> None:
    if not hasattr(type(spark), "sparkContext") or "connect" in type(spark).__module__:
        raise InputError("spark_nb needs reduceByKey and broadcast, which Spark Connect lacks; use a classic session")


def hadoop(spark: SparkSession) -> tuple[Any, Any]:
    """The JVM, and the Hadoop settings with the session's own on top."""
    check_classic(spark)
    return spark._jvm, spark._jsparkSession.sessionState().newHadoopConf()


def estimated_bytes(frame: DataFrame) -> int | None:
    """What the optimiser expects the rows to take, or None if it has no idea."""
    if frame.isStreaming:
        return None
    size = int(str(frame._jdf.queryExecution().optimizedPlan().stats().sizeInBytes()))
    return size if size < 1 << 50 else None


def batch_udf(function: Callable[[Batches], Iterator[pa.StructArray]], result: StructType) -> Callable[..., Column]:
    """A UDF that sees a partition as Arrow arrays, batch by batch."""

    def score(batches: Iterator[tuple[pa.Array, ...]]) -> Iterator[pa.Array]:
        return function(batch if isinstance(batch, tuple) else (batch,) for batch in lightly(batches))

    return F.arrow_udf(score, result)  # type: ignore[call-overload]


def as_vector(spark: SparkSession, doubles: Column) -> Column:
    """An array of doubles as a dense Vector.

    `array_to_vector` builds JVM objects for each row, which takes as long as scoring a narrow table. A Vector is
    stored as a struct, so where Catalyst's classes are as in Spark 4, the struct is only given the Vector's type.
    """
    stored = F.struct(
        F.lit(1).cast("byte").alias("type"),
        F.lit(None).cast("int").alias("size"),
        F.lit(None).cast("array<int>").alias("indices"),
        doubles.alias("values"),
    )
    try:
        jvm: Any = spark._jvm
        sql, sequence = jvm.org.apache.spark.sql, jvm.PythonUtils.toSeq
        identity = jvm.java.lang.Class.forName("java.util.Objects"), jvm.org.apache.spark.ml.linalg.VectorUDT()
        arguments = sequence([sql.classic.ExpressionUtils.expression(stored._jc)])
        retyped = sql.catalyst.expressions.objects.StaticInvoke(
            *identity, "requireNonNull", arguments, sequence([]), True, True, True, jvm.scala.Option.empty()
        )
        return Column(sql.classic.ExpressionUtils.column(retyped))
    except (Py4JError, TypeError):
        return array_to_vector(doubles)


def running_session() -> SparkSession | None:
    try:
        return SparkSession.active()
    except PySparkRuntimeError:
        return None


def silence(logger: str) -> None:
    from pyspark.logger import PySparkLogger

    PySparkLogger.getLogger(logger).disabled = True


def launch(conf: Mapping[str, str]) -> dict[str, str]:
    """Start the JVM, or attach to spark-submit's, and return the settings that it was started with."""
    SparkContext._ensure_initialized(conf=SparkConf().setAll(list(conf.items())))
    return dict(SparkConf().getAll())


def set_log_level(level: str) -> None:
    """Set the JVM's log level before there is a context, whose start is the noisiest part."""
    jvm: Any = SparkContext._jvm
    jvm.org.apache.spark.util.Utils.setLogLevel(jvm.org.apache.logging.log4j.Level.toLevel(level))


def partition_folder(spark: SparkSession, column: str, value: str) -> str:
    """The name that Spark gives to a partition's folder."""
    utilities = hadoop(spark)[0].org.apache.spark.sql.catalyst.catalog.ExternalCatalogUtils
    return utilities.getPartitionPathString(column, value)
