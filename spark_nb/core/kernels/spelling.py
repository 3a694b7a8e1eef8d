"""Loops over the stored spellings of terms: string i is the bytes from bounds[i] up to bounds[i + 1]."""

from spark_nb.core.kernels.compiler import Bytes, Ids, Offsets, OutBytes, OutIds, OutOffsets, helper, kernel
from spark_nb.core.kernels.hash_table import GOLDEN, INTEGER, LOW_HALF, first_bytes
from spark_nb.core.kernels.intrinsics import load_word
from spark_nb.core.kernels.tokens import copy_bytes

_OPENING, _CLOSING = b"<>"


@kernel
def spell_terms(
    ids: Offsets, keys: Offsets, strings: Bytes, bounds: Offsets, joiner: int,
    words: OutOffsets, out: OutBytes, out_bounds: OutOffsets,
) -> None:  # fmt: skip
    """Writes out terms of a hash table, an n-gram as its joined words. With no `out`, it only finds the bounds."""
    at = out_bounds[0] = 0
    for i in range(len(ids)):
        term, last = ids[i], 0
        while keys[2 * term + 1] >> 32 == INTEGER:  # a pair of a shorter n-gram and the word after it
            term, words[last], last = keys[2 * term] >> 32, keys[2 * term] & LOW_HALF, last + 1
        words[last] = term
        for position in range(last, -1, -1):
            start, end = bounds[words[position]], bounds[words[position] + 1]
            if len(out):
                out[copy_bytes(strings, start, end, out, at)] = joiner  # the next term overwrites the last one
            at += end - start + 1
        at = out_bounds[i + 1] = at - 1


@helper
def _high_half(word: int) -> int:
    return word >> 32 & LOW_HALF


@kernel
def hash_strings(strings: Bytes, bounds: Offsets, hashes: OutOffsets) -> None:
    """A hash of each string's length and its first, middle and last eight bytes, padded with 0xFF."""
    for i in range(len(hashes)):
        mixed = length = bounds[i + 1] - bounds[i]
        beyond = max(length - 8, 0)
        for skipped in (0, beyond >> 1, beyond):
            mixed = (mixed ^ ~first_bytes(~load_word(strings, bounds[i] + skipped), length)) * GOLDEN
            mixed ^= _high_half(mixed)
        hashes[i] = _high_half(mixed * GOLDEN)


@helper
def _next_character(text: Bytes, at: int, end: int) -> int:
    at += 1
    while at < end and text[at] & 0xC0 == 0x80:  # a byte that continues the character
        at += 1
    return at


@kernel
def list_character_ngrams(
    text: Bytes, words: Ids, most: int, shortest: int, longest: int, out: OutBytes, edges: OutIds, indptr: OutOffsets
) -> None:
    """Writes out each word as `<word>`, cut to `most` UTF-8 characters, and lists the runs of so many of them there."""
    count = last = indptr[0] = 0
    for i in range(len(indptr) - 1):
        cut, length = words[2 * i] + 0, 0
        while length < most and cut < words[2 * i + 1]:
            cut, length = _next_character(text, cut, words[2 * i + 1] + 0), length + 1
        start, last = last, copy_bytes(text, words[2 * i] + 0, cut, out, last + 1) + 1
        out[start], out[last - 1] = _OPENING, _CLOSING
        while start < last:
            end, length = start, 0
            while length < longest and end < last:
                end, length = _next_character(out, end, last), length + 1
                edges[2 * count], edges[2 * count + 1] = start, end
                count += length >= shortest
            start = _next_character(out, start, last)
        indptr[i + 1] = count
