"""Counts one column within one partition.

Each occurrence becomes a 64-bit key: term, class, row. Sorting a few million keys at a time brings together
the repeats of a term in a row, and its rows in a class, so one pass gives totals and document frequencies.
"""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa
from scipy.sparse import csr_matrix

from spark_nb.core.arrays import Floats, Ints, offsets_of, run_lengths, run_starts
from spark_nb.core.columns.bag import Bag, Reader
from spark_nb.core.stats.counts import Counts, grown
from spark_nb.core.stats.tally import Tally
from spark_nb.core.weighting import lognorm

_ROW_BITS, _CLASS_BITS = 19, 16
MOST_ROWS = 1 << _ROW_BITS  # in one call of `add`


class TermCounter:
    def __init__(self, reader: Reader, term_weight: str, sort_at: int) -> None:
        self._reader, self._term_weight, self._sort_at = reader, term_weight, sort_at
        self._cells = csr_matrix((0, 0), dtype=np.complex128)
        self._rows: Floats = np.zeros(0)
        self._clear_pending()

    @property
    def nbytes(self) -> int:
        """About what the counts and the term index take."""
        return 20 * self._cells.nnz + 48 * self._reader.size

    def add(self, column: pa.Array, codes: Ints, weights: Floats | None, classes: int, tally: Tally) -> None:
        if classes > len(self._rows):
            self._rows = np.pad(self._rows, (0, classes - len(self._rows)))
        start = 0
        for bag in self._reader.read(column, tally):
            rows = slice(start, start + len(bag.present))
            start = rows.stop
            full = self._pending_keys >= max(self._sort_at, self._cells.nnz)  # each settling copies all cells
            if full or self._pending_rows + len(bag.present) > MOST_ROWS:
                self._settle()
            self._hold(bag, codes[rows], None if weights is None else weights[rows])

    def result(self, classes: Sequence[str]) -> Counts:
        self._settle()
        cells = self._cells
        seen = np.flatnonzero(np.diff(cells.indptr))  # some ids stand only for parts of terms
        parts = (cells.data, cells.indices, np.append(cells.indptr[seen], cells.nnz))
        cells = csr_matrix(parts, shape=(len(seen), len(classes)))
        return Counts(
            self._reader.spell(seen), tuple(classes), cells, self._rows, self._reader.width, self._reader.form
        )

    def _clear_pending(self) -> None:
        self._keys: list[Ints] = []
        self._values: list[Floats] = []
        self._weights: list[Floats] = []
        self._pending_rows = self._pending_keys = 0

    def _hold(self, bag: Bag, codes: Ints, weights: Floats | None) -> None:
        self._rows += np.bincount(codes, bag.present * (1.0 if weights is None else weights), len(self._rows))
        rows = np.arange(self._pending_rows, self._pending_rows + len(codes))
        keys = bag.ids.astype(np.int64)
        keys <<= _CLASS_BITS + _ROW_BITS
        keys |= np.repeat(codes.astype(np.int64) << _ROW_BITS | rows, np.diff(bag.rows))
        self._keys.append(keys)
        if bag.values is not None:
            self._values.append(bag.values)
        if weights is not None:
            self._weights.append(weights)
        self._pending_rows += len(codes)
        self._pending_keys += len(keys)

    def _settle(self) -> None:
        if self._pending_keys:
            cells, totals, documents = self._sum_pending()
            data = np.empty(len(cells), np.complex128)
            data.real, data.imag = totals, documents
            shape = (self._reader.size, len(self._rows))
            offsets = offsets_of(np.bincount(cells >> _CLASS_BITS, minlength=shape[0]))
            fresh = csr_matrix((data, cells.astype(np.uint16), offsets.astype(np.int32)), shape=shape)
            self._cells = grown(self._cells, *shape) + fresh
        self._clear_pending()

    def _sum_pending(self) -> tuple[Ints, Floats | Ints, Floats | Ints]:
        """The distinct (term, class) keys, with each one's total and its number of rows."""
        keys = np.concatenate(self._keys)
        amounts: Floats | Ints
        if self._values:
            order = np.argsort(keys)
            keys, amounts = keys[order], np.concatenate(self._values)[order]
        else:
            keys.sort()
            firsts = run_starts(keys)
            if self._term_weight != "lognorm" and not self._weights:  # totals are then lengths of runs, too
                cells = keys.take(firsts)
                cells >>= _ROW_BITS
                starts = run_starts(cells)
                return cells.take(starts), run_lengths(firsts.take(starts), len(keys)), run_lengths(starts, len(cells))
            keys, amounts = keys[firsts], run_lengths(firsts, len(keys))
        cells = keys >> _ROW_BITS
        starts = run_starts(cells)
        if self._term_weight == "lognorm":
            amounts = lognorm(amounts, keys & (MOST_ROWS - 1))
        if not self._weights:
            return cells[starts], np.add.reduceat(amounts, starts), run_lengths(starts, len(cells))
        weights = np.concatenate(self._weights).take(keys & (MOST_ROWS - 1))
        return cells[starts], np.add.reduceat(weights * amounts, starts), np.add.reduceat(weights, starts)
