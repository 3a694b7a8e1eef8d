"""Every use of Spark's private API, and every branch on its version."""

from collections.abc import Callable, Iterator, Mapping
from typing import Any

import pyarrow as pa
from pyspark import SparkConf, SparkContext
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
