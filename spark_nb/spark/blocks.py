"""Statistics spread over the executors as blocks: how they merge, are pruned and reach the driver."""

import operator
from collections.abc import Callable
from contextlib import ExitStack
from typing import Any, NamedTuple

import numpy as np
import pyarrow.compute as pc
from pyspark import RDD, StorageLevel

from spark_nb.core import pruning, stats
from spark_nb.core.knowledge import Knowledge
from spark_nb.core.lineage import Lineage
from spark_nb.core.model import check_table_size
from spark_nb.core.pruning import Cut
from spark_nb.core.spec import MB, Spec
from spark_nb.core.stats.omitted import Omitted
from spark_nb.core.summary import Summary
from spark_nb.core.text.spelling import TYPED, respelled
from spark_nb.spark.sharding import Sharding, task_of
from spark_nb.spark.workers import lightly
from spark_nb.store.format import Block

_PILE_BYTES = 16 * MB


class Sized(NamedTuple):
    block: Block
    table_bytes: int
    omitted: Omitted | None = None

    @property
    def statistic(self) -> Any:
        return stats.unpack(self.block.block)

    def holding(self, statistic: Any, omitted: Omitted | None = None) -> "Sized":
        return Sized(self.block._replace(block=stats.pack(statistic)), statistic.table_bytes, omitted)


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


class Blocks(ExitStack):
    """Merged statistics, one block for each key and shard. Close it to free the executors' copies."""

    def __init__(self, rdd: "RDD[Sized]", spec: Spec, label_type: str, sharding: Sharding) -> None:
        super().__init__()
        self.rdd, self.spec, self.label_type, self.sharding = rdd, spec, label_type, sharding
        if spec.prunes:  # pruning goes over them more than once
            self.persist()

    @classmethod
    def merging(cls, parts: "RDD[Block]", spec: Spec, label_type: str, sharding: Sharding) -> "Blocks":
        def finish(item: tuple[tuple[str, int], list[bytes]]) -> Sized:
            (key, shard), pile = item
            merged = _merged(pile)
            data = pile[0] if len(pile) == 1 else stats.pack(merged)
            return Sized(Block(key, shard, sharding.count(key), data), merged.table_bytes)

        keyed = parts.mapPartitions(lightly).map(lambda block: ((block.key, block.shard), [block.block]))
        piles = keyed.reduceByKey(combine, sharding.tasks, task_of)
        return cls(piles.mapPartitions(lightly).map(finish), spec, label_type, sharding)

    def persist(self) -> None:
        self.rdd = self.rdd.persist(StorageLevel.DISK_ONLY)
        self.callback(self.rdd.unpersist)

    def changed(self, change: Callable[[Any], Any], spec: Spec) -> "Blocks":
        """Each block's statistic after `change`. They are closed along with these."""
        rdd = self.rdd.map(lambda sized: sized.holding(change(sized.statistic)))
        return self.enter_context(Blocks(rdd, spec, self.label_type, self.sharding))

    def knowledge(self, lineage: Lineage) -> Knowledge:
        """With all the statistics if they fit on the driver, or else with the pruned ones."""
        summary = self.collect()
        return Knowledge(self.spec, summary or self.collect_pruned(), lineage, complete=bool(summary))

    def collect(self) -> Summary | None:
        """All the statistics. Past the size limit: None if the spec prunes, and otherwise an error."""
        return self._collect(self.rdd, refuse=not self.spec.prunes)

    def collect_pruned(self) -> Summary:
        spec, cuts = self.spec, self._cuts()

        def prune(sized: Sized) -> Sized:
            cut = cuts.get(sized.block.key)
            return sized.holding(cut.apply(sized.statistic, spec)) if cut else sized

        return self._collect_or_refuse(self.rdd.map(prune))

    def collect_for(self, requests: "Blocks") -> Summary:
        """Only the terms and categories that the requests hold, which are counted under the same sharding."""
        spec, cuts = self.spec, self._cuts()
        keys = {group.key for group in spec.groups if group.kind in ("text", "category")}

        def restrict(pair: dict[bool, Sized]) -> Sized:
            if (key := pair[True].block.key) not in keys:
                return pair[True]
            counts = pair[True].statistic
            terms = pair[False].statistic.terms if False in pair else counts.terms[:0]
            if counts.form == TYPED or (False in pair and pair[False].statistic.form == TYPED):
                wanted = pc.is_in(respelled(counts.terms), respelled(terms))
            else:
                wanted = pc.is_in(counts.terms, terms)
            kept = cuts[key].keeps(counts, spec) if key in cuts else np.ones(len(wanted), bool)
            return pair[True].holding(*Omitted.split(counts, wanted.to_numpy(zero_copy_only=False), kept))

        ours = self.rdd.map(lambda sized: (sized.block[:2], {True: sized}))
        theirs = requests.rdd.filter(lambda sized: sized.block.key in keys).map(
            lambda sized: (sized.block[:2], {False: sized})
        )
        pairs = ours.union(theirs).reduceByKey(operator.or_, self.sharding.tasks, task_of).map(lambda item: item[1])
        return self._collect_or_refuse(pairs.filter(lambda pair: True in pair).map(restrict))

    def _collect_or_refuse(self, rdd: "RDD[Sized]") -> Summary:
        summary = self._collect(rdd, refuse=True)
        assert summary is not None
        return summary

    def _collect(self, rdd: "RDD[Sized]", refuse: bool) -> Summary | None:
        """Blocks within their share of the limit come along with their sizes, so one job is usually enough."""
        limit, groups = self.spec.max_table_mb * MB, len(self.spec.groups)

        def small(sized: Sized) -> bool:
            return sized.table_bytes <= limit / groups / sized.block.shards

        found = rdd.map(lambda sized: (sized.table_bytes, sized if small(sized) else None)).collect()
        size = sum(table_bytes for table_bytes, _ in found)
        if size > limit and not refuse:
            return None
        check_table_size(size, self.spec)
        arrived = [sized for _, sized in found if sized]
        if len(arrived) < len(found):
            arrived += rdd.filter(lambda sized: not small(sized)).collect()
        summary = Summary.of_blocks(self.label_type, ((sized.block.key, sized.block.block) for sized in arrived))
        for key in {sized.block.key for sized in arrived if sized.omitted}:
            summary.omitted[key] = Omitted.merge([s.omitted for s in arrived if s.omitted and s.block.key == key])
        return summary

    def _cuts(self) -> dict[str, Cut]:
        spec, keys = self.spec, pruning.text_keys(self.spec)
        if not spec.prunes:
            return {}
        counts = self.rdd.filter(lambda sized: sized.block.key in keys).map(lambda s: (s.block.key, s.statistic))
        documents: dict[str, float] = dict.fromkeys(keys, 0)
        if 0 < (spec.min_df or 0) < 1:
            for key, rows in counts.map(lambda item: (item[0], item[1].rows.sum())).collect():
                documents[key] += rows
        cuts = {key: Cut.of(spec, documents[key]) for key in keys}
        if not spec.vocab_size:
            return cuts
        leaders = counts.map(lambda item: (item[0], cuts[item[0]].leaders(item[1], spec)))
        best = leaders.reduceByKey(lambda a, b: pruning.best([a, b], spec), len(keys), keys.index)
        return cuts | dict(best.map(lambda item: (item[0], cuts[item[0]].ending_at(item[1]))).collect())
