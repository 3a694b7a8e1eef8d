"""Cuts the fixed costs of a task in a reused Python worker. It imports little, as every worker loads it."""

import ctypes
import gc
import sys
from collections.abc import Iterable, Iterator
from functools import cache
from typing import TypeVar
from zipimport import zipimporter

import pyarrow as pa

Item = TypeVar("Item")
_TABLE_ROWS, _TABLE_BYTES = 1 << 16, 1 << 22
_OBJECTS_BETWEEN_COLLECTIONS = 100_000


def with_worker_tuning(items: Iterable[Item]) -> Iterator[Item]:
    """Pass a task's items through, and then make the worker's next task quick to start."""
    _tune_worker()
    yield from items
    prepare_next_task()


@cache
def _tune_worker() -> None:
    _reuse_freed_memory()
    # Numba and SciPy are yet to be imported, and the collector would go over their objects again and again.
    gc.set_threshold(max(gc.get_threshold()[0], _OBJECTS_BETWEEN_COLLECTIONS))


def prepare_next_task() -> None:
    _tune_worker()
    _forget_zip_importers()
    _freeze_libraries("numba" in sys.modules)


@cache
def _freeze_libraries(with_numba: bool) -> None:
    """PySpark collects all garbage after each task, and takes 50 ms to go over the objects of imported libraries.

    So those that are alive now are taken out of its sight. This happens at most twice in a worker's life.
    """
    gc.collect(generation=1)
    gc.freeze()


def _forget_zip_importers() -> None:
    """PySpark calls `importlib.invalidate_caches` before each task. Before Python 3.13, every cached importer of
    pyspark.zip or of Spark's jar then reads its archive's directory again: 0.1 to 0.2 s in all. Python makes a
    forgotten importer anew when an import needs it, so other code in the worker sees no difference.
    """
    for path in [path for path, importer in sys.path_importer_cache.items() if type(importer) is zipimporter]:
        del sys.path_importer_cache[path]


def _reuse_freed_memory() -> None:
    """Have glibc keep up to 256 MB of freed arrays, so that each batch does not fault its pages in again.

    It lasts for the worker's life, and docs/performance.md has the measurement that it pays.
    """
    if sys.platform == "linux" and (mallopt := getattr(ctypes.CDLL(None), "mallopt", None)):
        trim_threshold, mmap_threshold = -1, -3  # from malloc.h
        mallopt(trim_threshold, 256 << 20)
        mallopt(mmap_threshold, 32 << 20)


def tables(batches: Iterable[pa.RecordBatch], names: list[str]) -> Iterator[pa.Table]:
    """Batches under the spec's names, with small ones joined so that each step's fixed cost is spread."""
    held, rows, size = [], 0, 0
    for batch in with_worker_tuning(batches):
        held.append(batch)
        rows, size = rows + len(batch), size + batch.get_total_buffer_size()
        if rows >= _TABLE_ROWS or size >= _TABLE_BYTES:
            yield pa.Table.from_batches(held).rename_columns(names)
            held, rows, size = [], 0, 0
    if rows:
        yield pa.Table.from_batches(held).rename_columns(names)
