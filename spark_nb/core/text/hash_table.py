"""A hash table from 64-bit keys to consecutive ids, in which every step handles a whole array."""

import numpy as np

from spark_nb.core.arrays import Ints, Keys, run_starts

GOLDEN = np.uint64(0x9E3779B97F4A7C15)  # 2**64 / φ: multiplying by it spreads keys over the top bits
_SMALL = 1 << 20  # up to this many keys it grows fourfold, as each growth places all of them anew
_LARGE = 1 << 22  # past this many it has two slots for each key; with four, nine look-ups in ten end at the first


class Int64HashTable:
    """Open addressing with linear probing. Ids start at 1, and 0 stands for "absent".

    No two keys have the same product with GOLDEN. Its top bits name a key's first slot, and the slot holds the
    other bits, then a flag for "not in its first slot", then the id. So most look-ups read memory once.
    """

    def __init__(self) -> None:
        self.size = 1
        self._allocate(1 << 10)

    @property
    def keys(self) -> Keys:
        """The key of each id."""
        return self._keys[: self.size]

    def find(self, keys: Keys) -> Ints:
        """The id of each key, or 0."""
        slots, tags = self._split(keys)
        tags ^= self._slots.take(slots, mode="wrap")  # where a key is in its first slot, this leaves its id
        ids, pending = tags.view(np.int64), (tags >= len(self._keys)).nonzero()[0]
        slots, table = slots.take(pending), self._slots.view(np.int64)
        while len(pending):
            found = table.take(slots, mode="wrap") & len(self._keys) - 1
            ids[pending] = found
            other = ((found != 0) & (self._keys.take(found) != keys.take(pending))).nonzero()[0]
            pending, slots = pending.take(other), slots.take(other) + 1
        return ids

    def add(self, keys: Keys) -> Ints:
        """The id of each key, after giving one to each key that had none."""
        ids = self.find(keys)
        absent = np.flatnonzero(ids == 0)
        if len(absent):
            fresh = np.sort(keys[absent])
            self._append(fresh[run_starts(fresh)])
            ids[absent] = self.find(keys[absent])
        return ids

    def _append(self, fresh: Keys) -> None:
        if self.size + len(fresh) > len(self._keys):
            known, doubled = self.keys[1:], 1 << (self.size + len(fresh)).bit_length()
            self._allocate(max(doubled, min(2 * doubled, _SMALL)))
            self.size = 1
            self._append(known)
        slots, entries = self._split(fresh)
        entries |= np.arange(self.size, self.size + len(fresh), dtype=np.uint64)
        self._keys[self.size : self.size + len(fresh)] = fresh
        self.size += len(fresh)
        entries, slots = entries[::-1], slots[::-1]  # the last write wins, and earlier keys tend to be more frequent
        while len(entries):
            free = (self._slots[slots] == 0).nonzero()[0]
            self._slots[slots[free]] = entries[free]  # of several keys that want one slot, one gets it
            lost = (self._slots[slots] != entries).nonzero()[0]
            entries, slots = entries[lost] | np.uint64(len(self._keys)), (slots[lost] + 1) & (len(self._slots) - 1)

    def _allocate(self, capacity: int) -> None:
        self._keys = np.zeros(capacity, np.uint64)
        self._slots = np.zeros(capacity * (2 if capacity > _LARGE else 4), np.uint64)

    def _split(self, keys: Keys) -> tuple[Ints, Keys]:
        """Each key's first slot, and the rest of its bits, moved to the top."""
        bits = len(self._slots).bit_length() - 1
        mixed = keys * GOLDEN
        slots = mixed >> np.uint64(64 - bits)
        mixed <<= np.uint64(bits)
        return slots.view(np.int64), mixed
