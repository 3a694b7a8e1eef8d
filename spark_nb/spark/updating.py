"""Adds new rows to a stored model, or adds up stored models that are too large for one process."""

from collections.abc import Callable, Sequence
from functools import reduce
from typing import Any, NamedTuple

from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as F
from pyspark.sql import types as T

from spark_nb.core import adding
from spark_nb.core.knowledge import Knowledge
from spark_nb.core.lineage import Lineage
from spark_nb.core.spec import MB, Spec
from spark_nb.spark import storing, training
from spark_nb.spark.blocks import Blocks
from spark_nb.spark.columns import Inputs, quoted
from spark_nb.spark.failures import input_errors, strictly
from spark_nb.spark.sharding import Sharding
from spark_nb.store.format import STATISTICS, Manifest, shards_for
from spark_nb.store.versions import Overtaken, Store, Version

_ATTEMPTS = 8


class News(NamedTuple):
    """Rows to add, with the settings and the lineage of the version that they will make."""

    frame: DataFrame
    spec: Spec
    lineage: Lineage


def update(
    store: Store, choose: Callable[[Manifest], News | None], decay: float, action: str, approve: storing.Approve
) -> tuple[Knowledge, dict[str, Any]] | None:
    """The new version, and the facts of the new rows. If another writer is quicker, it starts over on top."""
    for attempt in range(_ATTEMPTS):
        head, version = store.head(), store.open()
        adding.check_addable(version.manifest.spec, "updated", version.complete)
        if not (news := choose(version.manifest)):
            return None
        try:
            with input_errors():
                return _add(version, news, decay, action, approve, head)
        except Overtaken:
            if attempt == _ATTEMPTS - 1:
                raise
    return None


def summed(spark: SparkSession, versions: Sequence[Version], spec: Spec) -> Blocks:
    sharding = Sharding.of(spec, shards := _shards(versions), tasks=shards)
    label_type = adding.common_label_type([version.manifest.label_type for version in versions])
    parts = reduce(lambda a, b: a.union(b), (storing.stored_blocks(spark, one, sharding) for one in versions))
    return Blocks.merging(parts, spec, label_type, sharding)


def with_label_type(frame: DataFrame, spec: Spec, label_type: str) -> DataFrame:
    """Labels that come as text join a model of numbers or booleans, and integers join one of text."""
    field = Inputs.of(frame, spec, "label").fields[0]
    column = F.col(quoted(field.name))
    if label_type == "string" and isinstance(field.dataType, T.IntegralType):
        return frame.withColumn(field.name, column.cast("string"))
    if label_type != "string" and isinstance(field.dataType, T.StringType):
        message = (f"the model's labels are of type {label_type}, and {field.name!r} holds '", column, "'; correct it")
        return frame.withColumn(field.name, strictly(quoted(field.name), label_type, *message))
    return frame


def _add(
    version: Version, news: News, decay: float, action: str, approve: storing.Approve, head: int
) -> tuple[Knowledge, dict[str, Any]]:
    manifest, spec, store = version.manifest, news.spec, version.store
    frame, facts = with_label_type(news.frame, spec, manifest.label_type), {}
    label_type = adding.common_label_type([manifest.label_type, Inputs.of(frame, spec, "label").label_type])

    def approve_news(knowledge: Knowledge) -> None:
        facts.update(_less(knowledge.summary.facts, manifest.facts))
        adding.check_news(facts, spec)
        approve(knowledge)

    if manifest.statistics_bytes <= spec.max_table_mb * MB:
        with training.count(frame, spec) as blocks:
            fresh = blocks.collect()
        if fresh:
            knowledge = Knowledge(spec, adding.added([version.summary(STATISTICS), fresh], decay), news.lineage)
            approve_news(knowledge)
            store.add(knowledge, action, head)
            return knowledge, facts
    spark, sharding = frame.sparkSession, Sharding.for_rows(frame, spec, _shards([version]))
    stored = storing.stored_blocks(spark, version, sharding, decay)
    parts = training.partial_blocks(frame, spec, sharding)[0].union(stored)
    with Blocks.merging(parts, spec, label_type, sharding) as blocks:
        return storing.publish(spark, blocks, store, news.lineage, action, approve_news, head), facts


def _shards(versions: Sequence[Version]) -> int:
    return shards_for(sum(version.manifest.statistics_bytes for version in versions))


def _less(total: dict[str, Any], earlier: dict[str, Any]) -> dict[str, Any]:
    return {
        key: {name: n for name, n in _less(value, earlier[key]).items() if n}
        if isinstance(value, dict)
        else value - earlier.get(key, 0)
        for key, value in total.items()
    }
