"""One scan of the input: count inside each partition, then merge blocks of counts with `reduceByKey`."""

from collections.abc import Iterable, Iterator, Sequence

import pyarrow as pa
from pyspark import RDD
from pyspark.sql import DataFrame

from spark_nb.core.knowledge import Knowledge, new_id
from spark_nb.core.spec import Spec
from spark_nb.core.training import summarise
from spark_nb.spark import compat, grouping
from spark_nb.spark.blocks import BLOCK_COLUMNS, Blocks, Sharding
from spark_nb.spark.columns import Inputs, in_few_partitions, tables, tasks_for
from spark_nb.spark.failures import input_errors
from spark_nb.store.format import BLOCK_SCHEMA, Block

_UNKNOWN_SIZE_SHARDS = 32
_MOST_SHARDS = 512


def fit(frame: DataFrame, spec: Spec, batches: Sequence[str] = ()) -> Knowledge:
    """Train, and bring the statistics to the driver: all of them if they fit, or else the pruned ones."""
    with input_errors(), count(frame, spec) as blocks:
        summary = blocks.collect()
        return Knowledge(spec, summary or blocks.collect_pruned(), tuple(batches or [new_id()]), bool(summary))


def count(frame: DataFrame, spec: Spec) -> Blocks:
    """The merged statistics of labelled rows. Nothing runs until they are asked for."""
    sharding = sharding_for(frame, spec)
    parts, label_type = partial_blocks(frame, spec, sharding)
    return Blocks.merging(parts, spec, label_type, sharding)


def sharding_for(frame: DataFrame, spec: Spec) -> Sharding:
    compat.check_classic(frame.sparkSession)
    return Sharding.of(spec, min(tasks_for(frame) or _UNKNOWN_SIZE_SHARDS, _MOST_SHARDS))


def partial_blocks(frame: DataFrame, spec: Spec, sharding: Sharding) -> tuple["RDD[Block]", str]:
    """Each partition's own statistics, and the label's type."""
    inputs = Inputs.of(frame, spec, "label", "weight")
    rows, names = inputs.select(in_few_partitions(frame)), inputs.names
    step: grouping.Summarise = summarise
    if condensed := grouping.condensed(frame, rows, inputs, spec):
        rows, step = condensed
        names = rows.columns

    def count_partition(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        for key, statistic in step(tables(batches, names), spec):
            for block in sharding.blocks(key, statistic):
                yield pa.RecordBatch.from_pylist([block._asdict()], BLOCK_SCHEMA)

    blocks = rows.mapInArrow(count_partition, BLOCK_COLUMNS).rdd
    return blocks.map(lambda row: Block(row[0], row[1], row[2], bytes(row[3]))), inputs.label_type
