"""A DataFrame as an RDD of Arrow batches, through the private method that serves `toPandas`.

The public way is `mapInArrow` and then `.rdd`. That takes two Python workers for each task, sends their results
through the JVM twice, and takes twice as long to hand over a narrow table.
"""

from contextlib import suppress
from typing import Any

import pyarrow as pa
from pyspark import RDD, SparkConf
from pyspark.serializers import NoOpSerializer
from pyspark.sql import DataFrame

from spark_nb.spark.compat.jvm import CHANGED
from spark_nb.spark.compat.worker_pool import own_environment

_COUNTING_MB = 768
_WITH_SETTINGS = "org.apache.spark.sql.execution.SQLExecutionRDD"  # it takes a session's settings to the executors


def arrow_batches(frame: DataFrame, schema: pa.Schema, batch_rows: int) -> "RDD[pa.RecordBatch] | None":
    """None where Spark's internals differ. Only `batch_rows` bounds the size of a batch."""
    frame.rdd.getNumPartitions()  # this runs the query's shuffles, whose failure must not pass for such a difference
    with suppress(*CHANGED):
        spark: Any = frame.sparkSession
        # The method takes its settings from a DataFrame's session, and the user's session has to stay as it is.
        own = spark._jsparkSession.newSession()
        own.conf().set("spark.sql.execution.arrow.maxRecordsPerBatch", str(batch_rows))
        own.conf().set("spark.sql.execution.arrow.useLargeVarTypes", "false")  # `schema` has the small ones
        empty = own.createDataFrame([], frame._jdf.schema())
        messages = getattr(spark._jvm, _WITH_SETTINGS)(
            empty.toArrowBatchRdd(frame._jdf.queryExecution().executedPlan()),
            spark._jsparkSession.sessionState().conf(),
        )
        rdd = in_own_context(RDD(messages.toJavaRDD(), spark.sparkContext, NoOpSerializer()))
        return rdd.map(lambda message: pa.ipc.read_record_batch(message, schema))
    return None


def in_own_context(rdd: "RDD[Any]") -> "RDD[Any]":
    """Give a new RDD, and so all that derive from it, a copy of the context with two changes.

    Its functions run in our pool of workers. A UDF's environment differs from an RDD's in one variable, and with that
    set, scoring finds the workers that training has started. And `reduceByKey` spills to disk by the size of the
    whole process, which here also holds the memory that counting has used.
    """
    with suppress(*CHANGED):
        context: Any = rdd.context
        conf = SparkConf(_jconf=context._conf._jconf.clone())
        conf.set("spark.python.worker.memory", f"{rdd._memory_limit() + _COUNTING_MB}m")
        environment = own_environment(context) | {"SPARK_SIMPLIFIED_TRACEBACK": "1"}
        rdd.ctx = object.__new__(type(context))
        vars(rdd.ctx).update(vars(context), _conf=conf, environment=environment)
    return rdd
