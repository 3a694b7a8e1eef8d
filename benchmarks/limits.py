"""What no code in a Python worker can beat: the same rows handed over in the same way, with nothing done to them."""

from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray
from pyspark.sql import DataFrame
from pyspark.sql import functions as F
from pyspark.sql import types as T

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

    def wrap(values: NDArray[Any]) -> pa.Array:  # `pa.array` would import pandas, and any of our modules the core
        return pa.Array.from_buffers(pa.from_numpy_dtype(values.dtype), len(values), [None, pa.py_buffer(values)])

    def prediction(*arguments: pa.Array) -> pa.Array:
        return wrap(np.zeros(len(arguments[0])))

    def probability(*arguments: pa.Array) -> pa.Array:
        offsets = np.arange(len(arguments[0]) + 1, dtype=np.int32) * classes
        return pa.ListArray.from_arrays(wrap(offsets), wrap(np.zeros(offsets[-1])))

    arguments = Arguments.of(frame, spec)
    double, doubles = (
        F.arrow_udf(function, dtype)(*arguments.columns)  # type: ignore[call-overload]
        for function, dtype in ((prediction, "double"), (probability, T.ArrayType(T.DoubleType(), containsNull=False)))
    )
    drain(arguments.frame.select(double, compat.as_vector(frame.sparkSession, doubles)))
