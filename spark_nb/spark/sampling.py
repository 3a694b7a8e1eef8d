"""Draws rows from a model on the executors. Each stretch has its own seed, so no partitioning changes them."""

from collections.abc import Iterable, Iterator

import pyarrow as pa
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql.pandas.types import from_arrow_schema

from spark_nb.core.sampling import Generator
from spark_nb.spark import compat


def sample(spark: SparkSession, generator: Generator, rows: int, seed: int) -> DataFrame:
    step, fetch = generator.rows_at_once, compat.broadcast(spark, generator)
    schema = from_arrow_schema(generator.draw(1, (0,)).schema)

    def draw(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        for start in (start for batch in batches for start in batch[0].to_pylist()):
            yield fetch().draw(min(step, rows - start), (seed, start))

    return spark.range(0, rows, step).mapInArrow(draw, schema)
