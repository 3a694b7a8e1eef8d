"""What the size of a DataFrame's sources implies for the work on it."""

import re
from typing import NamedTuple

from pyspark.sql import DataFrame

from spark_nb.core.spec import MB, Spec
from spark_nb.spark import compat

TASK_BYTES = 128 * MB  # Spark's own default for a partition of files
_NODE = re.compile(r"^([ :+-]*)(\w+).*Statistics\(sizeInBytes=([\d.E+]+) (\w+)", re.MULTILINE)
_UNITS = ("B", "KiB", "MiB", "GiB", "TiB")
_BATCH_ROWS, _BATCH_CELLS, _BATCH_DOCUMENTS = 10_000, 1 << 20, 1024
_SCANNING = {"Project", "Filter", "Relation", "RelationV2", "HiveTableRelation", "LocalRelation"}
_ARRANGING = {"Sample", "Sort", "Repartition", "RepartitionByExpression", "Union", "Join", "GlobalLimit", "LocalLimit"}


class Scan(NamedTuple):
    source_bytes: int | None  # as stored, or None if Spark has no idea
    is_plain: bool  # whether the rows are only read, filtered and projected
    has_parquet_cells: bool  # whether all cells come from Parquet files, and no step joins many of them into one

    @classmethod
    def of(cls, frame: DataFrame) -> "Scan":
        """By the plan's leaves. The optimiser sizes a join as the product of its sides, and a projection by guess."""
        plan = "" if frame.isStreaming else compat.optimized_plan(frame).partition("== Physical Plan")[0]
        nodes = _NODE.findall(plan)
        depths = [len(indent) for indent, *_ in nodes]
        leaves = [node for node, below in zip(nodes, [*depths[1:], 0], strict=False) if below <= len(node[0])]
        known = leaves and all(unit in _UNITS for *_, unit in leaves)
        size = sum(int(float(number) * 1024 ** _UNITS.index(unit)) for *_, number, unit in leaves) if known else None
        steps, is_clear = {node[1] for node in nodes}, bool(known) and "UDF" not in plan
        is_parquet = plan.count("] parquet, Statistics(") == len(leaves)
        return cls(size, is_clear and steps <= _SCANNING, is_clear and is_parquet and steps <= _SCANNING | _ARRANGING)


def task_count(frame: DataFrame, source_bytes: int, task_bytes: int = TASK_BYTES) -> int:
    """Whole waves of tasks, over the cores that there are now."""
    cores = 1 if compat.is_connect(frame.sparkSession) else frame.sparkSession.sparkContext.defaultParallelism
    return cores * max(1, round(source_bytes / task_bytes / cores))


def batch_rows(frame: DataFrame, *specs: Spec) -> int | None:
    """How many rows of these models' columns surely fit in one batch. None if only Spark's limit on bytes can tell.

    A document or a vector can have any size. But Spark's reader of Parquet already holds 4,096 of them at a time.
    """
    groups = [group for spec in specs for group in spec.groups]
    rows = min(_BATCH_ROWS, 1 + _BATCH_CELLS // sum(len(group.columns) for group in groups))
    if not any(group.kind.large_cells for group in groups):
        return rows
    return min(rows, _BATCH_DOCUMENTS) if Scan.of(frame).has_parquet_cells else None


def in_few_partitions(frame: DataFrame, task_bytes: int = TASK_BYTES) -> DataFrame:
    """Each task has a fixed cost in its Python worker, so small partitions are joined, with no shuffle.

    That happens only for a plain scan on one machine. Elsewhere it could throttle the user's own work, undo their
    `repartition`, or keep a cluster from asking for more executors.
    """
    if compat.on_one_machine(frame.sparkSession) and (scan := Scan.of(frame)).is_plain:
        return frame.coalesce(task_count(frame, scan.source_bytes or 0, task_bytes))
    return frame
