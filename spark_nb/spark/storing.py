"""Moves statistics between the executors and a model store without passing them through the driver."""

import posixpath
import re
from collections.abc import Callable, Sequence

from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as F

from spark_nb.core.knowledge import Knowledge
from spark_nb.spark.blocks import BLOCK_COLUMNS, Blocks
from spark_nb.spark.failures import input_errors
from spark_nb.store.files import LocalFiles
from spark_nb.store.format import STATISTICS
from spark_nb.store.versions import Store


def literal(path: str) -> str:
    """A path for Spark's readers, which would take some of its characters for a glob."""
    return re.sub(r"([\\*?\[\]{}])", r"\\\1", path)


def executors_reach(spark: SparkSession, store: Store) -> bool:
    """On a cluster, a local path names another disk on each machine."""
    return not isinstance(store.files, LocalFiles) or str(spark.sparkContext.master).startswith("local")


def publish(
    spark: SparkSession,
    blocks: Blocks,
    store: Store,
    batches: Sequence[str],
    action: str,
    approve: Callable[[Knowledge], object] = lambda knowledge: knowledge.model,
    after: int | None = None,
) -> Knowledge:
    """Add the statistics as a version, unless `approve` raises."""
    with input_errors():
        summary = None if blocks.spec.prunes else blocks.collect()
        knowledge = Knowledge(blocks.spec, summary or blocks.collect_pruned(), tuple(batches), bool(summary))
        approve(knowledge)
        if knowledge.complete:  # nothing is pruned, so the table needed all of it on the driver anyway
            store.add(knowledge, action, after)
            return knowledge
        with store.drafting(knowledge.model_id):
            size = blocks.rdd.map(lambda sized: sized.table_bytes).sum()
            store.finish(knowledge, action, _write(spark, blocks, store, knowledge.model_id), size, after)
        return knowledge


def _write(spark: SparkSession, blocks: Blocks, store: Store, model_id: str) -> dict[str, str]:
    rows = blocks.rdd.map(lambda sized: sized.block)
    if not executors_reach(spark, store):
        return store.write_blocks(model_id, STATISTICS, rows.toLocalIterator())
    folder = store.files.for_spark(f"{store.folder_of(model_id)}/{STATISTICS}")
    options = {"compression": "none", "parquet.enable.dictionary": "false"}
    spark.createDataFrame(rows, BLOCK_COLUMNS, verifySchema=False).write.options(**options).parquet(folder)
    checksums = _contents(spark, [folder]).select("path", F.sha2("content", 256)).collect()
    return {f"{STATISTICS}/{posixpath.basename(path)}": checksum for path, checksum in sorted(checksums)}


def _contents(spark: SparkSession, paths: list[str]) -> DataFrame:
    return spark.read.format("binaryFile").load([literal(path) for path in paths])
