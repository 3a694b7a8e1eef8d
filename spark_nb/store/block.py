"""The unit in which statistics are shuffled and stored. Workers load it without the Parquet writer."""

from typing import NamedTuple


class Block(NamedTuple):
    """Shard number `shard`, out of `shards`, of the statistic `key`."""

    key: str
    shard: int
    shards: int
    block: bytes
