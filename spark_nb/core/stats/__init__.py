"""Mergeable statistics, free of hyperparameters. Each can merge, and go to and from Arrow."""

from collections.abc import Sequence
from typing import Any

import pyarrow as pa

from spark_nb.core.stats.base import Statistic
from spark_nb.core.stats.counts import Counts
from spark_nb.core.stats.moments import Moments
from spark_nb.core.stats.shards import Order, concatenate_shards
from spark_nb.core.stats.tally import Tally

__all__ = ["Counts", "Moments", "Statistic", "Tally", "merge", "pack", "unpack", "unpack_shards"]


def merge(parts: Sequence[Any]) -> Any:
    """The sum of statistics of one kind."""
    return parts[0] if len(parts) == 1 else type(parts[0]).merge(parts)


def pack(statistic: Statistic) -> bytes:
    """A block: the statistic as a compressed Arrow IPC stream, the same in a shuffle and on disk."""
    table = statistic.to_arrow()
    table = table.replace_schema_metadata({**(table.schema.metadata or {}), "kind": statistic.KIND})
    sink = pa.BufferOutputStream()
    options = pa.ipc.IpcWriteOptions(compression="zstd", use_threads=False)
    with pa.ipc.new_stream(sink, table.schema, options=options) as writer:
        writer.write_table(table)
    return sink.getvalue().to_pybytes()


def unpack(block: bytes) -> Any:
    table = pa.ipc.open_stream(block).read_all()
    return Statistic.BY_KIND[table.schema.metadata[b"kind"].decode()].from_arrow(table)


def unpack_shards(blocks: Sequence[bytes], order: Order) -> Any:
    """One statistic from blocks that are merged already, so that no term is in two of them."""
    if len(blocks) == 1:
        return unpack(blocks[0])
    return concatenate_shards([pa.ipc.open_stream(block).read_all() for block in blocks], order)
