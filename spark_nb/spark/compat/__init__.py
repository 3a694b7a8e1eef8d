"""Every use of Spark's private API, and every branch on its version or on Spark Connect.

Each private use has a public fallback. Only `jvm` and `arrow_rdd` need py4j, which the thin Connect client lacks.
"""

from spark_nb.spark.compat.api import (
    HAS_ARROW_UDF,
    Batches,
    as_vector,
    batch_udf,
    collected,
    distributed,
    feeds_udf_columns,
    hadoop,
    is_connect,
    items,
    launch,
    on_one_machine,
    optimized_plan,
    query_id,
    running_session,
    scalar_udf,
    set_log_level,
    setting,
    settings,
    silence_error_logs,
    task_progress,
    to_arrow_type,
)  # fmt: skip
from spark_nb.spark.compat.broadcasts import Broadcast, broadcast, connection
from spark_nb.spark.compat.worker_pool import in_own_pool, map_in_arrow

__all__ = [
    "HAS_ARROW_UDF", "Batches", "Broadcast", "as_vector", "batch_udf", "broadcast", "collected", "connection",
    "distributed", "feeds_udf_columns", "hadoop", "in_own_pool", "is_connect", "items", "launch", "map_in_arrow",
    "on_one_machine", "optimized_plan", "query_id", "running_session", "scalar_udf", "set_log_level", "setting",
    "settings", "silence_error_logs", "task_progress", "to_arrow_type",
]  # fmt: skip
