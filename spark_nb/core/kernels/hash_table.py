"""An open-addressing table from terms to consecutive ids.

A key is 96 bits: a head of 64, and a tail whose top byte says what the key is. A string of up to 11 bytes is its own
key, with its length in that byte. A longer one has a hash for its head, and is then compared byte for byte, so no two
terms ever share an id. A slot is two integers: the head, and the tail beside id + 1. An empty slot is zero.
"""

from spark_nb.core.kernels.compiler import Bytes, Ids, Offsets, OutBytes, OutIds, OutOffsets, helper, kernel, unsigned
from spark_nb.core.kernels.intrinsics import bytes_between, load_word, prefetch, trailing_zeros
from spark_nb.core.kernels.tokens import copy_bytes, first_bits, list_ones

_SHORT, _NOT_HASHED = 11, 127
_LONG, INTEGER = 12 << 24, 13 << 24
GOLDEN = 0x9E3779B97F4A7C15 - 2**64  # 2**64 / φ: multiplying by it spreads keys over the top bits
_AHEAD = 96  # how many keys before its use a slot is prefetched
_CACHE_LINE = 8  # integers
LOW_HALF = 2**32 - 1
BLOCK = 2048  # terms that are looked up together


@helper
def first_bytes(word: int, count: int) -> int:
    return word if count >= 8 else word & ~(-1 << 8 * (count & 7))


@helper
def _mix(word: int) -> int:
    return (word ^ (word >> 29 & 2**35 - 1)) * GOLDEN


@helper
def _short_key(word: int, next_word: int, length: int) -> tuple[int, int]:
    """For a long string, this is a key that no slot holds."""
    mark = length if length <= _SHORT else _NOT_HASHED
    return first_bytes(word, length), first_bytes(next_word, min(max(length - 8, 0), 3)) | mark << 24


@helper
def _key(text: Bytes, start: int, end: int) -> tuple[int, int]:
    head, tail = _short_key(load_word(text, start), load_word(text, start + 8), end - start)
    if end - start <= _SHORT:
        return head, tail
    while (start := start + 8) < end:
        head = _mix(head) + first_bytes(load_word(text, start), end - start)
    return head, _LONG


@helper
def _home(slots: OutOffsets, head: int, tail: int) -> int:
    """Where the search for a key starts."""
    return _mix(head + tail * GOLDEN) >> 64 - trailing_zeros(len(slots)) & len(slots) - 2


@helper
def _probe(slots: OutOffsets, slot: int, head: int, tail: int) -> int:
    """The first slot from here on that holds the key or is empty."""
    while slots[slot + 1] and (slots[slot] ^ head) | (slots[slot + 1] >> 32 ^ tail):
        slot = slot + 2 & len(slots) - 1
    return slot


@helper
def _same_bytes(text: Bytes, start: int, end: int, strings: OutBytes, other: int, other_end: int) -> bool:
    if end - start != other_end - other:
        return False
    differences = 0
    while start < end:
        differences |= first_bytes(load_word(text, start) ^ load_word(strings, other), end - start)
        start, other = start + 8, other + 8
    return differences == 0


@helper
def _try_first_slots(
    slots: OutOffsets, size: int, add: bool, block: OutOffsets, missed: OutBytes, pending: OutIds, ids: OutIds
) -> int:
    """Gives their ids to the block's keys whose first slot settles it, as for most. Lists and counts the others.

    The loops are small and have no branch, so the processor takes several keys at a time.
    """
    heads, tails, homes, entries = block, block[BLOCK:], block[2 * BLOCK :], block[3 * BLOCK :]
    for i in range(len(ids)):
        homes[i] = _home(slots, heads[i], tails[i])
    for home in homes[: min(len(ids), _AHEAD)]:
        prefetch(slots, home)
    for i in range(len(ids)):
        prefetch(slots, homes[i + _AHEAD])
        homes[i], entries[i] = slots[unsigned(homes[i])], slots[unsigned(homes[i] + 1)]
    for i in range(len(ids)):
        empty, differs = entries[i] == 0, (homes[i] != heads[i]) | (entries[i] >> 32 != tails[i])
        ids[i] = size if empty else (entries[i] & LOW_HALF) - 1
        missed[i] = (tails[i] >> 24 == _NOT_HASHED) | (add if empty else differs)
    count = 0
    for at in range(0, len(ids), 64):
        count = list_ones(first_bits(bytes_between(missed, at, 1, 1), len(ids) - at), at, pending, count)
    return count


@kernel
def look_up_strings(
    text: Bytes, edges: Ids, slots: OutOffsets, keys: OutOffsets, strings: OutBytes, bounds: OutOffsets,
    size: int, add: bool, block: OutOffsets, missed: OutBytes, pending: OutIds, ids: OutIds,
) -> int:  # fmt: skip
    """Gives each span its id. An unknown one gets a new id if `add`, and otherwise `size`. Returns the new size."""
    heads, tails, homes = block, block[BLOCK:], block[2 * BLOCK :]
    for first in range(0, len(ids), BLOCK):
        spans, found_ids = edges[2 * first :], ids[first : first + BLOCK]
        for i in range(len(found_ids)):
            heads[i], tails[i] = load_word(text, spans[2 * i] + 0), load_word(text, spans[2 * i] + 8)
        for i in range(len(found_ids)):
            heads[i], tails[i] = _short_key(heads[i], tails[i], spans[2 * i + 1] - spans[2 * i])
        waiting = _try_first_slots(slots, size, add, block, missed, pending, found_ids)
        for i in pending[:waiting]:  # the others need the next slots, or the stored bytes, which are three fetches away
            heads[i], tails[i] = head, tail = _key(text, spans[2 * i] + 0, spans[2 * i + 1] + 0)
            homes[i] = home = _home(slots, head, tail)
            prefetch(slots, home)
            prefetch(slots, home + _CACHE_LINE)
        for i in pending[:waiting]:
            homes[i] = _probe(slots, homes[i], heads[i], tails[i])
            found_ids[i] = max((slots[homes[i] + 1] & LOW_HALF) - 1, 0) * (tails[i] == _LONG)
            prefetch(bounds, found_ids[i] + 0)
        for i in pending[:waiting]:
            prefetch(strings, bounds[found_ids[i]])
        for i in pending[:waiting]:
            start, end, head, tail, slot = spans[2 * i] + 0, spans[2 * i + 1] + 0, heads[i], tails[i], homes[i]
            while True:
                slot = _probe(slots, slot, head, tail)
                found = (slots[slot + 1] & LOW_HALF) - 1
                if (
                    tail != _LONG
                    or found < 0
                    or _same_bytes(text, start, end, strings, bounds[found], bounds[found + 1])
                ):
                    break
                slot = slot + 2 & len(slots) - 1
            found_ids[i] = size if found < 0 else found
            if found < 0 and add:
                bounds[size + 1] = copy_bytes(text, start, end, strings, bounds[size])
                slots[slot], slots[slot + 1] = keys[2 * size], keys[2 * size + 1] = head, tail << 32 | size + 1
                size += 1
    return size


@kernel
def look_up_integers(
    integers: Offsets, slots: OutOffsets, keys: OutOffsets, bounds: OutOffsets,
    size: int, add: bool, block: OutOffsets, missed: OutBytes, pending: OutIds, ids: OutIds,
) -> int:  # fmt: skip
    """As `look_up_strings`, for terms that are integers, such as a pair of ids or a vector's slot."""
    heads, tails, homes = block, block[BLOCK:], block[2 * BLOCK :]
    for first in range(0, len(ids), BLOCK):
        terms, found_ids = integers[first:], ids[first : first + BLOCK]
        for i in range(len(found_ids)):
            heads[i], tails[i] = terms[i], INTEGER
        waiting = _try_first_slots(slots, size, add, block, missed, pending, found_ids)
        for i in pending[:waiting]:
            homes[i] = _home(slots, heads[i], INTEGER)
            prefetch(slots, homes[i] + _CACHE_LINE)
        for i in pending[:waiting]:
            slot = _probe(slots, homes[i], heads[i], INTEGER)
            found = (slots[slot + 1] & LOW_HALF) - 1
            found_ids[i] = size if found < 0 else found
            if found < 0 and add:
                bounds[size + 1] = bounds[size]
                slots[slot], slots[slot + 1] = keys[2 * size], keys[2 * size + 1] = heads[i], INTEGER << 32 | size + 1
                size += 1
    return size


@kernel
def rehash(keys: Offsets, slots: OutOffsets) -> None:
    """Places keys that the table lacks. The earliest, which tend to be the most frequent, get their first choice."""
    for at in range(0, len(keys), 2):
        ahead = min(at + 2 * _AHEAD, len(keys) - 2)
        prefetch(slots, _home(slots, keys[ahead], keys[ahead + 1] >> 32))
        slot = _probe(slots, _home(slots, keys[at], keys[at + 1] >> 32), 0, -1)  # no key has this tail
        slots[slot], slots[slot + 1] = keys[at], keys[at + 1]
