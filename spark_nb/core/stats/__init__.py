"""Mergeable statistics, free of hyperparameters. Each can merge, and go to and from Arrow."""

from collections.abc import Sequence
from typing import Any

import pyarrow as pa

from spark_nb.core.stats.base import Statistic
from spark_nb.core.stats.counts import Counts
from spark_nb.core.stats.moments import Moments
from spark_nb.core.stats.shards import Order, concatenate_shards
from spark_nb.core.stats.tally import Tally
from spark_nb.core.threads import map_in_threads

__all__ = ["Counts", "Moments", "Statistic", "Tally", "merge", "pack", "pack_for_transit", "unpack", "unpack_shards"]


def merge(parts: Sequence[Any]) -> Any:
    """The sum of statistics of one kind."""
    return parts[0] if len(parts) == 1 else type(parts[0]).merge(parts)


def pack(statistic: Statistic) -> bytes:
    """A block, as it is stored: the statistic as a compressed Arrow IPC stream."""
    return _stream(statistic.to_arrow(), statistic.KIND, "zstd")


def pack_for_transit(statistic: Statistic) -> bytes:
    """A block that is quicker to write and to read, for the way between processes of one job."""
    return _stream(statistic.to_transit(), statistic.KIND, "lz4")


def _stream(table: pa.Table, kind: str, compression: str) -> bytes:
    table = table.replace_schema_metadata({**(table.schema.metadata or {}), "kind": kind})
    sink = pa.BufferOutputStream()
    options = pa.ipc.IpcWriteOptions(compression=compression, use_threads=False)
    with pa.ipc.new_stream(sink, table.schema, options=options) as writer:
        writer.write_table(table)
    return sink.getvalue().to_pybytes()


def unpack(block: bytes) -> Any:
    table = _table(block)
    return Statistic.BY_KIND[table.schema.metadata[b"kind"].decode()].from_arrow(table)


def _table(block: bytes) -> pa.Table:
    return pa.ipc.open_stream(block, options=pa.ipc.IpcReadOptions(use_threads=False)).read_all()


def unpack_shards(blocks: Sequence[bytes], order: Order) -> Any:
    """One statistic from blocks that are merged already, so that no term is in two of them."""
    return unpack(blocks[0]) if len(blocks) == 1 else concatenate_shards(map_in_threads(_table, blocks), order)
