"""Exact integer ids for strings, with no string object ever made.

Eight bytes of UTF-8, padded with 0xFF, are one 64-bit word: for a short string, that word is its key. A
longer string is folded pairwise, because two ids fit in a key too. So is a bigram. The top byte tells the
kinds of key apart, since valid UTF-8 holds no byte above 0xF4. Nothing is hashed away: a key spells its
string.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from spark_nb.core.arrays import Bytes, Ints, Keys, binary_array, bytes_of, offsets_of, positions_in_row, slices
from spark_nb.core.text.hash_table import GOLDEN, Int64HashTable

JOINER = "\x1f"  # between the halves of a stored bigram; a space can be part of a ready-made token

_PADDING = np.array([(2**64 - 1) >> 8 * n << 8 * n for n in range(9)], np.uint64)
_JOINER_WORD = _PADDING[1] | np.uint64(ord(JOINER))
_HALVES, _BIGRAM = 0xFE, 0xFD
_ID_BITS = 28
_SPELLED_AT_ONCE = 1 << 16


class Spans(NamedTuple):
    """Strings as stretches of one buffer, which runs on for eight bytes past the last of them."""

    data: Bytes
    starts: Ints
    lengths: Ints

    @classmethod
    def of(cls, strings: pa.Array) -> "Spans":
        data, offsets = bytes_of(strings)
        return cls(np.concatenate([data, np.zeros(8, np.uint8)]), offsets[:-1], np.diff(offsets))

    def heads(self) -> Keys:
        """The first word of each string, read through a view whose items overlap."""
        view: Keys = np.ndarray((len(self.data) - 7,), "<u8", self.data, strides=(1,))
        words = view[self.starts]
        words |= _PADDING.take(self.lengths, mode="clip")
        return words

    def words(self) -> tuple[Keys, Ints]:
        """All the words of each string, and offsets into them."""
        counts = np.maximum((self.lengths + 7) >> 3, 1)
        offsets = offsets_of(counts)
        skipped = positions_in_row(offsets) << 3
        starts, lengths = np.repeat(self.starts, counts), np.repeat(self.lengths, counts)
        return Spans(self.data, starts + skipped, lengths - skipped).heads(), offsets


class Vocabulary:
    """Gives ids to strings. `lookup` decides what an unknown key gets; by default, a new id."""

    def __init__(self, lookup: Callable[[Keys], Ints] | None = None) -> None:
        self.index = Int64HashTable()
        self._lookup = lookup or self.index.add

    def frozen(self) -> "Vocabulary":
        """A reader that gives every unknown string the id 0."""
        return Vocabulary(self.index.find)

    def overlaid(self) -> "Vocabulary":
        """A reader that tells unknown strings apart, by ids past this lexicon's own."""
        scratch = Int64HashTable()

        def lookup(keys: Keys) -> Ints:
            ids = self.index.find(keys)
            absent = np.flatnonzero(ids == 0)
            ids[absent] = scratch.add(keys[absent]) + self.index.size
            return ids

        return Vocabulary(lookup)

    def ids(self, spans: Spans) -> Ints:
        """The id of each string."""
        ids = self._lookup(spans.heads())
        long = np.flatnonzero(spans.lengths > 8)
        if len(long):
            rest = Spans(spans.data, spans.starts[long] + 8, spans.lengths[long] - 8)
            ids[long] = self._lookup(_pair(_HALVES, ids[long], self._folded(rest)))
        return ids

    def bigrams(self, first: Ints, second: Ints) -> Ints:
        """The id of each pair of ids."""
        return self._lookup(_pair(_BIGRAM, first, second))

    def decode(self, ids: Ints) -> pa.Array:
        """The string of each id."""
        groups = slices(np.arange(len(ids) + 1), _SPELLED_AT_ONCE)
        parts = [self._spell(ids[group]) for group in groups] or [pa.array([], pa.large_binary())]
        return pa.concat_arrays(parts).view(pa.large_string())

    def _folded(self, spans: Spans) -> Ints:
        """One id for each string, by pairing its words off: log2(length) rounds, however long it is."""
        result = self._lookup(spans.heads())
        pending = np.flatnonzero(spans.lengths > 8)
        if not len(pending):
            return result
        words, offsets = Spans(spans.data, spans.starts[pending], spans.lengths[pending]).words()
        ids, counts = self._lookup(words), np.diff(offsets)
        while len(pending):
            second = (positions_in_row(offsets_of(counts)) & 1).astype(bool)
            at = np.flatnonzero(second)
            ids[at - 1] = self._lookup(_pair(_HALVES, ids[at - 1], ids[at]))
            ids, counts = ids[~second], (counts + 1) >> 1
            result[pending] = ids[offsets_of(counts)[:-1]]
            more = counts > 1
            ids, pending, counts = ids[np.repeat(more, counts)], pending[more], counts[more]
        return result

    def _spell(self, ids: Ints) -> pa.Array:
        known = self.index.keys
        words = known[ids]
        offsets: Ints = np.arange(len(ids) + 1)
        while True:
            kinds = words >> np.uint64(56)
            widths = 1 + (kinds == _HALVES) + 2 * (kinds == _BIGRAM)
            pairs = np.flatnonzero(widths > 1)
            if not len(pairs):
                break
            indices, keys = offsets_of(widths), words[pairs].view(np.int64)
            words, offsets = np.repeat(words, widths), indices[offsets]
            words[indices[pairs] + 1] = _JOINER_WORD  # the next lines overwrite it unless this is a bigram
            words[indices[pairs]] = known[(keys >> _ID_BITS) & (2**_ID_BITS - 1)]
            words[indices[pairs + 1] - 1] = known[keys & (2**_ID_BITS - 1)]
        data = words.view(np.uint8)
        used = data != 0xFF
        # Multiplying eight one-byte flags by 0x0101... adds them up in the top byte.
        lengths = (used.view(np.int64) * 0x0101010101010101) >> 56
        return binary_array(data[used], offsets_of(lengths)[offsets])


def stable_hash(strings: pa.Array) -> Keys:
    """A hash of each string's length and its first, middle and last eight bytes.

    Unlike Python's `hash`, it is the same in every process. Stored shards depend on it, so it never changes.
    """
    data, starts, lengths = Spans.of(strings)
    hashes, beyond = lengths.astype(np.uint64), np.maximum(lengths - 8, 0)
    for skipped in (0, beyond >> 1, beyond):
        hashes ^= Spans(data, starts + skipped, lengths).heads()
        hashes *= GOLDEN
        hashes ^= hashes >> np.uint64(32)
    return hashes * GOLDEN >> np.uint64(32)


def _pair(kind: int, first: Ints, second: Ints) -> Keys:
    keys = first.astype(np.int64)
    keys <<= _ID_BITS
    keys |= second
    return keys.view(np.uint64) | np.uint64(kind << 56)
