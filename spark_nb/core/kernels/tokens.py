"""Finds the tokens of UTF-8 text, and rewrites the non-ASCII characters that normalisation changes."""

from spark_nb.core.kernels.compiler import Bytes, Ids, Offsets, OutBytes, OutIds, OutOffsets, helper, kernel, unsigned
from spark_nb.core.kernels.intrinsics import bytes_between, count_ones, load_word, store_word, trailing_zeros

UNKNOWN, WANTED, UNCHANGED, CHANGED, ATTACHES = range(5)  # what normalisation does to a character


@kernel
def lower_ascii(text: Bytes, lowered: OutBytes) -> int:
    """Returns a value of 128 or more if the text is not all ASCII."""
    seen = 0
    for at in range(len(text)):
        byte = text[at]
        lowered[at] = byte | 32 * (65 <= byte <= 90)
        seen |= byte
    return seen


@helper
def first_bits(mask: int, count: int) -> int:
    return mask if count >= 64 else mask & (1 << count) - 1


@helper
def list_ones(mask: int, at: int, positions: OutIds, count: int) -> int:
    """Appends `at` plus the position of each set bit to `count` positions, and returns their new number."""
    written, count = count, count + count_ones(mask)
    while written < count:  # in eights, so that the processor can predict the loop; the surplus is overwritten
        for _ in range(8):
            positions[unsigned(written)] = at + trailing_zeros(mask)
            mask &= mask - 1
            written += 1
    return count


@kernel
def split_tokens(text: Bytes, rows: Offsets, edges: OutIds, indptr: OutOffsets) -> None:
    """Lists the start and the end of each run of word bytes in lower-case text. Any non-ASCII byte is one."""
    count = indptr[0] = 0
    for row in range(len(rows) - 1):
        end, in_token = rows[row + 1], 0
        for at in range(rows[row], end + 1, 64):
            letters = bytes_between(text, at, 97, 122) | bytes_between(text, at, 128, 255)
            word = letters | bytes_between(text, at, 48, 57) | bytes_between(text, at, 95, 95)
            word = first_bits(word, end - at)
            count = list_ones(word ^ (word << 1 | in_token), at, edges, count)  # wherever a token starts or ends
            in_token = word >> 63 & 1
        indptr[row + 1] = count // 2


@helper
def _decode(text: Bytes, at: int) -> tuple[int, int]:
    """The code point and the length of the non-ASCII character that starts here."""
    word = load_word(text, at)
    first, second, third, fourth = word & 255, word >> 8 & 63, word >> 16 & 63, word >> 24 & 63
    if first < 0xE0:
        return (first & 31) << 6 | second, 2
    if first < 0xF0:
        return (first & 15) << 12 | second << 6 | third, 3
    return (first & 7) << 18 | second << 12 | third << 6 | fourth, 4


@kernel
def find_clusters(text: Bytes, rows: Offsets, characters: OutBytes, edges: OutIds) -> int:
    """Lists the start and the end of each character, with whatever attaches to it, that normalisation may change.

    Returns their number, or -1 after marking as WANTED the characters that the table lacks.
    """
    count, complete = 0, True
    for row in range(len(rows) - 1):
        start, end, previous, listed_up_to = rows[row], rows[row + 1], 0, -1
        for block in range(start, end, 64):
            leads = first_bits(bytes_between(text, block, 0xC0, 0xFF), end - block)  # first bytes, beyond ASCII
            while leads:
                at, leads = block + trailing_zeros(leads), leads & leads - 1
                character, length = _decode(text, at)
                effect = characters[unsigned(character)]
                if effect <= WANTED:
                    characters[character], complete = WANTED, False
                elif effect != UNCHANGED:
                    # In Thai or Hindi, no processor can predict which characters attach, so this does not branch.
                    attaches = (effect == ATTACHES) & (at > start)
                    base = previous if text[at - attaches] >= 128 else at - 1
                    edges[unsigned(count)] = base if attaches else at
                    count += 0 if attaches & (at == listed_up_to) else 2
                    edges[unsigned(count - 1)] = listed_up_to = at + length
                previous = at
    return count // 2 if complete else -1


@helper
def copy_bytes(source: Bytes, start: int, end: int, target: OutBytes, at: int) -> int:
    """Returns where the copy ends. It may overwrite up to seven bytes past that."""
    while start < end:
        store_word(target, at, load_word(source, start))
        start, at = start + 8, at + 8
    return at - (start - end)


@kernel
def replace_spans(
    text: Bytes,
    rows: Offsets,
    edges: Ids,
    ids: Ids,
    pieces: Bytes,
    bounds: Offsets,
    out: OutBytes,
    out_rows: OutOffsets,
) -> None:
    """Copies the text with each span replaced by the piece that its id names."""
    span = at = out_rows[0] = 0
    for row in range(len(rows) - 1):
        copied = rows[row]
        while span < len(ids) and edges[2 * span] < rows[row + 1]:
            at = copy_bytes(text, copied, edges[2 * span] + 0, out, at)
            at = copy_bytes(pieces, bounds[ids[span]], bounds[ids[span] + 1], out, at)
            copied, span = edges[2 * span + 1], span + 1
        at = out_rows[row + 1] = copy_bytes(text, copied, rows[row + 1], out, at)


@kernel
def list_phrases(
    edges: Ids, indptr: Offsets, rows: Offsets, ids: Ids, unknown: int, before: int, length: int, after: int,
    out_edges: OutIds, firsts: OutOffsets,
) -> int:  # fmt: skip
    """Lists the spans of `length` tokens, with so many bytes before and after them, that lie within one row.

    Only a token whose id is not `unknown` can start one. Returns their number.
    """
    count = 0
    for row in range(len(rows) - 1):
        for first in range(indptr[row], indptr[row + 1] - length + 1):
            start, end = edges[2 * first] - before, edges[2 * (first + length) - 1] + after
            out_edges[2 * count], out_edges[2 * count + 1], firsts[count] = start, end, first
            count += (ids[first] != unknown) & (start >= rows[row]) & (end <= rows[row + 1])
    return count
