"""One scan of the input: count inside each partition, then merge blocks of counts with `reduceByKey`."""

from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING

import pyarrow as pa
from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from spark_nb.core.aggregation.partition import aggregate_partition, first_scan
from spark_nb.core.aggregation.sufficient_stats import SufficientStats
from spark_nb.core.model.classifier import check_trainable
from spark_nb.core.spec import MB, Spec
from spark_nb.spark import compat
from spark_nb.spark.partitioning import batch_rows, in_few_partitions
from spark_nb.spark.schema import InputColumns
from spark_nb.spark.training.preaggregate import Aggregator, preaggregate
from spark_nb.spark.training.reduce import DistributedStats
from spark_nb.spark.training.sharding import Sharding
from spark_nb.spark.worker import tables
from spark_nb.store.block import Block

if TYPE_CHECKING:
    from pyspark import RDD

_TASK_BYTES = 1024 * MB  # each task hands on a whole vocabulary's counts, so few large ones have less to merge


def aggregate(frame: DataFrame, spec: Spec, sharding: Sharding | None = None) -> DistributedStats:
    """The merged statistics of labelled rows."""
    sharding = sharding or Sharding.for_rows(frame, spec)
    parts, label_type = partial_blocks(frame, spec, sharding)
    return DistributedStats.merging(parts, spec, label_type, sharding)


def aggregate_for_requests(examples: DataFrame, requests: DataFrame, spec: Spec) -> SufficientStats:
    """Statistics that score these requests as all would, and hold only the terms that the requests do."""
    features = InputColumns.of(requests, spec)
    unlabelled = features.select(requests, F.lit("")).toDF(*features.names, spec.label)
    listing = spec.replace(weight=None, derive=(), term_weight="count", min_df=None, vocab_size=None)
    with aggregate(examples, spec) as blocks, aggregate(unlabelled, listing, blocks.sharding) as wanted:
        return blocks.collect_for(wanted)


def partial_blocks(frame: DataFrame, spec: Spec, sharding: Sharding) -> tuple["RDD[Block]", str]:
    """Each partition's own statistics, and the label's type."""
    inputs, step = InputColumns.of(frame, spec, "label", "weight"), _step(frame, spec)
    if condensed := preaggregate(frame, inputs, spec):
        rows, step = condensed
        names = rows.columns
    else:
        rows, names = inputs.select(in_few_partitions(frame, _TASK_BYTES)), inputs.names

    def count_partition(batches: Iterable[pa.RecordBatch]) -> Iterator[Block]:
        for key, statistic in step(tables(batches, names), spec):
            yield from sharding.blocks(key, statistic)
            del statistic  # or it would be held while the rest of the partition is counted

    return compat.items(rows, count_partition, batch_rows(frame, spec)), inputs.label_type


def _step(frame: DataFrame, spec: Spec) -> Aggregator:
    if not (earlier := first_scan(spec)):
        return aggregate_partition
    with aggregate(frame, earlier) as blocks:
        vocabulary = blocks.collect_pruned()
    check_trainable(vocabulary, spec)
    fetch = compat.broadcast(frame.sparkSession, vocabulary).fetch
    return lambda read, spec: aggregate_partition(read, spec, fetch())
