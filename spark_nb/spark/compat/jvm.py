"""Calls into the driver's JVM, for what PySpark has no API for. None is needed for a right result."""

from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from py4j.protocol import Py4JError
from pyspark import SparkConf, SparkContext
from pyspark.sql import Column, DataFrame, SparkSession
from pyspark.sql import functions as F

CHANGED = (Py4JError, AttributeError, TypeError)  # what a call raises where Spark's internals differ, or are hidden


def hadoop(spark: SparkSession) -> tuple[Any, Any] | None:
    with suppress(*CHANGED):
        return spark._jvm, spark._jsparkSession.sessionState().newHadoopConf()
    return None


def optimized_plan(frame: DataFrame) -> str:
    with suppress(*CHANGED):
        return frame._jdf.queryExecution().stringWithStats()
    return ""


def retype_as_vector(spark: SparkSession, doubles: Column) -> Column | None:
    """A Vector is stored as a struct, so where Catalyst is as we know it, the struct only needs its type."""
    head = ("tinyint(1) AS type", "int(null) AS size", "cast(null AS array<int>) AS indices")
    stored: Any = F.struct(*map(F.expr, head), doubles.alias("values"))
    with suppress(*CHANGED):
        jvm: Any = spark._jvm
        # A class's whole name takes one call into the JVM, where a chain of attributes takes one for each package.
        names = ("sql.classic.ExpressionUtils", "sql.catalyst.expressions.objects.StaticInvoke", "ml.linalg.VectorUDT")
        convert, invoke, vector = (getattr(jvm, f"org.apache.spark.{name}") for name in names)
        identity = getattr(jvm, "java.lang.Class").forName("java.util.Objects"), vector(), "requireNonNull"
        sequence, nothing = jvm.PythonUtils.toSeq, getattr(jvm, "scala.Option").empty()
        if spark.version.startswith("3."):
            call = invoke(*identity, sequence([stored._jc.expr()]), sequence([]), True, True, True)
            return Column(getattr(jvm, "org.apache.spark.sql.Column")(call))
        arguments = sequence([convert.expression(stored._jc)]), sequence([])
        return Column(convert.column(invoke(*identity, *arguments, True, True, True, nothing)))
    return None


def launch(conf: Mapping[str, str]) -> dict[str, str]:
    with suppress(AttributeError):  # the session's builder then starts it
        SparkContext._ensure_initialized(conf=SparkConf().setAll(list(conf.items())))
    return dict(SparkConf().getAll())


def set_log_level(level: str) -> None:
    jvm: Any = getattr(SparkContext, "_jvm", None)
    with suppress(*CHANGED):  # or its first use would set up the log anew, at the default level
        getattr(getattr(jvm.org.apache.spark.util, "Utils$"), "MODULE$").initializeLogIfNecessary(False, True)
    with suppress(*CHANGED):  # `spark.log.level` then takes effect a little later
        jvm.org.apache.spark.util.Utils.setLogLevel(jvm.org.apache.logging.log4j.Level.toLevel(level))
