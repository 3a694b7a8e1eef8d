"""Draws the labelled rows that tuning and calibration hold out: a sample of bounded size, in two scans.

Rows are taken by unit. The rows of a unit share a value of `foldCol`, or else a long text, or else all their features.
Only hashes decide, so neither the order of the rows nor their partitioning has a say.
"""

from functools import reduce
from operator import add

import numpy as np
import pyarrow as pa
from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F
from pyspark.sql import types as T

from spark_nb.core.arrays import Ints
from spark_nb.core.columns.labels import Classes
from spark_nb.core.model_selection.sample import DistinctRows, TuningSample
from spark_nb.core.spec import MB, Spec
from spark_nb.spark import compat
from spark_nb.spark.schema import InputColumns

SAMPLE_ROWS, SAMPLE_BYTES = 100_000, 40 * MB
_LARGEST_ROW = 2 * MB  # a larger one is never held out
_LONG_TEXT = 100  # bytes. Shorter texts recur by chance, as new rows will too; longer ones recur only as copies
_FEWEST_UNITS = 20


def draw_sample(frame: DataFrame, spec: Spec, classes: Classes | None = None) -> tuple[TuningSample | None, bool]:
    """None if no row has a label. The flag is false if the units are so large that only parts of them were taken."""
    inputs, features = InputColumns.of(frame, spec, "label", "weight"), InputColumns.of(frame, spec)
    label = inputs.columns()[0]
    weight = inputs.columns()[1].cast("double") if spec.weight else F.lit(1.0)
    named = sorted(zip(features.names, features.columns(), features.types, strict=True), key=lambda c: c[0].casefold())
    texts = [(column, dtype) for name, column, dtype in named if name in spec.text]
    row, size = _hash([column for _, column, _ in named]), _size([column[1:] for column in named])
    bound = _size(texts) >= _LONG_TEXT + 8 * len(texts) if texts else F.lit(False)
    unit = F.when(bound, _hash([column for column, _ in texts])).otherwise(row) if texts else row
    if spec.fold_col:
        (group,) = InputColumns.of(frame, spec, "fold_col").columns()[:1]
        unit, bound = F.when(group.isNotNull(), _hash([group])).otherwise(unit), group.isNotNull() | bound
    usable = label.isNotNull() & (weight > 0) & (weight < float("inf")) & (size <= _LARGEST_ROW)
    more = {"label": label, "row": row, "unit": unit, "bound": bound, "size": size, "weight": weight}
    rows = features.select(frame.where(usable), *more.values())
    rows = rows.toDF(*(keys := rows.columns[: -len(more)]), *more)
    if not (chosen := _choose(rows, "unit")):
        return None, True
    units, share = chosen
    whole_units = share == 1 or len(units) >= _FEWEST_UNITS
    units, share = chosen if whole_units else _choose(rows, "row") or chosen
    if share < 1:
        by = "unit" if whole_units else "row"
        wanted = frame.sparkSession.createDataFrame([(units.tolist(),)], "ids array<bigint>")
        rows = rows.join(F.broadcast(wanted.select(F.explode("ids").alias(by))), by, "left_semi")
    grouped = rows.groupBy(*keys, "label", "row", "unit", "bound").agg(F.sum("weight"), F.count("*"))
    table = compat.collected(grouped)
    assert table is not None
    hashes, unit_ids, is_bound, weights, copies = (column.to_numpy() for column in table.columns[-5:])
    labelled = pa.table(table.columns[:-5], [*features.names, spec.label])
    distinct = DistinctRows(labelled, weights, copies, hashes, unit_ids, is_bound, whole_units)
    return TuningSample.dealt(distinct, spec, classes or inputs.label_type, share), whole_units


def _choose(rows: DataFrame, by: str) -> tuple[Ints, float] | None:
    """The units of lowest priority that fit, and the chance that a row had of being among them.

    A unit's priority is uniform. Where its rows count as independent, it is divided by their number, so that a common
    combination is sure to be there (priority sampling: Duffield, Lund and Thorup, 2007).
    """
    keys = rows.select(F.col(by).alias("id"), "row", "label", "bound", "size")
    distinct = keys.groupBy(*keys.columns).count()
    units = distinct.groupBy("id").agg(
        F.count("*").alias("rows"),
        F.sum("size").alias("size"),
        F.greatest(F.sum(F.when(~F.col("bound") | F.lit(by == "row"), F.col("count"))), F.lit(1)).alias("copies"),
    )
    priority = ((F.col("id") / 2.0**64 + 0.5) / F.col("copies")).alias("priority")
    lowest = compat.collected(
        units.select("id", "rows", "size", priority).orderBy("priority", "id").limit(SAMPLE_ROWS + 1)
    )
    if lowest is None:
        return None
    ids, counts, sizes, priorities = (
        c.to_numpy() for c in lowest.sort_by([("priority", "ascending"), ("id", "ascending")]).columns
    )
    cost = np.maximum(counts / SAMPLE_ROWS, sizes / SAMPLE_BYTES)
    if counts.sum() <= SAMPLE_ROWS and sizes.sum() <= SAMPLE_BYTES:
        return ids, 1.0
    small = cost <= 1 / _FEWEST_UNITS
    fits = small & ((counts * small).cumsum() <= SAMPLE_ROWS) & ((sizes * small).cumsum() <= SAMPLE_BYTES)
    return ids[fits], float(np.clip(priorities[fits].max(initial=0), 1e-12, 1 - 1e-12))


def _hash(columns: list[Column]) -> Column:
    return F.xxhash64(*(part for column in columns for part in (column, column.isNull())))  # it skips a null


def _size(columns: list[tuple[Column, T.DataType]]) -> Column:
    """About how many bytes these columns take in a row."""
    sizes = [F.lit(8 * len(columns))]
    for column, dtype in columns:
        if isinstance(dtype, T.StringType | T.BinaryType):
            sizes.append(F.coalesce(F.octet_length(column), F.lit(0)))
        elif isinstance(dtype, T.ArrayType | T.StructType):
            sizes.append(
                8 * F.greatest(F.size(column if isinstance(dtype, T.ArrayType) else column["values"]), F.lit(0))
            )
    return reduce(add, sizes)
