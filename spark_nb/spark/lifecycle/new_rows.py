"""The rows of an update: how they decay, which labels they may bring, and what they do to a calibration."""

from dataclasses import dataclass
from typing import Any

from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F

from spark_nb.core.model.merge import check_labels_alike, check_new_rows, update_state
from spark_nb.core.model.staleness import class_rows
from spark_nb.core.model.state import ModelState
from spark_nb.core.spec import Spec
from spark_nb.spark.errors import strict_cast
from spark_nb.spark.quoting import quoted, sql_column
from spark_nb.spark.schema import InputColumns
from spark_nb.spark.training.aggregate import aggregate
from spark_nb.spark.training.refit import refresh_calibration

_LEAST_FACTOR = 1e-200  # a long catch-up must not round the oldest rows' weight to 0


@dataclass(frozen=True)
class NewRows:
    """One batch, or several that decay in turn, as if each had come in an update of its own."""

    frame: DataFrame
    decay: float = 1.0
    count: int = 1
    age: Column | None = None  # of several batches: for each row, how many batches come after its own

    @property
    def factor(self) -> float:
        """What the model's statistics are multiplied by."""
        return max(self.decay**self.count, _LEAST_FACTOR)

    def weighted(self, spec: Spec) -> tuple[DataFrame, Spec]:
        """The rows with their decay as a weight, so that one scan counts all the batches."""
        if self.age is None:
            return self.frame, spec
        weight, name = F.greatest(F.pow(self.decay, self.age), F.lit(_LEAST_FACTOR)), f"{spec.weight} with decay"
        if spec.weight:
            weight *= InputColumns.of(self.frame, spec, "weight").columns()[0].cast("double")
        return self.frame.withColumn(name, weight), spec.replace(weight=name)

    def add_to(self, state: ModelState) -> ModelState | None:
        """The sum on the driver, or None if these rows' statistics are too large for it."""
        if self.age is not None and state.spec.reason_to_hold_out:  # any batch may be the one that causes a new fit
            total: ModelState | None = state
            for age in reversed(range(self.count)):
                total = total and NewRows(self.frame.where(self.age == age), self.decay).add_to(total)
            return total
        with aggregate(*self.weighted(state.spec)) as blocks:
            if not (fresh := blocks.collect()):
                return None
        return self._recalibrate(update_state(state, fresh, (), self.factor), class_rows(state.stats))

    def accept(self, state: ModelState, rows_before: dict[str, float], facts_before: dict[str, Any]) -> ModelState:
        """The same checks and refit for a sum that the executors made."""
        check_new_rows(facts_since(facts_before, state.stats.facts), state.spec)
        decayed = {label: rows * self.factor * (1 + 1e-12) for label, rows in rows_before.items()}
        check_labels_alike(
            decayed, [label for label, n in class_rows(state.stats).items() if n > decayed.get(label, 0)]
        )
        return self._recalibrate(state, rows_before)

    def _recalibrate(self, state: ModelState, rows_before: dict[str, float]) -> ModelState:
        """Only the last batch is held at its full weight, so only its rows can be held out."""
        latest = self.frame if self.age is None else self.frame.where(self.age == 0)
        return refresh_calibration(state, latest, rows_before, self.factor)


def with_label_type(frame: DataFrame, spec: Spec, label_type: str) -> DataFrame:
    """Labels that come as text take the type of a model of numbers or booleans."""
    inputs = InputColumns.of(frame, spec, "label")
    if label_type == "string" or inputs.label_type != "string":
        return frame
    name, text = spec.label, F.regexp_replace(inputs.columns()[0].cast("string"), r"^\s*(-?\d+)\.0+\s*$", "$1")
    message = f"the model's labels are of type {label_type}, and {name!r} holds '", F.col(quoted(name)), "'; correct it"
    return frame.withColumn(name, text).withColumn(name, strict_cast(sql_column(name), label_type, *message))


def facts_since(earlier: dict[str, Any], total: dict[str, Any]) -> dict[str, Any]:
    """What the new rows added to a model's counts of rows read and cells skipped."""
    return {
        key: {name: n for name, n in facts_since(earlier.get(key, {}), value).items() if n}
        if isinstance(value, dict)
        else value - earlier.get(key, 0)
        for key, value in total.items()
    }
