"""Draws rows from a model on the executors. Each chunk has its own seed, so no partitioning changes them."""

from collections.abc import Iterable, Iterator

import pyarrow as pa
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import types as T
from pyspark.sql.pandas.types import from_arrow_type

from spark_nb.core import stats
from spark_nb.core.inspection.generate import RowGenerator
from spark_nb.core.stats import Tally
from spark_nb.spark import compat
from spark_nb.spark.scoring import outputs


def generate_rows(
    spark: SparkSession, generator: RowGenerator, rows: int, seed: int, tally_column: str = ""
) -> DataFrame:
    """With `tally_column`, the rows carry their own count, as those of `Scorer.column` do."""
    step, fetch = generator.rows_at_once, compat.broadcast(spark, generator).fetch
    names = [*(first := generator.draw(1, (0,))).schema.names, *filter(None, [tally_column])]
    types = [*map(from_arrow_type, first.schema.types), *[T.BinaryType()] * bool(tally_column)]
    plain = [f"c{index}" for index in range(len(names))]

    def draw(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        for start in (start for batch in batches for start in batch[0].to_pylist()):
            drawn, tally = fetch().draw(min(step, rows - start), (seed, start)), Tally()
            tally.add("rows_read", "", len(drawn))
            tallies = outputs.tally_column(stats.pack(tally), len(drawn))
            yield pa.record_batch([*drawn.columns, tallies][: len(plain)], plain)

    schema = T.StructType(list(map(T.StructField, plain, types)))
    return compat.map_in_arrow(spark.range(0, rows, step), draw, schema).toDF(*names)
