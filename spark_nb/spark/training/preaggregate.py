"""Narrow tables cost more to hand to Python than to count, so the JVM condenses them first.

Its partial results then go the usual way: into blocks, and through `reduceByKey`.
"""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from functools import partial

import pyarrow as pa
from pyspark.sql import DataFrame
from pyspark.sql import functions as F
from pyspark.sql import types as T

from spark_nb.core.aggregation.preaggregated import from_category_counts
from spark_nb.core.columns.labels import LARGEST_DOUBLE, unfit_label
from spark_nb.core.spec import Spec
from spark_nb.core.stats import Statistic
from spark_nb.core.text.canonical import TYPED
from spark_nb.spark.errors import raise_input_error
from spark_nb.spark.partitioning import Scan
from spark_nb.spark.schema import InputColumns, spelled_as_in_python

Aggregator = Callable[[Iterable[pa.Table], Spec], Iterator[tuple[str, Statistic]]]
_SMALL_NUMBERS = (T.ByteType, T.ShortType, T.IntegerType, T.FloatType, T.DoubleType)
LARGE_BYTES = 8 << 20  # below this much input, planning work for the JVM takes longer than it saves
_PEEKED_ROWS, _PEEKED_CELLS, _MOST_SINGLETONS = 2000, 200_000, 0.2
_NO_LABEL = LARGEST_DOUBLE + 1
_MOST_CATEGORIES = 1000  # so that label × columns fits in 63 bits


def preaggregate(frame: DataFrame, inputs: InputColumns, spec: Spec) -> tuple[DataFrame, Aggregator] | None:
    """Grouped rows, and the function that reads them. None unless all columns are categories of few values."""
    label, *others = (field.dataType for field in inputs.fields)
    collated = isinstance(label, T.StringType) and label != T.StringType()
    simple = len(spec.categorical) == len(spec.groups) <= _MOST_CATEGORIES and all(map(spelled_as_in_python, others))
    mostly_strings = 2 * others.count(T.StringType()) > len(others)  # numbers are cheaper to hand over than to group
    if not (simple and mostly_strings) or spec.weight or collated or label == T.NullType():
        return None
    scan, narrow = Scan.of(frame), inputs.select(frame)
    if not scan.is_plain or (scan.source_bytes or 0) < LARGE_BYTES or _has_many_values(narrow):
        return None
    forms = ["" if dtype == T.StringType() else TYPED for dtype in others]
    return _category_counts(narrow, label, spec.label), partial(from_category_counts, forms=forms)


def _has_many_values(narrow: DataFrame) -> bool:
    """Grouping is slower than the usual way once cells rarely repeat. A plain scan's first rows show that."""
    width = len(narrow.columns) - 1
    hashes = narrow.selectExpr(*(f"hash({name})" for name in narrow.columns))  # Connect cannot collect invalid UTF-8
    rows = hashes.take(min(_PEEKED_ROWS, _PEEKED_CELLS // width))
    cells = Counter((label, *cell) for label, *values in rows for cell in enumerate(values))
    return list(cells.values()).count(1) > _MOST_SINGLETONS * len(rows) * width


def _category_counts(narrow: DataFrame, label_type: T.DataType, label_name: str) -> DataFrame:
    """One row for each label, column and value."""
    label, *others = narrow.columns
    cells, width = f"posexplode(array({', '.join(f'string({name})' for name in others)}))", len(others)
    if not isinstance(label_type, _SMALL_NUMBERS):
        return narrow.selectExpr(label, cells).groupBy(label, "pos", "col").count()
    # One integer for label and column saves a third of the time: Spark's quick hash table lets whole doubles collide.
    number, (before, after) = F.col(label).cast("double"), unfit_label(label_name)
    whole = (F.abs(number) <= LARGEST_DOUBLE) & (number == F.rint(number))
    unfit = F.when(F.abs(number) < float("inf"), raise_input_error(before, F.col(label).cast("string"), after))
    base = F.when(whole, number.cast("long")).otherwise(F.coalesce(unfit, F.lit(_NO_LABEL))) * width
    keyed = narrow.select(base.alias("base"), *others).selectExpr("base", cells).selectExpr("base + pos AS key", "col")
    index = f"pmod(key, {width})"
    decoded = f"cast(nullif((key - {index}) div {width}, {_NO_LABEL}) AS {label_type.simpleString()})"
    return keyed.groupBy("key", "col").count().selectExpr(f"{decoded} AS label", f"{index} AS pos", "col", "count")
