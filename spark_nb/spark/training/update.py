"""Adds new rows to a stored model, or adds up stored models that are too large for one process."""

from collections.abc import Callable, Sequence
from functools import reduce
from typing import Any, NamedTuple

from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as F
from pyspark.sql import types as T

from spark_nb.core.model.merge import check_addable, check_new_rows, common_label_type, merge_stats
from spark_nb.core.model.metadata import TrainingMetadata
from spark_nb.core.model.state import ModelState
from spark_nb.core.spec import MB, Spec
from spark_nb.spark.errors import input_errors, strict_cast
from spark_nb.spark.schema import InputColumns, quoted
from spark_nb.spark.training.aggregate import aggregate, partial_blocks
from spark_nb.spark.training.publish import Approve, publish_version, stored_blocks
from spark_nb.spark.training.reduce import DistributedStats
from spark_nb.spark.training.sharding import Sharding
from spark_nb.store.format import STATISTICS, Manifest, shards_for
from spark_nb.store.versions import ConcurrentWriteError, Store, Version

_ATTEMPTS = 8


class PendingBatch(NamedTuple):
    """Rows to add, with the settings and the lineage of the version that they will make."""

    frame: DataFrame
    spec: Spec
    metadata: TrainingMetadata


def update_store(
    store: Store, choose: Callable[[Manifest], PendingBatch | None], decay: float, action: str, approve: Approve
) -> tuple[ModelState, dict[str, Any]] | None:
    """The new version, and the facts of the new rows. If another writer is quicker, it starts over on top."""
    for attempt in range(_ATTEMPTS):
        head, version = store.head(), store.open()
        check_addable(version.manifest.spec, "updated", version.has_unpruned)
        if not (pending := choose(version.manifest)):
            return None
        try:
            with input_errors():
                return _add(version, pending, decay, action, approve, head)
        except ConcurrentWriteError:
            if attempt == _ATTEMPTS - 1:
                raise
    return None


def merge_versions(spark: SparkSession, versions: Sequence[Version], spec: Spec) -> DistributedStats:
    sharding = Sharding.of(spec, shards := _shards(versions), tasks=shards)
    label_type = common_label_type([version.manifest.label_type for version in versions])
    parts = reduce(lambda a, b: a.union(b), (stored_blocks(spark, one, sharding) for one in versions))
    return DistributedStats.merging(parts, spec, label_type, sharding)


def with_label_type(frame: DataFrame, spec: Spec, label_type: str) -> DataFrame:
    """Labels that come as text join a model of numbers or booleans, and integers join one of text."""
    field = InputColumns.of(frame, spec, "label").fields[0]
    column = F.col(quoted(field.name))
    if label_type == "string" and isinstance(field.dataType, T.IntegralType):
        return frame.withColumn(field.name, column.cast("string"))
    if label_type != "string" and isinstance(field.dataType, T.StringType):
        message = (f"the model's labels are of type {label_type}, and {field.name!r} holds '", column, "'; correct it")
        return frame.withColumn(field.name, strict_cast(quoted(field.name), label_type, *message))
    return frame


def _add(
    version: Version, pending: PendingBatch, decay: float, action: str, approve: Approve, head: int
) -> tuple[ModelState, dict[str, Any]]:
    manifest, spec, store = version.manifest, pending.spec, version.store
    frame, facts = with_label_type(pending.frame, spec, manifest.label_type), {}
    label_type = common_label_type([manifest.label_type, InputColumns.of(frame, spec, "label").label_type])

    def approve_news(state: ModelState) -> None:
        facts.update(_less(state.stats.facts, manifest.facts))
        check_new_rows(facts, spec)
        approve(state)

    if manifest.statistics_bytes <= spec.max_table_mb * MB:
        with aggregate(frame, spec) as blocks:
            fresh = blocks.collect()
        if fresh:
            state = ModelState(spec, merge_stats([version.stats(STATISTICS), fresh], decay), pending.metadata)
            approve_news(state)
            store.add(state, action, head)
            return state, facts
    spark, sharding = frame.sparkSession, Sharding.for_rows(frame, spec, _shards([version]))
    stored = stored_blocks(spark, version, sharding, decay)
    parts = partial_blocks(frame, spec, sharding)[0].union(stored)
    with DistributedStats.merging(parts, spec, label_type, sharding) as blocks:
        return publish_version(spark, blocks, store, pending.metadata, action, approve_news, head), facts


def _shards(versions: Sequence[Version]) -> int:
    return shards_for(sum(version.manifest.statistics_bytes for version in versions))


def _less(total: dict[str, Any], earlier: dict[str, Any]) -> dict[str, Any]:
    return {
        key: {name: n for name, n in _less(value, earlier[key]).items() if n}
        if isinstance(value, dict)
        else value - earlier.get(key, 0)
        for key, value in total.items()
    }
