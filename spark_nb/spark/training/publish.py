"""Moves statistics between the executors and a model store without passing them through the driver."""

import posixpath
from collections.abc import Callable, Iterable, Iterator

import pyarrow as pa
from pyspark import RDD
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as F

from spark_nb.core import stats
from spark_nb.core.model.metadata import TrainingMetadata
from spark_nb.core.model.state import ModelState
from spark_nb.errors import InputError
from spark_nb.spark import compat
from spark_nb.spark.errors import input_errors
from spark_nb.spark.hadoop_fs import executors_reach, literal
from spark_nb.spark.training.reduce import DistributedStats
from spark_nb.spark.training.sharding import Sharding
from spark_nb.store import format
from spark_nb.store.format import STATISTICS, Block
from spark_nb.store.versions import Store, Version

Approve = Callable[[ModelState], object]  # raises to keep a version from being published


def publish_version(
    spark: SparkSession,
    blocks: DistributedStats,
    store: Store,
    metadata: TrainingMetadata,
    action: str,
    approve: Approve,
    after: int | None = None,
) -> ModelState:
    """Add the statistics as a version. `after` is as in `Store.point_to`."""
    with input_errors():
        if not blocks.spec.prunes:  # the table needs all of them on the driver anyway
            approve(state := blocks.state(metadata))
            store.add(state, action, after)
            return state
        approve(state := ModelState(blocks.spec, blocks.collect_pruned(), metadata, has_unpruned=False))
        with store.drafting(state.model_id):
            size = sum(blocks.rdd.map(lambda sized: sized.table_bytes).collect())
            store.finish(state, action, _write(spark, blocks, store, state.model_id), size, after)
        return state


def stored_blocks(spark: SparkSession, version: Version, sharding: Sharding, factor: float = 1.0) -> "RDD[Block]":
    """A version's unpruned statistics times `factor`, split anew."""
    files, names = version.store.files, version.manifest.files_in(STATISTICS)
    checksums = {posixpath.basename(name): version.manifest.files[name] for name in names}
    damage = {posixpath.basename(name): str(version.damaged(name, "does not match its checksum")) for name in names}

    def verified(batches: Iterable[pa.RecordBatch]) -> Iterator[Block]:
        for row in (row for batch in batches for row in batch.to_pylist()):
            if format.checksum(row["content"]) != checksums[name := posixpath.basename(row["path"])]:
                raise InputError(damage[name])
            yield from format.from_parquet(row["content"])

    def split(blocks: Iterable[Block]) -> Iterator[Block]:
        for block in blocks:
            if factor == 1 and block.shards == sharding.count(block.key):
                yield block
            else:
                yield from sharding.blocks(block.key, stats.unpack(block.block).scaled(factor))

    if not executors_reach(spark, files):
        return compat.distributed(spark, list(version.blocks(STATISTICS))).mapPartitions(split)
    if absent := set(checksums) - set(files.names(f"{version.folder}/{STATISTICS}")):
        raise version.damaged(f"{STATISTICS}/{min(absent)}", "is missing")
    contents = _contents(spark, [files.for_spark(f"{version.folder}/{name}") for name in names])
    return compat.items(contents.select("path", "content"), verified).mapPartitions(split)


def _write(spark: SparkSession, blocks: DistributedStats, store: Store, model_id: str) -> dict[str, str]:
    rows = blocks.rdd.map(lambda sized: sized.block)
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
