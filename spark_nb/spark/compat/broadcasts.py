"""Sends a large value to the workers once. Spark Connect has no broadcast, so there it goes as a session's file."""

import hashlib
import pickle
from collections.abc import Callable
from contextlib import suppress
from functools import lru_cache, partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

import pyarrow as pa
from pyspark.errors import PySparkException
from pyspark.sql import SparkSession

from spark_nb.core.settings import named
from spark_nb.core.spec import MB
from spark_nb.errors import InputError
from spark_nb.spark.compat.api import is_connect

_SMALL_BYTES = 1 * MB  # up to this size, a value travels inside each function that uses it
_MOST_CARRIED = 100 * MB  # a request to a Connect server holds at most 128 MB


class Broadcast(NamedTuple):
    fetch: Callable[[], Any]  # gives the value in a worker
    is_bulky: bool = False  # whether `fetch` holds so much that a query should have only one copy of it


def broadcast(spark: SparkSession, value: Any) -> Broadcast:
    if not is_connect(spark):
        sent = spark.sparkContext.broadcast(value)
        return Broadcast(lambda: sent.value)
    data = pickle.dumps(value)
    packed = pa.compress(data, "zstd", asbytes=True)
    if len(packed) <= _SMALL_BYTES:
        return Broadcast(partial(_unpack, packed, len(data)))
    with suppress(PySparkException), TemporaryDirectory() as folder:  # a platform may refuse files
        (path := Path(folder, f"spark_nb-{hashlib.sha256(packed).hexdigest()}")).write_bytes(packed)
        spark.addArtifacts(str(path), file=True)
        return Broadcast(partial(_unpack, path.name, len(data)))
    if len(packed) > _MOST_CARRIED:
        raise InputError(
            f"the model takes {len(packed) // MB} MB, and this Spark Connect server takes no files, so the limit is "
            f"{_MOST_CARRIED // MB}; set {named('min_df')} or {named('vocab_size')}, or use a classic session"
        )
    return Broadcast(partial(_unpack, packed, len(data)), is_bulky=True)


@lru_cache(maxsize=2)
def _unpack(packed: bytes | str, size: int) -> Any:
    """From the bytes, or from the session's file of this name."""
    if isinstance(packed, str):
        from pyspark import SparkFiles  # here, as the thin client lacks it

        packed = Path(SparkFiles.get(packed)).read_bytes()
    return pickle.loads(pa.decompress(packed, size, "zstd"))


def connection(spark: SparkSession) -> object:
    """What a broadcast lives as long as."""
    return spark if is_connect(spark) else spark.sparkContext
