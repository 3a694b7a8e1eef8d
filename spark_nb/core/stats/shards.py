"""A vocabulary's shards as one statistic, in an order in which the terms that most look-ups hit lie together."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow as pa
from scipy.sparse import csr_matrix

from spark_nb.core.arrays import Floats, Ints, contiguous, offsets_of
from spark_nb.core.stats.counts import Counts

Order = Callable[[Sequence[str]], Sequence[str]]  # sorts classes as the model will, which spares it a copy
_CACHED_TERMS = 1 << 16  # a larger vocabulary outgrows the processor's cache


def frequent_first(statistic: Any) -> Any:
    if not isinstance(statistic, Counts) or len(statistic.terms) <= _CACHED_TERMS:
        return statistic
    rarity = _rarity((statistic.matrix @ np.ones(len(statistic.classes))).real)
    return statistic if (rarity[1:] >= rarity[:-1]).all() else statistic.take(np.argsort(rarity, kind="stable"))


def concatenate_shards(shards: Sequence[pa.Table], class_order: Order) -> Counts:
    """The same as stacking them and `frequent_first`, but each cell is written once, in a third of the memory."""
    terms = pa.concat_arrays([contiguous(shard["term"]) for shard in shards])
    if len(terms) <= _CACHED_TERMS:
        return Counts.stack(list(map(Counts.from_arrow, shards)))
    bare = [Counts.without_terms(shard) for shard in shards]
    joint = Counts.stack(bare)
    joint = joint.aligned(class_order(joint.classes))
    totals = [contiguous(shard["total"]) for shard in shards]
    sizes = np.concatenate([lists.value_lengths().to_numpy() for lists in totals])
    order = np.argsort(np.concatenate([_rarity(_sums(lists)) for lists in totals]), kind="stable")
    offsets, starts = offsets_of(sizes[order]), np.empty(len(order), np.int64)
    starts[order] = offsets[:-1]
    data, indices = np.empty(offsets[-1], np.complex128), np.empty(offsets[-1], np.int32)
    first = 0
    for shard, part, lists in zip(shards, bare, totals, strict=True):
        own = slice(first, first := first + len(shard))
        if len(shard):
            at = np.repeat(starts[own] - lists.offsets.to_numpy()[:-1], sizes[own]) + np.arange(len(lists.values))
            values = np.empty(len(at), np.complex128)
            values.real, values.imag = lists.values.to_numpy(), contiguous(shard["documents"]).values.to_numpy()
            data[at], indices[at] = (
                values,
                part.indices_in(joint.classes).take(contiguous(shard["class"]).values.to_numpy()),
            )
    cells = csr_matrix((data, indices, offsets), shape=(len(terms), len(joint.classes)))
    return replace(joint, terms=terms.take(order), matrix=cells)


def _sums(lists: pa.Array) -> Floats:
    running = np.append(0, lists.values.to_numpy().cumsum(dtype=np.float64))
    return np.diff(running[lists.offsets.to_numpy()]) if len(lists) else np.zeros(0)


def _rarity(totals: Floats) -> Ints:
    return -np.frexp(totals)[1].astype(np.int16)
