"""Adds up stored versions and new rows: on the driver if the statistics fit there, and otherwise on the executors.

Spark is imported only for the second case, so that merging or revising small models starts no JVM.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import reduce
from typing import TYPE_CHECKING

from spark_nb.core.model.merge import common_label_type, merge_stats, statistic_keys, updated_label_type
from spark_nb.core.model.metadata import TrainingMetadata
from spark_nb.core.model.state import ModelState
from spark_nb.core.spec import MB, Spec
from spark_nb.store.format import STATISTICS, shards_for
from spark_nb.store.publisher import Publisher
from spark_nb.store.versions import Version

if TYPE_CHECKING:
    from pyspark.sql import SparkSession

    from spark_nb.spark.lifecycle.new_rows import NewRows


def publish_sum(
    session: Callable[[], "SparkSession"],
    versions: Sequence[Version],
    spec: Spec,
    metadata: TrainingMetadata,
    publisher: Publisher,
    rows: "NewRows | None" = None,
) -> ModelState:
    size = sum(version.manifest.statistics_bytes for version in versions)
    if size <= spec.max_table_mb * MB:
        stored = ModelState(spec, merge_stats([version.stats(STATISTICS) for version in versions], spec), metadata)
        if state := rows.add_to(stored) if rows else stored:
            return publisher.publish(state)
    spark, shards, keys = session(), shards_for(size), statistic_keys(spec)
    from spark_nb.spark.training.aggregate import partial_blocks
    from spark_nb.spark.training.publish import publish_version, stored_blocks
    from spark_nb.spark.training.reduce import DistributedStats
    from spark_nb.spark.training.sharding import Sharding

    label_type, parts = common_label_type([version.manifest.label_type for version in versions]), []
    sharding = Sharding.for_rows(rows.frame, spec, shards) if rows else Sharding.of(spec, shards, tasks=shards)
    if rows:
        fresh, their_type = partial_blocks(*rows.weighted(spec), sharding)
        parts, label_type = [fresh], updated_label_type(label_type, their_type)
        before, approve = versions[0].manifest, publisher.approve
        publisher = replace(publisher, approve=lambda new: approve(rows.accept(new, before.class_rows, before.facts)))
    parts += [stored_blocks(spark, version, sharding, keys, rows.factor if rows else 1) for version in versions]
    with DistributedStats.merging(reduce(lambda a, b: a.union(b), parts), spec, label_type, sharding) as blocks:
        return publish_version(spark, blocks, metadata, publisher)
