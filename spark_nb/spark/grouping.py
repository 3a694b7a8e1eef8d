"""Narrow tables cost more to hand to Python than to count, so the JVM condenses them first.

Its partial results then go the usual way: into blocks, and through `reduceByKey`.
"""

from collections.abc import Callable, Iterable, Iterator
from functools import partial

import pyarrow as pa
from pyspark.sql import DataFrame
from pyspark.sql import functions as F
from pyspark.sql.types import NullType, StringType

from spark_nb.core import precounted
from spark_nb.core.spec import Spec
from spark_nb.core.stats import Statistic
from spark_nb.core.text.spelling import TYPED
from spark_nb.spark.columns import Inputs, spelled_as_in_python
from spark_nb.spark.sizing import is_large

Summarise = Callable[[Iterable[pa.Table], Spec], Iterator[tuple[str, Statistic]]]
_MOST_GAUSSIANS = 12  # each takes seven fields of state, and Spark generates no code past 100 fields


def condensed(frame: DataFrame, narrow: DataFrame, inputs: Inputs, spec: Spec) -> tuple[DataFrame, Summarise] | None:
    """Grouped rows, and the function that reads them. None unless all columns are of one simple kind."""
    label, *others = (field.dataType for field in inputs.fields)
    collated = isinstance(label, StringType) and label != StringType()
    if spec.weight or collated or NullType() in (label, *others) or not is_large(frame):
        return None
    if len(spec.categorical) == len(others) and all(map(spelled_as_in_python, others)):
        forms = ["" if dtype == StringType() else TYPED for dtype in others]
        return _category_counts(narrow), partial(precounted.from_category_counts, forms=forms)
    if len(spec.gaussian) == len(others) <= _MOST_GAUSSIANS:
        return _moments(narrow), precounted.from_moments
    return None


def _category_counts(narrow: DataFrame) -> DataFrame:
    label, *others = narrow.columns
    cells = f"posexplode(array({', '.join(f'string({name})' for name in others)}))"
    return narrow.selectExpr(label, cells).groupBy(label, "pos", "col").count()


def _moments(narrow: DataFrame) -> DataFrame:
    """One row for each partition and class. Spark's `var_pop` is Welford's update."""
    label, *others = narrow.columns
    finite = [f"if(abs(double({name})) < double('Infinity'), double({name}), NULL) AS {name}" for name in others]
    figures = [F.expr(f"{figure}({name})") for name in others for figure in ("count", "avg", "var_pop", "min", "max")]
    rows = narrow.selectExpr("spark_partition_id() AS part", label, *finite)
    grouped = rows.groupBy("part", label).agg(F.count("*"), *figures).drop("part")
    return grouped.toDF(*(f"c{place}" for place in range(len(grouped.columns))))
