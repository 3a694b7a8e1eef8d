"""Exact integer ids for terms, with no string object ever made."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from spark_nb.core import kernels
from spark_nb.core.arrays import Bytes, Ints, at_least, bytes_of, offsets_of, padded, slices
from spark_nb.core.conversions import binary_array

JOINER = "\x1f"  # between the tokens of a stored n-gram; a space can be part of a ready-made token
_LEAST_ROOM = 256
_BYTES_AT_ONCE = 1 << 20
_LONGEST_NGRAM = 8  # words, which is more than any setting allows
_SPARSE_UP_TO = 1 << 18  # terms, for which the table has four slots each; a larger one has two


class Spans(NamedTuple):
    """Strings as parts of one padded buffer."""

    data: Bytes
    edges: NDArray[np.int32]  # each one's start, and then its end
    overlap: int = 1  # the most spans that can share a byte

    @classmethod
    def of(cls, strings: pa.Array) -> "Spans":
        """The strings must have less than 2 GB in all."""
        data, offsets = bytes_of(strings)
        edges = np.empty(2 * len(strings), np.int32)
        edges[::2], edges[1::2] = offsets[:-1], offsets[1:]
        return cls(padded(data), edges)

    def take(self, indices: Ints) -> "Spans":
        return self._replace(edges=self.edges.view(np.int64).take(indices).view(np.int32))


class Vocabulary:
    """Numbers terms from 0 as they first appear. A term is a string, or an integer such as a pair of ids.

    With `add` false, an unknown term gets the id `size`, nothing changes, and threads may share the vocabulary.
    """

    def __init__(self, room: int = _LEAST_ROOM) -> None:
        self.size = 0
        self._keys: Ints = np.zeros(0, np.int64)
        self._bounds: Ints = np.zeros(1, np.int64)
        self._strings = np.empty(kernels.PADDING, np.uint8)
        self._make_room(room)

    @property
    def nbytes(self) -> int:
        return self._slots.nbytes + 24 * self.size + int(self._bounds[self.size])

    def ids(self, spans: Spans, add: bool) -> NDArray[np.int32]:
        data, edges, overlap = spans

        def look_up(start: int, stop: int, *rest: Any) -> int:
            table = self._slots, self._keys, self._strings, self._bounds, self.size
            return kernels.hash_table.look_up_strings(data, edges[2 * start : 2 * stop], *table, add, *rest)

        if add:
            self._strings = at_least(self._strings, self._bounds[self.size] + overlap * len(data))
        return self._in_steps(look_up, len(edges) // 2, add)

    def integer_ids(self, integers: Ints, add: bool) -> NDArray[np.int32]:
        def look_up(start: int, stop: int, *rest: Any) -> int:
            table = self._slots, self._keys, self._bounds, self.size
            return kernels.hash_table.look_up_integers(integers[start:stop], *table, add, *rest)

        return self._in_steps(look_up, len(integers), add)

    def integers(self, ids: Ints) -> Ints:
        return self._keys[::2].take(ids)

    def add_strings(self, strings: pa.Array) -> NDArray[np.int32]:
        """The id of each, of any number."""
        parts = slices(bytes_of(strings)[1], _BYTES_AT_ONCE)
        return np.concatenate([np.empty(0, np.int32), *(self.ids(Spans.of(strings[at]), add=True) for at in parts)])

    @property
    def strings(self) -> pa.Array:
        """All the terms, if they are strings, with no copy."""
        return binary_array(self._strings, self._bounds[: self.size + 1]).view(pa.large_string())

    def decode(self, ids: Ints) -> pa.Array:
        """The string of each id. An integer is taken for an n-gram's `pair_of` ids."""
        terms = np.ascontiguousarray(ids, np.int64), self._keys, self._strings, self._bounds, ord(JOINER)
        words, bounds = np.empty(_LONGEST_NGRAM, np.int64), np.empty(len(ids) + 1, np.int64)
        kernels.spelling.spell_terms(*terms, words, np.empty(0, np.uint8), bounds)
        kernels.spelling.spell_terms(*terms, words, text := np.empty(bounds[-1] + kernels.PADDING, np.uint8), bounds)
        return binary_array(text, bounds).view(pa.large_string())

    def close(self) -> None:
        """Free the hash table. From now on the vocabulary can only decode."""
        del self._slots

    def spread(self, ids: Ints, size: int) -> None:
        """Give its strings these rising ids, out of `size`. The ids between them are left for `assign`."""
        keys, lengths = self._keys[: 2 * self.size], np.zeros(size, np.int32)
        lengths[ids] = np.diff(self._bounds[: self.size + 1])
        self._keys, self._bounds, self.size = np.zeros(2 * _room_for(size), np.int64), offsets_of(lengths), 0
        self._make_room(size)
        self.size = size
        self._place(ids, keys[::2], keys[1::2] >> 32)

    def assign(self, ids: Ints, integers: Ints) -> None:
        """Add new, distinct integer terms under ids that `spread` has left."""
        self._place(ids, integers, np.full(len(ids), kernels.hash_table.INTEGER))

    def _place(self, ids: Ints, heads: Ints, tails: Ints) -> None:
        self._keys.reshape(-1, 2)[ids] = keys = np.column_stack([heads, pair_of(tails, ids + 1)])
        kernels.hash_table.rehash(keys.ravel(), self._slots)

    def _in_steps(self, look_up: Callable[..., int], count: int, add: bool) -> NDArray[np.int32]:
        """No step can bring more new terms than there is room for."""
        ids, start, block = np.empty(count, np.int32), 0, kernels.hash_table.BLOCK
        scratch = np.empty(4 * block, np.int64), np.empty(block, np.uint8), np.empty(2 * block, np.int32)
        if not add:
            look_up(0, count, *scratch, ids)
            return ids
        while start < count:
            if self._room - self.size < min(count - start, max(self._room // 8, _LEAST_ROOM)):
                self._make_room(self._room * (4 if self._room < _SPARSE_UP_TO else 2))
            stop = min(count, start + self._room - self.size)
            self.size, start = look_up(start, stop, *scratch, ids[start:stop]), stop
        return ids

    def _make_room(self, terms: int) -> None:
        self._room, self._slots = _room_for(terms), np.empty(0, np.int64)  # the old table is freed first
        self._keys, self._bounds = at_least(self._keys, 2 * self._room), at_least(self._bounds, self._room + 1)
        self._slots = np.zeros(2 * self._room * (4 if self._room <= _SPARSE_UP_TO else 2), np.int64)
        if self.size:
            kernels.hash_table.rehash(self._keys[: 2 * self.size], self._slots)


def _room_for(terms: int) -> int:
    return 1 << (max(terms, _LEAST_ROOM) - 1).bit_length()


def pair_of(first: Ints, second: Ints) -> Ints:
    """Two ids as one integer term."""
    pairs = first.astype(np.int64)
    pairs <<= 32
    pairs |= second
    return pairs
