"""For the driver's work on a model's shards, during which the executors wait. NumPy and Arrow release the GIL."""

from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TypeVar

import pyarrow as pa

Result = TypeVar("Result")
_MOST_THREADS = 4  # each holds a shard


def map_in_threads(function: Callable[..., Result], *arguments: Iterable[Any]) -> list[Result]:
    with ThreadPoolExecutor(min(pa.cpu_count(), _MOST_THREADS)) as pool:
        return list(pool.map(function, *arguments))
