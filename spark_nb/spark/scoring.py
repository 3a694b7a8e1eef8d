"""The log-table is broadcast once, and a vectorised UDF scores each Arrow batch against it."""

import operator
from collections.abc import Callable, Iterable, Iterator
from typing import Any

import pyarrow as pa
from pyspark.sql import Column, DataFrame
from pyspark.sql import types as T

from spark_nb.core import drift, mistakes
from spark_nb.core.explanation import explained
from spark_nb.core.metrics import Evaluation
from spark_nb.core.model import Model
from spark_nb.core.posterior import Posterior
from spark_nb.core.spec import Spec
from spark_nb.core.stats import Tally
from spark_nb.spark import compat
from spark_nb.spark.columns import Inputs
from spark_nb.spark.failures import input_errors
from spark_nb.spark.outputs import TALLY, Output, carrying
from spark_nb.spark.sizing import in_few_partitions
from spark_nb.spark.workers import tables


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
            read = (pa.table(list(batch), names) for batch in batches)
            posteriors = _posteriors(model, read, tally, explain, tallied)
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


def _marking_last(posteriors: Iterator[Posterior]) -> Iterator[tuple[Posterior, bool]]:
    held = next(posteriors, None)
    while held is not None:
        following = next(posteriors, None)
        yield held, following is None
        held = following
