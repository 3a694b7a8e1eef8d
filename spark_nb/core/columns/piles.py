"""Occurrences that wait to be counted. Each is one integer key, so that sorting them does the counting."""

from collections.abc import Iterator

import numpy as np

from spark_nb.core.arrays import Flags, Floats, Ints, run_lengths, run_starts
from spark_nb.core.columns.bands import Sums, by_band
from spark_nb.core.columns.base import TermIds
from spark_nb.core.columns.term_weights import lognorm

_ROW_BITS, _CLASS_BITS = 19, 16
MOST_ROWS = 1 << _ROW_BITS  # in one bag


class PlainPile:
    """For occurrences that are each worth 1. A key is: term, class, and whether its row had the term before.

    That mostly fits in 32 bits, which sort twice as fast as 64.
    """

    def __init__(self, classes: int) -> None:
        self._class_bits = (classes - 1).bit_length()
        self._keys: list[Ints] = []
        self.size = 0

    def has_room(self, terms: TermIds, classes: int) -> bool:
        return classes <= 1 << self._class_bits

    def add(self, terms: TermIds, codes: Ints, weights: Floats | None) -> None:
        lengths, id_bits = np.diff(terms.indptr), int(terms.ids.max(initial=0)).bit_length()
        ids, repeats = _by_row(terms.ids, lengths, id_bits)
        keys = ids.astype(_holding(id_bits + self._class_bits + 1), copy=False)
        keys <<= self._class_bits + 1
        keys |= np.repeat((codes << 1).astype(keys.dtype), lengths)
        keys[1:] |= repeats
        self._keys.append(keys)
        self.size += len(keys)

    def sums(self) -> Iterator[Sums]:
        keys = np.concatenate(self._keys)
        self._keys.clear()
        keys.sort()
        return (self._counted(keys[band]) for band in by_band(keys, self._class_bits + 1))

    def _counted(self, keys: Ints) -> Sums:
        starts = run_starts(keys)
        distinct = keys.take(starts)
        firsts = np.flatnonzero((distinct & 1) == 0)  # a cell's repeats, if it has any, are the next run
        cells = distinct.take(firsts) >> 1
        totals, documents = run_lengths(starts.take(firsts), len(keys)), run_lengths(starts, len(keys)).take(firsts)
        return Sums(cells >> self._class_bits, cells & (1 << self._class_bits) - 1, totals, documents)


class WeightedPile:
    """For row weights, vectors' values and lognorm. A key is: term, class, row."""

    def __init__(self, term_weight: str) -> None:
        self._term_weight = term_weight
        self._keys: list[Ints] = []
        self._values: list[Floats] = []
        self._weights: list[Floats] = []
        self._rows = self.size = 0

    def has_room(self, terms: TermIds, classes: int) -> bool:
        return self._rows + len(terms.present) <= MOST_ROWS

    def add(self, terms: TermIds, codes: Ints, weights: Floats | None) -> None:
        rows = np.arange(self._rows, self._rows + len(codes))
        keys = terms.ids.astype(np.int64)
        keys <<= _CLASS_BITS + _ROW_BITS
        keys |= np.repeat(codes.astype(np.int64) << _ROW_BITS | rows, np.diff(terms.indptr))
        self._keys.append(keys)
        if terms.values is not None:
            self._values.append(terms.values)
        if weights is not None:
            self._weights.append(weights)
        self._rows += len(codes)
        self.size += len(keys)

    def sums(self) -> Iterator[Sums]:
        keys = np.concatenate(self._keys)
        amounts: Floats | Ints
        if self._values:
            order = np.argsort(keys)
            keys, amounts = keys[order], np.concatenate(self._values)[order]
        else:
            keys.sort()
            firsts = run_starts(keys)
            keys, amounts = keys[firsts], run_lengths(firsts, len(keys))
        cells = keys >> _ROW_BITS
        starts = run_starts(cells)
        if self._term_weight == "lognorm":
            amounts = lognorm(amounts, keys & (MOST_ROWS - 1))
        if self._weights:
            weights = np.concatenate(self._weights).take(keys & (MOST_ROWS - 1))
            amounts, documents = weights * amounts, np.add.reduceat(weights, starts)
        else:
            documents = run_lengths(starts, len(cells))
        cells = cells[starts]
        sums = (cells >> _CLASS_BITS, cells.astype(np.uint16), np.add.reduceat(amounts, starts), documents)
        return (Sums._make(part[band] for part in sums) for band in by_band(cells, _CLASS_BITS))


def _by_row(ids: Ints, lengths: Ints, id_bits: int) -> tuple[Ints, Flags]:
    """A copy of the ids, sorted within each row, and whether each after the first repeats one of its row."""
    dtype = _holding(id_bits + len(lengths).bit_length())
    keys = np.repeat(np.arange(len(lengths), dtype=dtype) << id_bits, lengths)
    keys |= ids.astype(dtype, copy=False)
    if lengths.max(initial=0) > 1:
        keys.sort()
    repeats = keys[1:] == keys[:-1]
    keys &= (1 << id_bits) - 1
    return keys, repeats


def _holding(bits: int) -> type[np.signedinteger]:
    return np.int32 if bits < 32 else np.int64
