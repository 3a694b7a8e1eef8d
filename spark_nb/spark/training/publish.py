"""Moves statistics between the executors and a model store without passing them through the driver."""

import posixpath
from collections.abc import Collection, Iterable, Iterator
from typing import TYPE_CHECKING

import pyarrow as pa
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as F

from spark_nb.core import stats
from spark_nb.core.model.metadata import TrainingMetadata
from spark_nb.core.model.state import ModelState
from spark_nb.errors import InputError
from spark_nb.spark import compat
from spark_nb.spark.errors import input_errors
from spark_nb.spark.hadoop_fs import executors_reach, literal
from spark_nb.spark.training.reduce import DistributedStats, SizedBlock
from spark_nb.spark.training.sharding import Sharding
from spark_nb.store import format
from spark_nb.store.block import Block
from spark_nb.store.format import STATISTICS, StoredFiles
from spark_nb.store.publisher import Publisher
from spark_nb.store.versions import Store, Version

if TYPE_CHECKING:
    from pyspark import RDD


def publish_version(
    spark: SparkSession, blocks: DistributedStats, metadata: TrainingMetadata, publisher: Publisher
) -> ModelState:
    with input_errors():
        if not blocks.spec.prunes:  # the table needs all of the statistics on the driver anyway
            return publisher.publish(blocks.state(metadata))
        state = publisher.approved(ModelState(blocks.spec, blocks.collect_pruned(), metadata, has_unpruned=False))
        store = publisher.store
        with store.drafting(state.model_id):
            if not (stored := publisher.stored):
                size = sum(blocks.rdd.map(lambda sized: sized.table_bytes).collect())
                stored = StoredFiles(_write(spark, blocks, store, state.model_id), size, {})
            store.finish(state, publisher.action, stored, publisher.after, publisher.stage)
        return state


def stored_blocks(
    spark: SparkSession, version: Version, sharding: Sharding, keys: Collection[str], factor: float
) -> "RDD[Block]":
    """A version's unpruned statistics under these keys, times `factor` and split anew."""
    files, names = version.store.files, version.manifest.files_in(STATISTICS)
    checksums = {posixpath.basename(name): version.manifest.files[name] for name in names}
    damage = {posixpath.basename(name): str(version.damaged(name, "does not match its checksum")) for name in names}

    def verified(batches: Iterable[pa.RecordBatch]) -> Iterator[Block]:
        for row in (row for batch in batches for row in batch.to_pylist()):
            if format.checksum(row["content"]) != checksums[name := posixpath.basename(row["path"])]:
                raise InputError(damage[name])
            yield from format.from_parquet(row["content"])

    def split(blocks: Iterable[Block]) -> Iterator[Block]:
        for block in (block for block in blocks if block.key in keys):
            # Stored categories may be split by their spelling, and a sharding splits them by their value.
            in_place = block.shards == sharding.count(block.key) and (
                block.shards == 1 or block.key.startswith("text:")
            )
            if factor == 1 and in_place:
                yield block
            else:
                yield from sharding.blocks(block.key, stats.unpack(block.block).scaled(factor))

    if not executors_reach(spark, files):
        return compat.distributed(spark, list(version.blocks(STATISTICS))).mapPartitions(split)
    if absent := set(checksums) - set(files.names(version.path_of(STATISTICS))):
        raise version.damaged(f"{STATISTICS}/{min(absent)}", "is missing")
    contents = _contents(spark, [files.for_spark(version.path_of(name)) for name in names])
    return compat.items(contents.select("path", "content"), verified).mapPartitions(split)


def _write(spark: SparkSession, blocks: DistributedStats, store: Store, model_id: str) -> dict[str, str]:
    rows = blocks.rdd.map(SizedBlock.as_stored)
    if not executors_reach(spark, store.files):
        return store.write_blocks(model_id, STATISTICS, rows.toLocalIterator())
    folder = store.files.for_spark(f"{store.folder_of(model_id)}/{STATISTICS}")
    options = {"compression": "none", "parquet.enable.dictionary": "false"}
    frame = spark.createDataFrame(rows, "key string, shard int, shards int, block binary", verifySchema=False)
    frame.write.options(**options).parquet(folder)
    checksums = _contents(spark, [folder]).select("path", F.sha2("content", 256)).collect()
    return {f"{STATISTICS}/{posixpath.basename(path)}": checksum for path, checksum in sorted(checksums)}


def _contents(spark: SparkSession, paths: list[str]) -> DataFrame:
    return spark.read.format("binaryFile").load([literal(path) for path in paths])
