"""What no code in a Python worker can beat: the same rows handed over in the same way, with nothing done to them."""

import numpy as np
import pyarrow as pa
from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from benchmarks.harness import drain
from spark_nb.core.spec import Spec
from spark_nb.spark import compat
from spark_nb.spark.partitioning import batch_rows, in_few_partitions
from spark_nb.spark.schema import InputColumns
from spark_nb.spark.scoring.arguments import Arguments


def train_nothing(frame: DataFrame, spec: Spec) -> None:
    rows = InputColumns.of(frame, spec, "label").select(in_few_partitions(frame))
    compat.items(rows, lambda batches: [sum(map(len, batches))], batch_rows(frame, spec)).collect()


@compat.in_own_pool()
def score_nothing(frame: DataFrame, spec: Spec, classes: int) -> None:
    """The UDFs give zeros for `prediction` and `probability`."""

    def prediction(*arguments: pa.Array) -> pa.Array:
        return pa.array(np.zeros(len(arguments[0])))

    def probability(*arguments: pa.Array) -> pa.Array:
        offsets = np.arange(len(arguments[0]) + 1, dtype=np.int32) * classes
        return pa.ListArray.from_arrays(offsets, np.zeros(offsets[-1]))

    arguments = Arguments.of(frame, spec)
    double, doubles = (
        F.arrow_udf(function, dtype)(*arguments.columns)  # type: ignore[call-overload]
        for function, dtype in ((prediction, "double"), (probability, "array<double>"))
    )
    drain(arguments.frame.select(double, compat.as_vector(frame.sparkSession, doubles)))
