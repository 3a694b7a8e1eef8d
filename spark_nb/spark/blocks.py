"""Statistics spread over the executors as blocks: how they merge, are pruned and reach the driver."""

from collections.abc import Iterator
from contextlib import AbstractContextManager
from typing import Any, NamedTuple
from zlib import crc32

from pyspark import RDD, StorageLevel

from spark_nb.core import pruning, stats
from spark_nb.core.model import check_table_size
from spark_nb.core.pruning import Cut
from spark_nb.core.spec import MB, Spec
from spark_nb.core.summary import Summary
from spark_nb.spark.workers import lightly
from spark_nb.store.format import Block

BLOCK_COLUMNS = "key string, shard int, shards int, block binary"
_PILE_BYTES = 16 * MB


class Sharding(NamedTuple):
    """Vocabularies are split by a hash of the term. The other statistics are small, and stay whole."""

    split_keys: frozenset[str]
    shards: int

    @classmethod
    def of(cls, spec: Spec, shards: int) -> "Sharding":
        split = (group for group in spec.groups if group.kind in ("text", "vector") and group.family != "gaussian")
        keys = frozenset(group.key for group in split)
        return cls(keys, shards if keys else min(shards, len(spec.groups)))

    def count(self, key: str) -> int:
        return self.shards if key in self.split_keys else 1

    def blocks(self, key: str, statistic: Any) -> Iterator[Block]:
        count = self.count(key)
        for shard, part in statistic.shards(count) if count > 1 else [(0, statistic)]:
            yield Block(key, shard, count, stats.pack(part))


class Sized(NamedTuple):
    block: Block
    table_bytes: int


def combine(pile: list[bytes], more: list[bytes]) -> list[bytes]:
    """The function given to `reduceByKey`. Counts add, and moments merge by Chan's formula.

    Merging each small block into a large sum as it came would take quadratic time, so blocks pile up until
    they outweigh the sum.
    """
    pile = pile + more
    waiting = sum(map(len, pile[1:]))
    if waiting > max(len(pile[0]), _PILE_BYTES) or (len(pile) > 256 and waiting > len(pile[0])):
        return [stats.pack(_merged(pile))]
    return pile


def _merged(pile: list[bytes]) -> Any:
    return stats.merge([stats.unpack(block) for block in pile])


class Blocks(AbstractContextManager["Blocks"]):
    """Merged statistics, one block for each key and shard. Close it to free the executors' copy."""

    def __init__(self, rdd: "RDD[Sized]", spec: Spec, label_type: str, shards: int) -> None:
        self.rdd, self.spec, self.label_type, self._shards = rdd, spec, label_type, shards
        if spec.prunes:  # pruning goes over them more than once
            rdd.persist(StorageLevel.DISK_ONLY)

    def __exit__(self, *_: object) -> None:
        if self.rdd.is_cached:
            self.rdd.unpersist()

    @classmethod
    def merging(cls, parts: "RDD[Block]", spec: Spec, label_type: str, sharding: Sharding) -> "Blocks":
        def finish(item: tuple[tuple[str, int], list[bytes]]) -> Sized:
            (key, shard), pile = item
            merged = _merged(pile)
            data = pile[0] if len(pile) == 1 else stats.pack(merged)
            return Sized(Block(key, shard, sharding.count(key), data), merged.table_bytes)

        keyed = parts.mapPartitions(lightly).map(lambda block: ((block.key, block.shard), [block.block]))
        piles = keyed.reduceByKey(combine, sharding.shards, lambda key: crc32(key[0].encode()) + key[1])
        return cls(piles.mapPartitions(lightly).map(finish), spec, label_type, sharding.shards)

    def collect(self) -> Summary | None:
        """All the statistics. Past the size limit: None if the spec prunes, and otherwise an error."""
        return self._collect(self.rdd, refuse=not self.spec.prunes)

    def collect_pruned(self) -> Summary:
        spec, cuts = self.spec, self._cuts()

        def prune(sized: Sized) -> Sized:
            if sized.block.key not in cuts:
                return sized
            kept = cuts[sized.block.key].apply(stats.unpack(sized.block.block), spec)
            return Sized(sized.block._replace(block=stats.pack(kept)), kept.table_bytes)

        summary = self._collect(self.rdd.map(prune), refuse=True)
        assert summary is not None
        return summary

    def _collect(self, rdd: "RDD[Sized]", refuse: bool) -> Summary | None:
        """Blocks within their share of the limit come along with their sizes, so one job is usually enough."""
        limit, groups = self.spec.max_table_mb * MB, len(self.spec.groups)

        def small(sized: Sized) -> bool:
            return sized.table_bytes <= limit / groups / sized.block.shards

        found = rdd.map(lambda sized: (sized.table_bytes, sized.block if small(sized) else None)).collect()
        size = sum(table_bytes for table_bytes, _ in found)
        if size > limit and not refuse:
            return None
        check_table_size(size, self.spec)
        blocks = [block for _, block in found if block]
        if len(blocks) < len(found):
            blocks += rdd.filter(lambda sized: not small(sized)).map(lambda sized: sized.block).collect()
        return Summary.of_shards(self.label_type, ((block.key, stats.unpack(block.block)) for block in blocks))

    def _cuts(self) -> dict[str, Cut]:
        spec, keys = self.spec, pruning.text_keys(self.spec)
        text = self.rdd.map(lambda sized: sized.block).filter(lambda block: block.key in keys)
        counts = text.map(lambda block: (block.key, stats.unpack(block.block)))
        documents: dict[str, float] = dict.fromkeys(keys, 0)
        if 0 < (spec.min_df or 0) < 1:
            for key, rows in counts.mapValues(lambda shard: shard.rows.sum()).collect():
                documents[key] += rows
        cuts = {key: Cut.of(spec, documents[key]) for key in keys}
        if not spec.vocab_size:
            return cuts
        leaders = counts.map(lambda item: (item[0], cuts[item[0]].leaders(item[1], spec)))
        best = leaders.reduceByKey(lambda a, b: pruning.best([a, b], spec), len(keys), keys.index)
        return cuts | dict(best.map(lambda item: (item[0], cuts[item[0]].ending_at(item[1]))).collect())
