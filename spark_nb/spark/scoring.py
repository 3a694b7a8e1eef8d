"""The log-table is broadcast once, and a vectorised UDF scores each Arrow batch against it."""

import operator
from collections.abc import Callable, Iterable, Iterator
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
from pyspark.sql import Column, DataFrame
from pyspark.sql import types as T

from spark_nb.core import drift, mistakes, stats
from spark_nb.core.arrays import Floats
from spark_nb.core.explanation import explained
from spark_nb.core.metrics import Evaluation
from spark_nb.core.model import Model
from spark_nb.core.posterior import FLOOR, Posterior
from spark_nb.core.spec import Spec
from spark_nb.core.stats import Tally
from spark_nb.spark import compat
from spark_nb.spark.columns import Inputs, in_few_partitions
from spark_nb.spark.failures import input_errors
from spark_nb.spark.workers import tables

TALLY = "tally"


class Output(NamedTuple):
    """One field of the UDF's result."""

    dtype: T.DataType
    compute: Callable[[Posterior], pa.Array]


class Scorer:
    """A model, and its broadcast once there is one."""

    def __init__(self, model: Model) -> None:
        self.model = model
        self._sent: tuple[object, Callable[[], Model]] | None = None

    def __getstate__(self) -> dict[str, Any]:
        return {"model": self.model, "_sent": None}

    def column(
        self, frame: DataFrame, spec: Spec, outputs: dict[str, Output], explain: int = 0, tallied: bool = False
    ) -> Column:
        """A struct of the outputs. `spec` may differ from the model's in how it decides.

        If `tallied`, the last row of each partition also carries its tally. Counts that travel as data
        stay right when a task is retried, which those of an accumulator do not.
        """
        inputs, fetch = Inputs.of(frame, spec), self._fetcher(frame, spec)
        names, computes = inputs.names, [output.compute for output in outputs.values()]
        fields = [T.StructField(name, output.dtype) for name, output in outputs.items()]
        fields += [T.StructField(TALLY, T.BinaryType())] * tallied

        def score(batches: compat.Batches) -> Iterator[pa.StructArray]:
            model, tally = fetch(), Tally()
            posteriors = _posteriors(
                model, (pa.table(list(batch), names) for batch in batches), tally, explain, tallied
            )
            for posterior, last in _marking_last(posteriors) if tallied else ((p, False) for p in posteriors):
                arrays = [compute(posterior) for compute in computes]
                if tallied:
                    arrays.append(carrying(tally if last else None, len(arrays[0])))
                yield pa.StructArray.from_arrays(arrays, [field.name for field in fields])

        return compat.batch_udf(score, T.StructType(fields), inputs.columns(), inputs.types)

    def evaluate(self, frame: DataFrame, spec: Spec, positive: int = 1) -> Evaluation:
        def summarise(model: Model, read: Iterable[pa.Table]) -> Evaluation:
            evaluation = Evaluation(positive)
            for table in read:
                evaluation.add(table, model)
            return evaluation

        return self._reduced(frame, spec, summarise, Evaluation(positive), operator.add)

    def mistakes(self, frame: DataFrame, spec: Spec) -> list[dict[str, Any]]:
        def search(model: Model, read: Iterable[pa.Table]) -> list[dict[str, Any]]:
            return mistakes.worst(mistakes.mistakes_in(table, model) for table in read)

        return self._reduced(frame, spec, search, [], lambda *both: mistakes.worst(both))

    def _reduced(
        self, frame: DataFrame, spec: Spec, summarise: Callable[..., Any], zero: Any, add: Callable[..., Any]
    ) -> Any:
        """The sum of a small summary of each partition's labelled rows."""
        inputs, fetch = Inputs.of(frame, spec, "label"), self._fetcher(frame, spec)
        names, narrow = inputs.names, inputs.select(in_few_partitions(frame))
        with input_errors():
            summaries = compat.items(narrow, lambda batches: [summarise(fetch(), tables(batches, names))])
            return summaries.treeAggregate(zero, add, add)

    def _fetcher(self, frame: DataFrame, spec: Spec) -> Callable[[], Model]:
        self.model.deciding(spec)  # so that a bad prior is reported now, and not by a worker
        connection = compat.connection(frame.sparkSession)
        if self._sent is None or self._sent[0] is not connection:
            self._sent = connection, compat.broadcast(frame.sparkSession, self.model)
        fetch = self._sent[1]
        return lambda: fetch().deciding(spec)


def _posteriors(
    model: Model, read: Iterable[pa.Table], tally: Tally, explain: int, watched: bool
) -> Iterator[Posterior]:
    for table in read:
        if watched:
            drift.note_cells(table, model, tally)
        for posterior in explained(model, table, tally, explain) if explain else model.posteriors(table, tally):
            if watched:
                drift.note_predictions(posterior, tally)
            yield posterior


def predicted_label(model: Model) -> Output:
    labels = model.classes.to_arrow()
    return Output(label_type(model), lambda posterior: labels.take(posterior.predicted))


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

    return Output(T.MapType(label_type(model), T.DoubleType()), compute)


CONFIDENCE = Output(T.DoubleType(), lambda posterior: pa.array(posterior.confidence))
_ENTRY = T.StructType().add("column", T.StringType()).add("feature", T.StringType()).add("contribution", T.DoubleType())
EXPLANATION = Output(T.ArrayType(_ENTRY), lambda posterior: posterior.explanation)


def for_pipelines(model: Model, slots: int = 0) -> dict[str, Output]:
    """What `NaiveBayesModel.transform` adds, under its default names. With `slots`, a label is its own index."""
    places, doubles = model.classes.values, T.ArrayType(T.DoubleType())

    def lists(matrix: Floats, filling: float) -> pa.Array:
        if slots:
            matrix, narrow = np.full((len(matrix), slots), filling), matrix
            matrix[:, np.array(places, int)] = narrow
        return pa.ListArray.from_arrays(_even_offsets(matrix), pa.array(matrix.ravel()))

    return {
        "predictedLabel": predicted_label(model),
        "prediction": prediction(model),
        "probability": Output(doubles, lambda posterior: lists(posterior.probability, 0.0)),
        "rawPrediction": Output(doubles, lambda posterior: lists(posterior.raw, FLOOR)),
    }


def carrying(tally: Tally | None, rows: int) -> pa.Array:
    """A column whose last row holds the tally."""
    return pa.concat_arrays([pa.nulls(rows - 1, pa.binary()), pa.array([tally and stats.pack(tally)], pa.binary())])


def total(tallies: Iterable[bytes]) -> Tally:
    return Tally.merge(stats.unpack(bytes(block)) for block in tallies)


def label_type(model: Model) -> T.DataType:
    kinds = (T.StringType, T.BooleanType, T.ByteType, T.ShortType, T.IntegerType, T.LongType, T.FloatType, T.DoubleType)
    return next(kind() for kind in kinds if kind().simpleString() == model.classes.type_name)


def _even_offsets(matrix: Floats) -> pa.Array:
    return pa.array(np.arange(0, matrix.size + 1, matrix.shape[1], dtype=np.int32))


def _marking_last(posteriors: Iterator[Posterior]) -> Iterator[tuple[Posterior, bool]]:
    held = next(posteriors, None)
    while held is not None:
        following = next(posteriors, None)
        yield held, following is None
        held = following
