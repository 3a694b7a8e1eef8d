"""The few RDD methods that we use, on a DataFrame of pickled items. It serves where there is no RDD."""

import pickle
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from functools import reduce
from itertools import groupby
from typing import Any, NamedTuple

import pyarrow as pa
from pyspark import StorageLevel
from pyspark.errors import PySparkException
from pyspark.sql import DataFrame

from spark_nb.spark.compat.worker_pool import map_in_arrow

SCHEMA = "key string, item binary"
Step = Callable[[Iterable[Any]], Iterable[Any]]


def pack_items(frame: DataFrame, step: Step, keyed: bool = False) -> DataFrame:
    """What `step` makes of each partition's Arrow batches. If `keyed`, the items are pairs that start with a key."""

    def run(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        for item in step(batches):
            yield pa.record_batch([[repr(item[0]) if keyed else ""], [pickle.dumps(item)]], ["key", "item"])

    return map_in_arrow(frame, run, SCHEMA)


class ConnectRDD(NamedTuple):
    frame: DataFrame
    step: Step  # from a partition's batches to its items

    @classmethod
    def unpacking(cls, frame: DataFrame) -> "ConnectRDD":
        return cls(frame, lambda batches: (pickle.loads(item.as_py()) for batch in batches for item in batch["item"]))

    def mapPartitions(self, function: Step) -> "ConnectRDD":
        step = self.step
        return ConnectRDD(self.frame, lambda batches: function(step(batches)))

    def map(self, function: Callable[[Any], Any]) -> "ConnectRDD":
        return self.mapPartitions(lambda items: (function(item) for item in items))

    def filter(self, test: Callable[[Any], bool]) -> "ConnectRDD":
        return self.mapPartitions(lambda items: (item for item in items if test(item)))

    def union(self, other: "ConnectRDD") -> "ConnectRDD":
        return ConnectRDD.unpacking(pack_items(*self).union(pack_items(*other)))

    def reduceByKey(self, function: Callable[[Any, Any], Any], tasks: int, _: object) -> "ConnectRDD":
        def merge(items: Iterable[Any]) -> Iterator[Any]:
            for key, pairs in groupby(items, lambda pair: pair[0]):
                yield key, reduce(function, (value for _, value in pairs))

        # Sorted, so that a key's values stream through `function`. As a group they would be loaded all at once.
        shuffled = pack_items(*self, keyed=True).repartition(tasks, "key").sortWithinPartitions("key")
        return ConnectRDD.unpacking(shuffled).mapPartitions(merge)

    def persist(self, level: StorageLevel) -> "ConnectRDD":
        with suppress(PySparkException):  # serverless platforms refuse it, and each use then computes the items anew
            return ConnectRDD.unpacking(pack_items(*self).persist(level))
        return self

    def unpersist(self) -> None:
        with suppress(PySparkException):
            self.frame.unpersist()

    def toLocalIterator(self) -> Iterator[Any]:
        return (pickle.loads(row["item"]) for row in pack_items(*self).toLocalIterator())

    def collect(self) -> list[Any]:
        return list(self.toLocalIterator())

    def treeAggregate(self, zero: Any, add: Callable[[Any, Any], Any], _: object) -> Any:
        return reduce(add, self.toLocalIterator(), zero)
