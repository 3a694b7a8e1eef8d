"""What the size of a DataFrame implies for the work on it."""

from pyspark.sql import DataFrame

from spark_nb.core.spec import MB
from spark_nb.spark import compat

_TASK_BYTES = 128 * MB  # Spark's own default for a partition of files
LARGE_BYTES = 8 * MB  # below this much input, planning work for the JVM takes longer than it saves


def is_large(frame: DataFrame) -> bool:
    return (compat.estimated_bytes(frame) or 0) >= LARGE_BYTES


def tasks_for(frame: DataFrame) -> int | None:
    """How many tasks the rows deserve, if their size is known: whole waves, over all of the cores."""
    if (size := compat.estimated_bytes(frame)) is None:
        return None
    cores = frame.sparkSession.sparkContext.defaultParallelism
    return cores * max(1, round(size / _TASK_BYTES / cores))


def in_few_partitions(frame: DataFrame) -> DataFrame:
    """Each task costs a tenth of a second with a Python worker, so tiny partitions are joined, with no shuffle."""
    tasks = tasks_for(frame)
    return frame.coalesce(tasks) if tasks else frame
