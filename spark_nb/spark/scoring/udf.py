"""The log-table is broadcast once, and a vectorised UDF scores each Arrow batch against it."""

from collections.abc import Callable, Iterator
from typing import Any

import pyarrow as pa
from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F
from pyspark.sql import types as T

from spark_nb.core.ids import new_id
from spark_nb.core.model.classifier import Classifier
from spark_nb.core.spec import Spec
from spark_nb.spark import compat
from spark_nb.spark.schema import scratch_column
from spark_nb.spark.scoring.arguments import Arguments
from spark_nb.spark.scoring.batches import OutputFunction, score_and_tally, score_batches
from spark_nb.spark.scoring.outputs import TALLY, Output

_MOST_CLASSES_AT_ONCE = 1024  # with more, a whole batch's vectors are too large to return in one piece


class Scorer:
    """A model, and its broadcast once there is one. A `spec` may differ from the model's in how it decides."""

    def __init__(self, model: Classifier) -> None:
        self.classifier = model
        self._sent: tuple[object, compat.Broadcast] | None = None

    def __getstate__(self) -> dict[str, Any]:
        return {"classifier": self.classifier, "_sent": None}

    def with_struct(
        self,
        frame: DataFrame,
        spec: Spec,
        name: str,
        outputs: dict[str, Output],
        explain: int = 0,
        tallied: bool = False,
        by: Column | None = None,
    ) -> DataFrame:
        """The rows with a struct of the outputs under this name.

        If `tallied`, the last row of each partition also carries its tallies, one for each value of the integer `by`.
        Counts that travel as data stay right when a task is retried, which those of an accumulator do not.
        """
        arguments, fetch = Arguments.of(frame, spec), self.fetcher(frame, spec)
        layout, keyed, keys = arguments.layout, by is not None, [] if by is None else [by]
        fields = [T.StructField(field, output.dtype) for field, output in outputs.items()]
        fields += [T.StructField(TALLY, T.BinaryType())] * tallied

        def score(batches: compat.Batches) -> Iterator[pa.StructArray]:
            if tallied:
                return score_and_tally(fetch(), batches, layout, outputs, explain, keyed)
            return score_batches(fetch(), map(layout.table, batches), outputs, explain)

        columns, types = arguments.columns + keys, arguments.types + [T.IntegerType()] * len(keys)
        return arguments.with_results({name: compat.batch_udf(score, T.StructType(fields), columns, types)})

    def with_columns(self, frame: DataFrame, spec: Spec, outputs: dict[str, Output], explain: int = 0) -> DataFrame:
        """The rows with each output as a column. Only those that the query goes on to use are computed."""
        if len(self.classifier.classes) > _MOST_CLASSES_AT_ONCE or self._broadcast(frame).is_bulky:
            scored = self.with_struct(frame, spec, struct := scratch_column(), outputs, explain)
            return scored.select("*", *(F.col(struct)[name].alias(name) for name in outputs)).drop(struct)
        arguments = Arguments.of(frame, spec)
        shared, given = (new_id(), self.fetcher(frame, spec), arguments.layout), (arguments.columns, arguments.types)
        return arguments.with_results(
            {
                name: compat.scalar_udf(OutputFunction(*shared, name, output, explain), output.dtype, *given)
                for name, output in outputs.items()
            }
        )

    def fetcher(self, frame: DataFrame, spec: Spec) -> Callable[[], Classifier]:
        """A function that gives, in a worker, the broadcast classifier under the decision rule of `spec`."""
        self.classifier.with_decision_rule(spec)  # so that a bad prior is reported now, and not by a worker
        fetch = self._broadcast(frame).fetch
        return lambda: fetch().with_decision_rule(spec)

    def _broadcast(self, frame: DataFrame) -> compat.Broadcast:
        connection = compat.connection(frame.sparkSession)
        if self._sent is None or self._sent[0] is not connection:
            self._sent = connection, compat.broadcast(frame.sparkSession, self.classifier)
        return self._sent[1]
