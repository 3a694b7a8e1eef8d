"""A DataFrame as an RDD of Arrow batches, through the private method that serves `toPandas`.

The public way is `mapInArrow` and then `.rdd`. That takes two Python workers for each task, sends their results
through the JVM twice, and takes twice as long to hand over a narrow table.
"""

from contextlib import suppress
from typing import Any, cast

import pyarrow as pa
from pyspark import RDD, SparkConf, SparkContext
from pyspark.serializers import NoOpSerializer
from pyspark.sql import DataFrame

from spark_nb.spark.compat.jvm import CHANGED

_COUNTING_MB = 768


def arrow_batches(frame: DataFrame, schema: pa.Schema, batch_rows: int) -> "RDD[pa.RecordBatch] | None":
    """None where Spark's internals differ. Only `batch_rows` bounds the size of a batch."""
    with suppress(*CHANGED):
        spark: Any = frame.sparkSession
        # The method takes its settings from a DataFrame's session, and the user's session has to stay as it is.
        own = spark._jsparkSession.newSession()
        own.conf().set("spark.sql.execution.arrow.maxRecordsPerBatch", str(batch_rows))
        own.conf().set("spark.sql.execution.arrow.useLargeVarTypes", "false")  # `schema` has the small ones
        empty = own.createDataFrame(spark._jvm.java.util.ArrayList(), frame._jdf.schema())
        messages = spark._jvm.org.apache.spark.sql.execution.SQLExecutionRDD(  # it takes the user's to the executors
            empty.toArrowBatchRdd(frame._jdf.queryExecution().executedPlan()),
            spark._jsparkSession.sessionState().conf(),
        )
        rdd: RDD[bytes] = RDD(messages.toJavaRDD(), _own_context(spark.sparkContext), NoOpSerializer())
        return rdd.map(lambda message: pa.ipc.read_record_batch(message, schema))
    return None


def _own_context(context: SparkContext) -> SparkContext:
    """A copy with two changes, which so reach our RDDs alone.

    Spark keeps a pool of Python workers for each environment, and a UDF's differs from an RDD's in one variable. With
    that set, scoring finds the workers that training has started. And `reduceByKey` spills to disk by the size of
    the whole process, which here also holds the memory that counting has used.
    """
    conf = SparkConf(_jconf=cast(Any, context._conf._jconf).clone())
    conf.set("spark.python.worker.memory", f"{context.emptyRDD()._memory_limit() + _COUNTING_MB}m")
    own = object.__new__(type(context))
    vars(own).update(vars(context), _conf=conf, environment=context.environment | {"SPARK_SIMPLIFIED_TRACEBACK": "1"})
    return own
