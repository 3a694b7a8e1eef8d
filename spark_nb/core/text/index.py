"""A hash table from 64-bit keys to consecutive ids, in which every step handles a whole array."""

import numpy as np

from spark_nb.core.arrays import Ints, Keys, run_starts

GOLDEN = np.uint64(0x9E3779B97F4A7C15)  # 2**64 / φ: multiplying by it spreads keys over the top bits
_SLOTS_PER_KEY = 4  # nine look-ups in ten then end at the first slot
_SMALL = 1 << 20  # up to this many keys it grows fourfold, as each growth places all of them anew


class KeyIndex:
    """Open addressing with linear probing. Ids start at 1, and 0 stands for "absent"."""

    def __init__(self) -> None:
        self.size = 1
        self._allocate(1 << 10)

    @property
    def keys(self) -> Keys:
        """The key of each id."""
        return self._keys[: self.size]

    def find(self, keys: Keys) -> Ints:
        """The id of each key, or 0."""
        slots = self._home(keys)
        ids = self._slots.take(slots, mode="wrap")
        pending = np.flatnonzero(self._keys.take(ids, mode="wrap") != keys)
        pending = pending[ids[pending] != 0]
        slots = slots[pending]
        while len(pending):
            slots += 1
            found = self._slots.take(slots, mode="wrap")
            ids[pending] = found
            other = np.flatnonzero((found != 0) & (self._keys.take(found) != keys[pending]))
            pending, slots = pending[other], slots[other]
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
            known = self.keys[1:]
            doubled = 1 << (self.size + len(fresh)).bit_length()
            self._allocate(max(doubled, min(2 * doubled, _SMALL)))
            self.size = 1
            self._append(known)
        ids = np.arange(self.size, self.size + len(fresh), dtype=np.int32)
        self._keys[self.size : self.size + len(fresh)] = fresh
        self.size += len(fresh)
        slots = self._home(fresh)
        ids, slots = ids[::-1], slots[::-1]  # the last write wins, and earlier keys tend to be the frequent ones
        while len(ids):
            free = np.flatnonzero(self._slots[slots] == 0)
            self._slots[slots[free]] = ids[free]  # of several keys that want one slot, one gets it
            lost = np.flatnonzero(self._slots[slots] != ids)
            ids, slots = ids[lost], (slots[lost] + 1) & (len(self._slots) - 1)

    def _allocate(self, capacity: int) -> None:
        self._keys = np.zeros(capacity, np.uint64)
        self._slots = np.zeros(capacity * _SLOTS_PER_KEY, np.int32)
        self._shift = np.uint64(65 - len(self._slots).bit_length())

    def _home(self, keys: Keys) -> Ints:
        mixed = keys * GOLDEN
        mixed >>= self._shift
        return mixed.view(np.int64)
