"""Cuts the fixed costs of a task in a reused Python worker."""

import ctypes
import sys
from collections.abc import Iterable, Iterator
from typing import TypeVar
from zipimport import zipimporter

Item = TypeVar("Item")


def lightly(items: Iterable[Item]) -> Iterator[Item]:
    """Pass a task's items through, and then forget the worker's zip importers.

    PySpark calls `importlib.invalidate_caches` before each task. Before Python 3.13, every cached importer of
    pyspark.zip or of Spark's jar then reads its archive's directory again: 0.1 to 0.2 s in all. Python makes a
    forgotten importer anew when an import needs it.
    """
    _reuse_freed_memory()
    yield from items
    for path, importer in list(sys.path_importer_cache.items()):
        if isinstance(importer, zipimporter):
            del sys.path_importer_cache[path]


def _reuse_freed_memory() -> None:
    """Have glibc keep up to 256 MB of freed arrays, so that each batch does not fault its pages in again."""
    if mallopt := getattr(ctypes.CDLL(None), "mallopt", None):
        trim_threshold, mmap_threshold = -1, -3  # from malloc.h
        mallopt(trim_threshold, 256 << 20)
        mallopt(mmap_threshold, 32 << 20)
