"""Loops over rows of term ids, in CSR form: row r holds the entries from indptr[r] up to indptr[r + 1]."""

import math

from spark_nb.core.kernels.compiler import (
    Doubles,
    Ids,
    Numbers,
    Offsets,
    OutDoubles,
    OutIds,
    OutNumbers,
    OutOffsets,
    kernel,
    unsigned,
)
from spark_nb.core.kernels.intrinsics import prefetch

_AHEAD = 64  # how many entries before its use a term's memory is prefetched
_IDS_IN_CACHE_LINE = 16
_SCAN_GAIN = 4  # a jump to a term's counts costs as much as passing over this many


@kernel
def extend_ngrams(
    indptr: Offsets, ngrams: Ids, word_indptr: Offsets, words: Ids, out_indptr: OutOffsets, pairs: OutOffsets
) -> None:
    """Pairs each n-gram with the word that follows it. The last n-gram of a row has none."""
    count = out_indptr[0] = 0
    for row in range(len(indptr) - 1):
        to_next_word = word_indptr[row + 1] - indptr[row + 1] + 1  # a row's last n-gram ends at its last word
        for at in range(indptr[row], indptr[row + 1] - 1):
            pairs[count] = (ngrams[at] + 0) << 32 | words[at + to_next_word]
            count += 1
        out_indptr[row + 1] = count


@kernel
def concatenate_rows(indptr: Offsets, ids: Ids, other_indptr: Offsets, other_ids: Ids, out_ids: OutIds) -> None:
    for row in range(len(indptr) - 1):
        for at in range(indptr[row], indptr[row + 1]):
            out_ids[at + other_indptr[row]] = ids[at]
        for at in range(other_indptr[row], other_indptr[row + 1]):
            out_ids[at + indptr[row + 1]] = other_ids[at]


@kernel
def drop_unknown(indptr: Offsets, ids: Ids, size: int, out_indptr: OutOffsets, out_ids: OutIds) -> int:
    """Keeps the ids below `size`, and returns their number."""
    count = out_indptr[0] = 0
    for row in range(len(indptr) - 1):
        for at in range(indptr[row], indptr[row + 1]):
            out_ids[unsigned(count)] = term = ids[unsigned(at)]
            count += term < size
        out_indptr[row + 1] = count
    return count


@kernel
def merge_repeats(
    indptr: Offsets,
    ids: Ids,
    amounts: Doubles,
    slots: OutIds,
    out_indptr: OutOffsets,
    out_ids: OutIds,
    sums: OutDoubles,
) -> int:
    """Leaves one entry for each row and id, with the sum of its amounts, and returns their number.

    `slots` is a hash table of output positions, filled with -1. Those of earlier rows count as empty.
    """
    count = out_indptr[0] = 0
    for row in range(len(indptr) - 1):
        first = count
        for at in range(indptr[row], indptr[row + 1]):
            slot = ids[at] * 0x9E3779B97F4A7C1 >> 32 & len(slots) - 1
            while slots[slot] >= first and out_ids[slots[slot]] != ids[at]:
                slot = slot + 1 & len(slots) - 1
            if slots[slot] < first:
                slots[slot], out_ids[count], sums[count] = count, ids[at], 0.0
                count += 1
            sums[slots[slot]] += amounts[at]
        out_indptr[row + 1] = count
    return count


@kernel
def scale_to_unit_length(indptr: Offsets, amounts: OutDoubles) -> None:
    for row in range(len(indptr) - 1):
        squares = 0.0
        for at in range(indptr[row], indptr[row + 1]):
            squares += amounts[at] * amounts[at]
        length = math.sqrt(max(squares, 1e-300))
        for at in range(indptr[row], indptr[row + 1]):
            amounts[at] /= length


@kernel
def find_contenders(indptr: Offsets, values: Doubles, largest: OutDoubles, positions: OutOffsets) -> int:
    """Lists the entries that may be among the largest of their row, by absolute value, and returns their number.

    `largest` has the same number of places for each row, and holds the row's largest sizes so far in rising order.
    """
    count, places = 0, len(largest) // max(len(indptr) - 1, 1)
    for row in range(len(indptr) - 1):
        for at in range(indptr[row], indptr[row + 1]):
            size, place = abs(values[unsigned(at)]), row * places
            if size > largest[unsigned(place)]:
                while place + 1 < (row + 1) * places and largest[place + 1] < size:
                    largest[place] = largest[place + 1]
                    place += 1
                largest[place], positions[count] = size, at
                count += 1
    return count


@kernel
def count_class(
    rows: Offsets, indptr: Offsets, ids: Ids, amounts: Numbers, weights: Numbers,
    sums: OutNumbers, size: int, old_terms: Ids, old_cells: Numbers, terms: OutIds, cells: OutNumbers,
) -> int:  # fmt: skip
    """Adds these rows to one class's counts, and returns how many terms it now has.

    A class is its terms, with two cells for each: a total and a document count. The new ones may overwrite the old.
    `sums` is a dense accumulator, zero before and after, with three numbers for each of `size` ids: those two, and
    1 + the last row seen.
    """
    last, known = len(rows) - 1, len(old_terms)
    for i in range(known):
        prefetch(sums, 3 * old_terms[min(i + _AHEAD, known - 1)] + 1)
        terms[i], at = old_terms[i], 3 * old_terms[i]
        sums[at], sums[at + 1], sums[at + 2] = old_cells[2 * i], old_cells[2 * i + 1], -1
    for i in range(len(rows)):
        far, near, following = rows[min(i + 8, last)], rows[min(i + 4, last)], rows[min(i + 1, last)]
        prefetch(indptr, far)  # the class's rows lie scattered, and each step here needs the one before it
        prefetch(weights, far)
        for entry in range(indptr[near], indptr[near + 1] + _IDS_IN_CACHE_LINE - 1, _IDS_IN_CACHE_LINE):
            prefetch(ids, entry)
        for term in ids[indptr[following] : indptr[following + 1]]:
            prefetch(sums, 3 * term + 1)
        weight, stamp = weights[rows[i]], rows[i] + 1
        for entry in range(indptr[rows[i]], indptr[stamp]):
            term = ids[unsigned(entry)]
            total, documents, last_row = unsigned(3 * term), unsigned(3 * term + 1), unsigned(3 * term + 2)
            seen_in, sums[last_row] = sums[last_row], stamp
            sums[total] += weight * amounts[unsigned(entry)] if len(amounts) else weight
            sums[documents] += weight * (seen_in != stamp)
            terms[unsigned(known)] = term
            known += seen_in == 0
    if _SCAN_GAIN * known > size:  # listed by id, the terms are visited in the order of memory from now on
        known = 0
        for term in range(size):
            terms[unsigned(known)] = term
            known += sums[unsigned(3 * term + 2)] != 0
    for i in range(known):
        prefetch(sums, 3 * terms[min(i + _AHEAD, known - 1)] + 1)
        at = 3 * terms[i]
        cells[2 * i], cells[2 * i + 1] = sums[at], sums[at + 1]
        sums[at] = sums[at + 1] = sums[at + 2] = 0
    return known


@kernel
def place_class(
    code: int, terms: Ids, cells: Numbers, ends: OutOffsets, out_classes: OutIds, out_cells: OutDoubles
) -> None:
    """Appends one class's counts to their terms' rows of a CSR matrix. `ends` has where each row ends so far."""
    for i in range(len(terms)):
        ahead = ends[unsigned(terms[min(i + _AHEAD, len(terms) - 1)])]
        prefetch(out_classes, ahead)
        prefetch(out_cells, 2 * ahead)
        at = ends[unsigned(terms[i])]
        out_classes[at], out_cells[2 * at], out_cells[2 * at + 1] = code, cells[2 * i], cells[2 * i + 1]
        ends[unsigned(terms[i])] = at + 1
