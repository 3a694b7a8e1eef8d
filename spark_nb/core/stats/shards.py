"""A vocabulary's shards as one statistic, in an order in which the terms that most look-ups hit lie together."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow as pa

from spark_nb.core.arrays import Ints, offsets_of
from spark_nb.core.conversions import to_arrow
from spark_nb.core.matrices import csr_matrix
from spark_nb.core.stats.counts import Counts
from spark_nb.core.threads import map_in_threads

Order = Callable[[Sequence[str]], Sequence[str]]  # sorts classes as the model will, which spares it a copy
_CACHED_TERMS = 1 << 16  # a larger vocabulary outgrows the processor's cache


def frequent_first(statistic: Any) -> Any:
    if not isinstance(statistic, Counts) or len(statistic.terms) <= _CACHED_TERMS:
        return statistic
    rarity = _rarity(statistic)
    return statistic if (rarity[1:] >= rarity[:-1]).all() else statistic.take(np.argsort(rarity, kind="stable"))


def concatenate_shards(shards: Sequence[pa.Table], class_order: Order) -> Counts:
    """The same as stacking them and `frequent_first`, in a third of the memory: each is unpacked alone, twice."""
    bare, terms, sizes, rarities = zip(*map_in_threads(_outline, shards), strict=True)
    if sum(map(len, terms)) <= _CACHED_TERMS:
        return Counts.stack(list(map(Counts.from_arrow, shards)))
    joint = Counts.stack(bare)
    joint = joint.aligned(class_order(joint.classes))
    order = np.argsort(np.concatenate(rarities), kind="stable")
    offsets, starts = offsets_of(np.concatenate(sizes)[order]), np.empty(len(order), np.int64)
    starts[order] = offsets[:-1]
    data, indices = np.empty(offsets[-1], np.complex128), np.empty(offsets[-1], np.int32)

    def place(shard: pa.Table, own_starts: Ints) -> None:
        cells = Counts.from_arrow(shard).aligned(joint.classes).matrix
        at = np.repeat(own_starts - cells.indptr[:-1], np.diff(cells.indptr)) + np.arange(cells.nnz)
        data[at], indices[at] = cells.data, cells.indices

    map_in_threads(place, shards, np.split(starts, np.cumsum(list(map(len, terms)))))
    cells = csr_matrix((data, indices, offsets), shape=(len(order), len(joint.classes)))
    return replace(joint, terms=pa.concat_arrays(terms).take(to_arrow(order)), matrix=cells)


def _outline(shard: pa.Table) -> tuple[Counts, pa.Array, Ints, Ints]:
    counts = Counts.from_arrow(shard)
    return counts.take(np.zeros(0, int)), counts.terms, np.diff(counts.matrix.indptr), _rarity(counts)


def _rarity(counts: Counts) -> Ints:
    totals = (counts.matrix @ np.ones(len(counts.classes))).real
    return -np.frexp(totals)[1].astype(np.int16)
