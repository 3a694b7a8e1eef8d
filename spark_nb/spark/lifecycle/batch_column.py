"""The batches that an input holds, as the values of one of its columns."""

import json
from collections import defaultdict
from collections.abc import Sequence
from datetime import UTC, datetime, timedelta

from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F
from pyspark.sql import types as T

from spark_nb.core.model.batches import Batch, in_order, instant_id, parse_time, standard_id
from spark_nb.core.spec import Spec
from spark_nb.errors import InputError
from spark_nb.spark.schema import InputColumns, resolve

_MOST = 100_000
_EPOCH = datetime.fromtimestamp(0, UTC)


class BatchColumn:
    """One scan of the batch, label and weight columns finds each batch and its size."""

    def __init__(self, frame: DataFrame, name: str, spec: Spec) -> None:
        (found,) = resolve(frame, [name], spec)
        self._name, self._spec, self._type, column = name, spec, found.field.dataType, found.column
        if not isinstance(self._type, T.AtomicType | T.NullType):
            raise InputError(f"--batch-col {name} is {self._type.simpleString()}; name a column of single values")
        self._keys: dict[str, list[str]] = defaultdict(list)  # a column of text may spell one batch in several ways
        counted = F.count(F.when(_is_counted(frame, spec), 1)).alias("rows")
        groups, value = frame.groupBy(column.alias("value")).agg(counted, F.count("*").alias("all")), F.col("value")
        text = F.trim(value.cast("string"))
        instant = F.unix_micros(value if self._is_instant else F.try_to_timestamp(text))
        values = groups.select(self._key_of(value), text, instant, "rows", "all").limit(_MOST + 1).collect()
        if len(values) > _MOST:
            raise InputError(
                f"--batch-col {name} has more than {_MOST:,} distinct values; name a coarser one, such as the day"
            )
        batches: dict[str, Batch] = {}
        for key, spelled, micros, rows, _ in (row for row in values if row[1]):
            batch = self._batch(spelled, micros, rows)
            batches[batch.id] = batch._replace(rows=rows + batches[batch.id].rows) if batch.id in batches else batch
            self._keys[batch.id].append(key)
        self.rows_read: int = sum(row["all"] for row in values)
        self.rows_unnamed: int = sum(row["rows"] for row in values if not row[1])
        self.batches = in_order(batch for batch in batches.values() if batch.rows)
        self.unlabelled = [batch.id for batch in in_order(batches.values()) if not batch.rows]

    def selects(self, frame: DataFrame, batches: Sequence[Batch]) -> Column:
        """The condition for the rows of these batches. Spark can prune partitions by it."""
        return self._key_in(frame).isin([key for batch in batches for key in self._keys[batch.id]])

    def age_among(self, frame: DataFrame, batches: Sequence[Batch]) -> Column:
        """For each row, how many of these batches come after its own."""
        ages = {key: age for age, batch in enumerate(reversed(batches)) for key in self._keys[batch.id]}
        return F.element_at(F.from_json(F.lit(json.dumps(ages)), "map<string,int>"), self._key_in(frame))

    @property
    def _is_instant(self) -> bool:
        return isinstance(self._type, T.TimestampType)

    def _key_in(self, frame: DataFrame) -> Column:
        return self._key_of(resolve(frame, [self._name], self._spec)[0].column)

    def _key_of(self, column: Column) -> Column:
        """When clocks go back, two instants have one local time, so an instant is not keyed by its text."""
        return F.trim((F.unix_micros(column) if self._is_instant else column).cast("string"))

    def _batch(self, text: str, micros: int | None, rows: int) -> Batch:
        instant = _EPOCH + timedelta(microseconds=micros) if micros is not None and parse_time(text) else None
        if instant and self._is_instant:
            return Batch(instant_id(instant), rows, text, instant)
        plain = text.rstrip("0").rstrip(".") if isinstance(self._type, T.DecimalType) and "." in text else text
        return Batch(standard_id(text if "E" in text else plain), rows, text, instant)


def _is_counted(frame: DataFrame, spec: Spec) -> Column:
    inputs = InputColumns.of(frame, spec, "label", "weight")
    label, weight = inputs.columns()[:2]
    counted = label.isNotNull()
    if isinstance(inputs.types[0], T.FloatType | T.DoubleType):
        counted &= F.abs(label) < float("inf")
    return counted & ~weight.cast("double").eqNullSafe(0) if spec.weight else counted
