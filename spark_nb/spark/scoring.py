"""The log-table is broadcast once, and a vectorised UDF scores each Arrow batch against it."""

import operator
import pickle
from collections.abc import Callable, Iterable, Iterator
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
from pyspark import Broadcast, SparkContext
from pyspark.sql import Column, DataFrame
from pyspark.sql import types as T

from spark_nb.core import stats
from spark_nb.core.arrays import Floats
from spark_nb.core.metrics import Evaluation
from spark_nb.core.model import Model
from spark_nb.core.posterior import Posterior
from spark_nb.core.spec import Spec
from spark_nb.core.stats import Tally
from spark_nb.spark import compat
from spark_nb.spark.columns import Inputs, in_few_partitions, tables
from spark_nb.spark.failures import input_errors

TALLY = "tally"


class Output(NamedTuple):
    """One field of the UDF's result."""

    dtype: T.DataType
    compute: Callable[[Posterior], pa.Array]


class Scorer:
    """A model, and its broadcast once there is one."""

    def __init__(self, model: Model) -> None:
        self.model = model
        self._sent: tuple[SparkContext, Broadcast[Model]] | None = None

    def __getstate__(self) -> dict[str, Any]:
        return {"model": self.model, "_sent": None}

    def column(self, frame: DataFrame, spec: Spec, outputs: dict[str, Output], tallied: bool = False) -> Column:
        """A struct of the outputs. `spec` may differ from the model's in how it decides.

        If `tallied`, the last row of each partition also carries its tally. Counts that travel as data
        stay right when a task is retried, which those of an accumulator do not.
        """
        inputs, fetch = Inputs.of(frame, spec), self._fetcher(frame, spec)
        names = inputs.names
        fields = [T.StructField(name, output.dtype) for name, output in outputs.items()]
        fields += [T.StructField(TALLY, T.BinaryType())] * tallied

        def score(batches: compat.Batches) -> Iterator[pa.StructArray]:
            model, tally = fetch(), Tally()
            posteriors = (p for batch in batches for p in model.posteriors(pa.table(list(batch), names), tally))
            for posterior, last in _marking_last(posteriors) if tallied else ((p, False) for p in posteriors):
                arrays = [output.compute(posterior) for output in outputs.values()]
                if tallied:
                    ending = pa.array([stats.pack(tally) if last else None], pa.binary())
                    arrays.append(pa.concat_arrays([pa.nulls(len(arrays[0]) - 1, pa.binary()), ending]))
                yield pa.StructArray.from_arrays(arrays, [field.name for field in fields])

        return compat.batch_udf(score, T.StructType(fields))(*inputs.columns())

    def evaluate(self, frame: DataFrame, spec: Spec) -> Evaluation:
        inputs, fetch = Inputs.of(frame, spec, "label"), self._fetcher(frame, spec)
        names, narrow = inputs.names, inputs.select(in_few_partitions(frame))

        def summarise(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
            model, evaluation = fetch(), Evaluation()
            for table in tables(batches, names):
                evaluation.add(table, model)
            yield pa.record_batch([[pickle.dumps(evaluation)]], ["summary"])

        with input_errors():
            summaries = narrow.mapInArrow(summarise, "summary binary").rdd.map(lambda row: pickle.loads(row[0]))
            return summaries.treeAggregate(Evaluation(), operator.add, operator.add)

    def _fetcher(self, frame: DataFrame, spec: Spec) -> Callable[[], Model]:
        compat.check_classic(frame.sparkSession)
        self.model.deciding(spec)  # so that a bad prior is reported now, and not by a worker
        context = frame.sparkSession.sparkContext
        if self._sent is None or self._sent[0] is not context:
            self._sent = context, context.broadcast(self.model)
        broadcast = self._sent[1]
        return lambda: broadcast.value.deciding(spec)


def predicted_label(model: Model) -> Output:
    labels = model.classes.to_arrow()
    return Output(_label_type(model), lambda posterior: labels.take(posterior.predicted))


def prediction(model: Model) -> Output:
    doubles = model.classes.as_doubles()
    return Output(T.DoubleType(), lambda posterior: pa.array(doubles.take(posterior.predicted)))


def likeliest(model: Model, count: int) -> Output:
    """A map from label to probability, for the likeliest `count` classes, or for all if that is 0."""
    labels = model.classes.to_arrow()
    count = min(count or len(labels), len(labels))

    def compute(posterior: Posterior) -> pa.Array:
        classes, probabilities = posterior.likeliest(count)
        offsets = _even_offsets(probabilities)
        return pa.MapArray.from_arrays(offsets, labels.take(classes.ravel()), pa.array(probabilities.ravel()))

    return Output(T.MapType(_label_type(model), T.DoubleType()), compute)


CONFIDENCE = Output(T.DoubleType(), lambda posterior: pa.array(posterior.confidence))
PROBABILITY = Output(T.ArrayType(T.DoubleType()), lambda posterior: _lists(posterior.probability))
RAW = Output(T.ArrayType(T.DoubleType()), lambda posterior: _lists(posterior.raw))


def for_pipelines(model: Model) -> dict[str, Output]:
    """What `NaiveBayesModel.transform` adds, under its default names."""
    return {
        "predictedLabel": predicted_label(model),
        "prediction": prediction(model),
        "probability": PROBABILITY,
        "rawPrediction": RAW,
    }


def total(tallies: Iterable[bytes]) -> Tally:
    return Tally.merge(stats.unpack(bytes(block)) for block in tallies)


def _label_type(model: Model) -> T.DataType:
    kinds = (T.StringType, T.BooleanType, T.ByteType, T.ShortType, T.IntegerType, T.LongType, T.FloatType, T.DoubleType)
    return next(kind() for kind in kinds if kind().simpleString() == model.classes.type_name)


def _even_offsets(matrix: Floats) -> pa.Array:
    return pa.array(np.arange(0, matrix.size + 1, matrix.shape[1], dtype=np.int32))


def _lists(matrix: Floats) -> pa.Array:
    return pa.ListArray.from_arrays(_even_offsets(matrix), pa.array(matrix.ravel()))


def _marking_last(posteriors: Iterator[Posterior]) -> Iterator[tuple[Posterior, bool]]:
    held = next(posteriors, None)
    while held is not None:
        following = next(posteriors, None)
        yield held, following is None
        held = following
