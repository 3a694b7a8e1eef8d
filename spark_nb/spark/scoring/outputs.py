"""The columns that scoring can add: the Spark type of each, and how it comes from a posterior."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import pyarrow as pa
from pyspark.sql import types as T

from spark_nb.core.arrays import Floats
from spark_nb.core.conversions import from_bytes, to_arrow
from spark_nb.core.model.classifier import Classifier
from spark_nb.core.model.posterior import FLOOR, Posterior, row_offsets
from spark_nb.spark import compat

TALLY = "tally"
_NUMBER_TYPES = T.ByteType(), T.ShortType(), T.IntegerType(), T.LongType(), T.FloatType(), T.DoubleType()
_LABEL_TYPES = {dtype.simpleString(): dtype for dtype in (T.StringType(), T.BooleanType(), *_NUMBER_TYPES)}


class Output(NamedTuple):
    """One field of the UDF's result."""

    dtype: T.DataType
    compute: Callable[[Posterior], pa.Array]


def predicted_label(model: Classifier) -> Output:
    labels = model.classes.to_arrow()
    return Output(_LABEL_TYPES[model.classes.type_name], lambda posterior: posterior.take_predicted(labels))


def prediction(model: Classifier) -> Output:
    doubles = model.classes.as_doubles()
    return Output(T.DoubleType(), lambda posterior: to_arrow(doubles.take(posterior.predicted), posterior.abstained))


def likeliest(model: Classifier, count: int) -> Output:
    """A map from label to probability, for the likeliest `count` classes, or for all if that is 0."""
    labels = model.classes.to_arrow()
    dtype = T.MapType(_LABEL_TYPES[model.classes.type_name], T.DoubleType())
    return Output(dtype, lambda posterior: posterior.probability_map(labels, count))


CONFIDENCE = Output(T.DoubleType(), lambda posterior: to_arrow(posterior.confidence))
_ENTRY = T.StructType().add("column", T.StringType()).add("feature", T.StringType()).add("contribution", T.DoubleType())
EXPLANATION = Output(T.ArrayType(_ENTRY), lambda posterior: posterior.explanation)


def for_pipelines(model: Classifier, slots: int = 0) -> dict[str, Output]:
    """What `NaiveBayesModel.transform` adds, under its default names. With `slots`, a label is its own index."""
    indices, doubles = model.classes.values, T.ArrayType(T.DoubleType(), containsNull=False)
    arrow_type = compat.to_arrow_type(doubles)  # or Spark would cast each batch to it

    def lists(matrix: Floats, filling: float) -> pa.Array:
        if slots:
            matrix, narrow = np.full((len(matrix), slots), filling), matrix
            matrix[:, np.array(indices, int)] = narrow
        return pa.ListArray.from_arrays(row_offsets(matrix), to_arrow(matrix.ravel()), arrow_type)

    return {
        "predictedLabel": predicted_label(model),
        "prediction": prediction(model),
        "probability": Output(doubles, lambda posterior: lists(posterior.probability, 0.0)),
        "rawPrediction": Output(doubles, lambda posterior: lists(posterior.raw, FLOOR)),
    }


def tally_column(packed: bytes | None, rows: int) -> pa.Array:
    """A column whose last row holds the packed tallies, if there are any."""
    last = from_bytes([packed] if packed else []).cast(pa.binary())
    return pa.concat_arrays([pa.nulls(rows - len(last), pa.binary()), last])
