"""One scan of the input: count inside each partition, then merge blocks of counts with `reduceByKey`."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

import pyarrow as pa
from pyspark import RDD
from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F

from spark_nb.core import folds
from spark_nb.core.model import check_trainable
from spark_nb.core.spec import Spec
from spark_nb.core.summary import Summary
from spark_nb.core.training import first_scan, summarise
from spark_nb.spark import compat, grouping
from spark_nb.spark.blocks import Blocks
from spark_nb.spark.columns import Inputs
from spark_nb.spark.sharding import Sharding
from spark_nb.spark.sizing import in_few_partitions
from spark_nb.spark.workers import tables
from spark_nb.store.format import Block


def count(frame: DataFrame, spec: Spec, sharding: Sharding | None = None, held_out: Column | None = None) -> Blocks:
    """The merged statistics of labelled rows. With `held_out`, their classes are marked, as in `folds.marked`."""
    sharding = sharding or Sharding.for_rows(frame, spec)
    parts, label_type = partial_blocks(frame, spec, sharding, held_out)
    return Blocks.merging(parts, spec, label_type, sharding)


def needed_for(examples: DataFrame, requests: DataFrame, spec: Spec) -> Summary:
    """Statistics that score these requests as all would, and hold only the terms that the requests do."""
    features = Inputs.of(requests, spec)
    unlabelled = features.select(requests, F.lit("")).toDF(*features.names, spec.label)
    listing = replace(spec, weight=None, term_weight="count", min_df=None, vocab_size=None)
    with count(examples, spec) as blocks, count(unlabelled, listing, blocks.sharding) as wanted:
        return blocks.collect_for(wanted)


def partial_blocks(
    frame: DataFrame, spec: Spec, sharding: Sharding, held_out: Column | None = None
) -> tuple["RDD[Block]", str]:
    """Each partition's own statistics, and the label's type."""
    inputs, marks = Inputs.of(frame, spec, "label", "weight"), [] if held_out is None else [held_out]
    step, marking = _step(frame, spec), bool(marks)
    if not marking and (condensed := grouping.condensed(frame, inputs, spec)):
        rows, step = condensed
        names = rows.columns
    else:
        rows, names = inputs.select(in_few_partitions(frame), *marks), inputs.names + [""] * len(marks)

    def count_partition(batches: Iterable[pa.RecordBatch]) -> Iterator[Block]:
        read = (folds.marked(table, spec) if marking else table for table in tables(batches, names))
        for key, statistic in step(read, spec):
            yield from sharding.blocks(key, statistic)
            del statistic  # or it would be held while the rest of the partition is counted

    return compat.items(rows, count_partition), inputs.label_type


def _step(frame: DataFrame, spec: Spec) -> grouping.Summarise:
    if not (earlier := first_scan(spec)):
        return summarise
    with count(frame, earlier) as blocks:
        vocabulary = blocks.collect_pruned()
    check_trainable(vocabulary, spec)
    fetch = compat.broadcast(frame.sparkSession, vocabulary)
    return lambda read, spec: summarise(read, spec, fetch())
