"""How statistics are cut into blocks, and which task merges each."""

from collections.abc import Iterator
from typing import Any, NamedTuple
from zlib import crc32

from pyspark.sql import DataFrame

from spark_nb.core import stats
from spark_nb.core.kinds.base import ColumnKind
from spark_nb.core.spec import MB, FeatureGroup, Spec
from spark_nb.spark import compat
from spark_nb.spark.partitioning import Scan, task_count
from spark_nb.store.block import Block

_INPUT_BYTES = 16 * MB  # for each shard. A task merges one shard at a time, so this bounds a worker's memory
_ASSUMED_BYTES = 256 * MB  # where Spark does not know the input's size
_TASK_BYTES = 512 * MB
_CONNECT_TASKS = 8
_MOST_SHARDS = 512


class Sharding(NamedTuple):
    """Vocabularies are split by a hash of the term. The other statistics are small, and stay whole."""

    groups: list[FeatureGroup]  # unpickling them makes their kinds' statistics known to a worker
    shards: int
    tasks: int

    @classmethod
    def of(cls, spec: Spec, shards: int, tasks: int) -> "Sharding":
        split = any(group.kind.is_sharded(group) for group in spec.groups)
        return cls(spec.groups, shards, tasks if split else min(tasks, len(spec.groups)))

    @classmethod
    def for_rows(cls, frame: DataFrame, spec: Spec, at_least: int = 1) -> "Sharding":
        size = Scan.of(frame).source_bytes
        size = _ASSUMED_BYTES if size is None else size
        tasks, wanted = task_count(frame, size, _TASK_BYTES), min(size // _INPUT_BYTES, _MOST_SHARDS)
        if compat.is_connect(frame.sparkSession):  # a client cannot see how many cores there are
            tasks = max(tasks, _CONNECT_TASKS)
        tasks = min(max(min(tasks, wanted), at_least), _MOST_SHARDS)
        return cls.of(spec, tasks * max(1, wanted // tasks), tasks)

    def count(self, key: str) -> int:
        return self.shards if self._sharded_kind(key) else 1

    def blocks(self, key: str, statistic: Any) -> Iterator[Block]:
        kind, count = self._sharded_kind(key), self.count(key)
        for shard, part in kind.shards(statistic, count) if kind else [(0, statistic)]:
            yield Block(key, shard, count, stats.pack_for_transit(part))

    def _sharded_kind(self, key: str) -> ColumnKind | None:
        return next((group.kind for group in self.groups if group.key == key and group.kind.is_sharded(group)), None)


def task_of(key: tuple[str, int]) -> int:
    """The partition function for a block's key and shard. Spark takes it modulo the number of tasks."""
    return crc32(key[0].encode()) + key[1]
