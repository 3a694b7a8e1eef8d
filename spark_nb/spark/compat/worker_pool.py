"""Spark keeps a pool of Python workers for each environment. On one machine, ours has one that starts them faster.

`startup/sitecustomize.py` says how. The user's own functions stay in the pool that they would have had.
"""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from threading import RLock
from typing import Any

import pyspark
from pyspark.sql import DataFrame
from pyspark.sql.types import StructType

_STARTUP = os.path.join(os.path.dirname(os.path.abspath(__file__)), "startup")
_SWAPPING = RLock()


def own_environment(context: Any) -> dict[str, str]:
    path = context.environment.get("PYTHONPATH", "").split(os.pathsep)
    if not context.master.startswith("local") or _STARTUP in path:
        return context.environment
    return context.environment | {"PYTHONPATH": os.pathsep.join([_STARTUP, *filter(None, path)])}


@contextmanager
def in_own_pool() -> Iterator[None]:
    """For the UDFs that are applied in here. The thin Connect client has no `SparkContext`."""
    if not (context := getattr(getattr(pyspark, "SparkContext", None), "_active_spark_context", None)):
        yield
        return
    with _SWAPPING:
        users, context.environment = context.environment, own_environment(context)
        try:
            yield
        finally:
            context.environment = users


@in_own_pool()
def map_in_arrow(frame: DataFrame, function: Callable[..., Iterator[Any]], schema: StructType | str) -> DataFrame:
    return frame.mapInArrow(function, schema)
