"""One scan of the input: count inside each partition, then merge blocks of counts with `reduceByKey`."""

from collections.abc import Callable, Iterable, Iterator, Sequence

import pyarrow as pa
from pyspark import RDD
from pyspark.sql import DataFrame
from pyspark.sql.types import BooleanType, IntegralType, StringType

from spark_nb.core import precounted
from spark_nb.core.knowledge import Knowledge, new_id
from spark_nb.core.spec import MB, Spec
from spark_nb.core.stats import Statistic
from spark_nb.core.training import summarise
from spark_nb.spark import compat
from spark_nb.spark.blocks import BLOCK_COLUMNS, Blocks, Sharding
from spark_nb.spark.columns import Inputs, in_few_partitions, tables, tasks_for
from spark_nb.spark.failures import input_errors
from spark_nb.store.format import BLOCK_SCHEMA, Block

Summarise = Callable[[Iterable[pa.Table], Spec], Iterator[tuple[str, Statistic]]]
_UNKNOWN_SIZE_SHARDS = 32
_MOST_SHARDS = 512
_INPUT_PER_SHARD = 64 * MB


def fit(frame: DataFrame, spec: Spec, batches: Sequence[str] = ()) -> Knowledge:
    """Train, and bring the statistics to the driver: all of them if they fit, or else the pruned ones."""
    with input_errors(), count(frame, spec) as blocks:
        summary = blocks.collect()
        return Knowledge(spec, summary or blocks.collect_pruned(), tuple(batches or [new_id()]), bool(summary))


def count(frame: DataFrame, spec: Spec) -> Blocks:
    """The merged statistics of labelled rows. Nothing runs until they are asked for."""
    compat.check_classic(frame.sparkSession)
    inputs = Inputs.of(frame, spec, "label", "weight")
    narrow = inputs.select(in_few_partitions(frame))
    sharding = Sharding.of(spec, min(tasks_for(frame, _INPUT_PER_SHARD) or _UNKNOWN_SIZE_SHARDS, _MOST_SHARDS))
    if _only_plain_categories(inputs, spec):
        parts = _partial_blocks(_grouped(narrow), precounted.NAMES, precounted.summarise, spec, sharding)
    else:
        parts = _partial_blocks(narrow, inputs.names, summarise, spec, sharding)
    return Blocks.merging(parts, spec, inputs.label_type, sharding)


def _partial_blocks(rows: DataFrame, names: list[str], step: Summarise, spec: Spec, sharding: Sharding) -> "RDD[Block]":
    def count_partition(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        for key, statistic in step(tables(batches, names), spec):
            for block in sharding.blocks(key, statistic):
                yield pa.RecordBatch.from_pylist([block._asdict()], BLOCK_SCHEMA)

    blocks = rows.mapInArrow(count_partition, BLOCK_COLUMNS).rdd
    return blocks.map(lambda row: Block(row[0], row[1], row[2], bytes(row[3])))


def _only_plain_categories(inputs: Inputs, spec: Spec) -> bool:
    """A table of short strings costs more to hand to Python than to count, so the JVM groups it first."""
    label, *others = (field.dataType for field in inputs.fields)
    spelled_alike = all(dtype == StringType() or isinstance(dtype, IntegralType | BooleanType) for dtype in others)
    uncollated = label == StringType() or not isinstance(label, StringType)
    return list(spec.categorical) == inputs.names[1:] and StringType() in others and spelled_alike and uncollated


def _grouped(narrow: DataFrame) -> DataFrame:
    label, *others = narrow.columns
    cells = f"posexplode(array({', '.join(f'cast({name} AS string)' for name in others)}))"
    return narrow.selectExpr(label, cells).groupBy(label, "pos", "col").count()
