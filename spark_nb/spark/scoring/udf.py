"""The log-table is broadcast once, and a vectorised UDF scores each Arrow batch against it."""

from collections.abc import Callable, Iterable, Iterator
from typing import Any

import pyarrow as pa
from pyspark.sql import Column, DataFrame
from pyspark.sql import types as T

from spark_nb.core.evaluation import drift
from spark_nb.core.inspection.explanation import explain_rows
from spark_nb.core.model.classifier import Classifier
from spark_nb.core.model.posterior import Posterior
from spark_nb.core.spec import Spec
from spark_nb.core.stats import Tally
from spark_nb.spark import compat
from spark_nb.spark.schema import InputColumns
from spark_nb.spark.scoring.outputs import TALLY, Output, tally_column_values


class Scorer:
    """A model, and its broadcast once there is one."""

    def __init__(self, model: Classifier) -> None:
        self.classifier = model
        self._sent: tuple[object, Callable[[], Classifier]] | None = None

    def __getstate__(self) -> dict[str, Any]:
        return {"classifier": self.classifier, "_sent": None}

    def column(
        self, frame: DataFrame, spec: Spec, outputs: dict[str, Output], explain: int = 0, tallied: bool = False
    ) -> Column:
        """A struct of the outputs. `spec` may differ from the model's in how it decides.

        If `tallied`, the last row of each partition also carries its tally. Counts that travel as data
        stay right when a task is retried, which those of an accumulator do not.
        """
        inputs, fetch = InputColumns.of(frame, spec), self.fetcher(frame, spec)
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
                    arrays.append(tally_column_values(tally if last else None, len(arrays[0])))
                yield pa.StructArray.from_arrays(arrays, [field.name for field in fields])

        return compat.batch_udf(score, T.StructType(fields), inputs.columns(), inputs.types)

    def fetcher(self, frame: DataFrame, spec: Spec) -> Callable[[], Classifier]:
        """A function that gives, in a worker, the broadcast classifier under the decision rule of `spec`."""
        self.classifier.with_decision_rule(spec)  # so that a bad prior is reported now, and not by a worker
        connection = compat.connection(frame.sparkSession)
        if self._sent is None or self._sent[0] is not connection:
            self._sent = connection, compat.broadcast(frame.sparkSession, self.classifier)
        fetch = self._sent[1]
        return lambda: fetch().with_decision_rule(spec)


def _posteriors(
    model: Classifier, read: Iterable[pa.Table], tally: Tally, explain: int, watched: bool
) -> Iterator[Posterior]:
    for table in read:
        if watched:
            drift.tally_cells(table, model, tally)
        for posterior in explain_rows(model, table, tally, explain) if explain else model.posteriors(table, tally):
            if watched:
                drift.tally_predictions(posterior, tally)
            yield posterior


def _marking_last(posteriors: Iterator[Posterior]) -> Iterator[tuple[Posterior, bool]]:
    held = next(posteriors, None)
    while held is not None:
        following = next(posteriors, None)
        yield held, following is None
        held = following
