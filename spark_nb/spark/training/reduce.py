"""Statistics spread over the executors as blocks: how they merge, are pruned and reach the driver."""

import operator
from contextlib import ExitStack
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from pyspark import StorageLevel

from spark_nb.core import stats
from spark_nb.core.aggregation import pruning
from spark_nb.core.aggregation.pruning import VocabularyFilter
from spark_nb.core.aggregation.sufficient_stats import SufficientStats
from spark_nb.core.model.classifier import check_table_size
from spark_nb.core.model.metadata import TrainingMetadata
from spark_nb.core.model.state import ModelState
from spark_nb.core.spec import MB, Spec
from spark_nb.core.stats.remainder import Remainder
from spark_nb.spark.compat.collect import collect_in_rounds, result_budget
from spark_nb.spark.training.sharding import Sharding, task_of
from spark_nb.spark.worker import with_worker_tuning
from spark_nb.store.block import Block

if TYPE_CHECKING:
    from pyspark import RDD

_PILE_BYTES = 16 * MB


class SizedBlock(NamedTuple):
    block: Block
    table_bytes: int
    remainder: Remainder | None = None

    @property
    def statistic(self) -> Any:
        return stats.unpack(self.block.block)

    def as_stored(self) -> Block:
        return self.block._replace(block=stats.pack(self.statistic))

    def holding(self, statistic: Any, remainder: Remainder | None = None) -> "SizedBlock":
        return SizedBlock(
            self.block._replace(block=stats.pack_for_transit(statistic)), statistic.table_bytes, remainder
        )


def combine(pile: list[bytes], more: list[bytes]) -> list[bytes]:
    """The function given to `reduceByKey`. Counts add, and moments merge by Chan's formula.

    Merging each small block into a large sum as it came would take quadratic time, so blocks pile up until
    they outweigh the sum.
    """
    pile = pile + more
    waiting = sum(map(len, pile[1:]))
    if waiting > max(len(pile[0]), _PILE_BYTES) or (len(pile) > 256 and waiting > len(pile[0])):
        return [stats.pack_for_transit(_merged(pile))]
    return pile


def _merged(pile: list[bytes]) -> Any:
    return stats.merge([stats.unpack(block) for block in pile])


class DistributedStats(ExitStack):
    """Merged statistics, one block for each key and shard. Close it to free the executors' copies."""

    def __init__(self, rdd: "RDD[SizedBlock]", spec: Spec, label_type: str, sharding: Sharding) -> None:
        super().__init__()
        self.rdd, self.spec, self.label_type, self.sharding = rdd, spec, label_type, sharding
        if spec.prunes:  # pruning goes over them more than once
            self.persist()

    @classmethod
    def merging(cls, parts: "RDD[Block]", spec: Spec, label_type: str, sharding: Sharding) -> "DistributedStats":
        def finish(item: tuple[tuple[str, int], list[bytes]]) -> SizedBlock:
            (key, shard), pile = item
            merged = _merged(pile)
            data = pile[0] if len(pile) == 1 else stats.pack_for_transit(merged)
            return SizedBlock(Block(key, shard, sharding.count(key), data), merged.table_bytes)

        keyed = parts.mapPartitions(with_worker_tuning).map(lambda block: ((block.key, block.shard), [block.block]))
        piles = keyed.reduceByKey(combine, sharding.tasks, task_of)
        return cls(piles.mapPartitions(with_worker_tuning).map(finish), spec, label_type, sharding)

    def persist(self) -> None:
        self.rdd = self.rdd.persist(StorageLevel.DISK_ONLY)
        self.callback(self.rdd.unpersist)

    def state(self, metadata: TrainingMetadata) -> ModelState:
        """With all the statistics if they fit on the driver, or else with the pruned ones."""
        summary = self.collect()
        return ModelState(self.spec, summary or self.collect_pruned(), metadata, has_unpruned=bool(summary))

    def collect(self) -> SufficientStats | None:
        """All the statistics. Past the size limit: None if the spec prunes, and otherwise an error."""
        return self._collect(self.rdd, refuse=not self.spec.prunes)

    def collect_pruned(self) -> SufficientStats:
        spec, cuts = self.spec, self._cuts()

        def prune(sized: SizedBlock) -> SizedBlock:
            cut = cuts.get(sized.block.key)
            return sized.holding(cut.apply(sized.statistic, spec)) if cut else sized

        return self._collect_or_refuse(self.rdd.map(prune))

    def collect_for(self, requests: "DistributedStats") -> SufficientStats:
        """Only the terms and categories that the requests hold, which are counted under the same sharding."""
        spec, cuts = self.spec, self._cuts()
        kinds: dict[str, Any] = {group.key: group.kind for group in spec.groups if group.kind.open_vocabulary}

        def restrict(pair: dict[bool, SizedBlock]) -> SizedBlock:
            if (key := pair[True].block.key) not in kinds:
                return pair[True]
            counts = pair[True].statistic
            terms = pair[False].statistic.terms if False in pair else counts.terms[:0]
            wanted = kinds[key].needed_terms(counts, terms, spec) | kinds[key].always_needed(counts, spec)
            kept = cuts[key].keeps(counts, spec) if key in cuts else np.ones(len(wanted), bool)
            return pair[True].holding(*Remainder.split(counts, wanted, kept))

        ours = self.rdd.map(lambda sized: (sized.block[:2], {True: sized}))
        theirs = requests.rdd.filter(lambda sized: sized.block.key in kinds).map(
            lambda sized: (sized.block[:2], {False: sized})
        )
        pairs = ours.union(theirs).reduceByKey(operator.or_, self.sharding.tasks, task_of).map(lambda item: item[1])
        return self._collect_or_refuse(pairs.filter(lambda pair: True in pair).map(restrict))

    def _collect_or_refuse(self, rdd: "RDD[SizedBlock]") -> SufficientStats:
        summary = self._collect(rdd, refuse=True)
        assert summary is not None
        return summary

    def _collect(self, rdd: "RDD[SizedBlock]", refuse: bool) -> SufficientStats | None:
        """Blocks within their share of the limit come along with their sizes, so one job is usually enough."""
        limit, groups, budget = self.spec.max_table_mb * MB, len(self.spec.groups), result_budget(rdd)

        def is_small(sized: SizedBlock) -> bool:
            parts = groups * sized.block.shards
            return sized.table_bytes <= limit / parts and len(sized.block.block) <= budget / parts

        found = rdd.map(
            lambda sized: (sized.table_bytes, sized if is_small(sized) else len(sized.block.block))
        ).collect()
        size = sum(table_bytes for table_bytes, _ in found)
        if size > limit and not refuse:
            return None
        check_table_size(size, self.spec)
        arrived = [sized for _, sized in found if isinstance(sized, SizedBlock)]
        if left := sum(length for _, length in found if isinstance(length, int)):
            arrived += collect_in_rounds(rdd.filter(lambda sized: not is_small(sized)), left)
        summary = SufficientStats.of_blocks(
            self.label_type, ((sized.block.key, sized.block.block) for sized in arrived)
        )
        for key in {sized.block.key for sized in arrived if sized.remainder}:
            summary.remainders[key] = Remainder.merge(
                [s.remainder for s in arrived if s.remainder and s.block.key == key]
            )
        return summary

    def _cuts(self) -> dict[str, VocabularyFilter]:
        spec, keys = self.spec, pruning.text_keys(self.spec)
        if not spec.prunes:
            return {}
        counts = self.rdd.filter(lambda sized: sized.block.key in keys).map(lambda s: (s.block.key, s.statistic))
        documents: dict[str, float] = dict.fromkeys(keys, 0)
        if 0 < (spec.min_df or 0) < 1:
            for key, rows in counts.map(lambda item: (item[0], item[1].class_weights.sum())).collect():
                documents[key] += rows
        cuts = {key: VocabularyFilter.of(spec, documents[key]) for key in keys}
        if not spec.vocab_size:
            return cuts
        leaders = counts.map(lambda item: (item[0], cuts[item[0]].leaders(item[1], spec)))
        best = leaders.reduceByKey(lambda a, b: pruning.merge_top_terms([a, b], spec), len(keys), keys.index)
        return cuts | dict(best.map(lambda item: (item[0], cuts[item[0]].ending_at(item[1]))).collect())
