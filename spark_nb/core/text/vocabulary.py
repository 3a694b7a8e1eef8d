"""Exact integer ids for terms, with no string object ever made."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from spark_nb.core import kernels
from spark_nb.core.arrays import Bytes, Ints, at_least, binary_array, bytes_of, padded

JOINER = "\x1f"  # between the tokens of a stored n-gram; a space can be part of a ready-made token
_LEAST_ROOM = 256
_SPARSE_UP_TO = 1 << 20  # terms, for which the table has four slots each; a larger one has two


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
        self._keys, self._bounds = np.zeros(0, np.int64), np.zeros(1, np.int64)
        self._strings = np.empty(kernels.PADDING, np.uint8)
        self._make_room(room)

    @property
    def nbytes(self) -> int:
        return self._slots.nbytes + 24 * self.size + int(self._bounds[self.size])

    def ids(self, spans: Spans, add: bool) -> NDArray[np.int32]:
        data, edges, overlap = spans
        block = np.empty(4 * kernels.hash_table.BLOCK, np.int64)

        def look_up(start: int, stop: int, ids: NDArray[np.int32]) -> int:
            return kernels.hash_table.look_up_strings(
                data, edges[2 * start : 2 * stop], self._slots, self._keys, self._strings, self._bounds,
                self.size, add, block, ids,
            )  # fmt: skip

        if add:
            self._strings = at_least(self._strings, self._bounds[self.size] + overlap * len(data))
        return self._in_steps(look_up, len(edges) // 2, add)

    def integer_ids(self, integers: Ints, add: bool) -> NDArray[np.int32]:
        def look_up(start: int, stop: int, ids: NDArray[np.int32]) -> int:
            table = self._slots, self._keys, self._bounds, self.size
            return kernels.hash_table.look_up_integers(integers[start:stop], *table, add, ids)

        return self._in_steps(look_up, len(integers), add)

    def integers(self, ids: Ints) -> Ints:
        return self._keys[::2].take(ids)

    def decode(self, ids: Ints) -> pa.Array:
        """The string of each id. An integer is taken for an n-gram's `pair_of` ids."""
        strings = self._as_arrow().take(ids)
        is_pair = self._keys[1::2].take(ids) >> 32 == kernels.hash_table.INTEGER
        if not is_pair.any():
            return strings
        pairs, joiner = self.integers(ids[is_pair]), pa.scalar(JOINER, pa.large_string())
        ngrams = pc.binary_join_element_wise(self.decode(pairs >> 32), self.decode(pairs & 2**32 - 1), joiner)
        return pc.replace_with_mask(strings, pa.array(is_pair), ngrams)

    def renumber(self, first: Ints) -> None:
        """Give these terms the ids from 0 on, in this order. The others follow."""
        order = np.append(first, np.flatnonzero(np.bincount(first, minlength=self.size) == 0))
        new_ids = np.empty(self.size, np.int64)
        new_ids[order] = np.arange(self.size)
        heads, tails = self._keys[::2].take(order), self._keys[1::2].take(order) >> 32
        pairs = np.flatnonzero(tails == kernels.hash_table.INTEGER)
        heads[pairs] = pair_of(new_ids.take(heads[pairs] >> 32), new_ids.take(heads[pairs] & 2**32 - 1))
        self._keys[: 2 * self.size] = np.column_stack([heads, pair_of(tails, np.arange(1, self.size + 1))]).ravel()
        strings, self._bounds[: self.size + 1] = bytes_of(self._as_arrow().take(order))
        self._strings = padded(strings)
        self._make_room(self.size)

    def _as_arrow(self) -> pa.Array:
        return binary_array(self._strings, self._bounds[: self.size + 1]).view(pa.large_string())

    def _in_steps(self, look_up: Callable[[int, int, Any], int], count: int, add: bool) -> NDArray[np.int32]:
        """No step can bring more new terms than there is room for."""
        ids, start = np.empty(count, np.int32), 0
        if not add:
            look_up(0, count, ids)
            return ids
        while start < count:
            if self._room - self.size < min(count - start, max(self._room // 8, _LEAST_ROOM)):
                self._make_room(self._room * (4 if self._room < _SPARSE_UP_TO // 4 else 2))
            stop = min(count, start + self._room - self.size)
            self.size, start = look_up(start, stop, ids[start:stop]), stop
        return ids

    def _make_room(self, terms: int) -> None:
        self._room = 1 << (max(terms, _LEAST_ROOM) - 1).bit_length()
        self._keys, self._bounds = at_least(self._keys, 2 * self._room), at_least(self._bounds, self._room + 1)
        self._slots = np.zeros(2 * self._room * (4 if self._room < _SPARSE_UP_TO else 2), np.int64)
        if self.size:
            kernels.hash_table.rehash(self._keys[: 2 * self.size], self._slots)


def pair_of(first: Ints, second: Ints) -> Ints:
    """Two ids as one integer term."""
    pairs = first.astype(np.int64)
    pairs <<= 32
    pairs |= second
    return pairs
