"""Counts terms by class within one partition: each term's total, and the number of rows that hold it.

Rows wait in a buffer and are then visited class by class. So the counts being added to are one dense array over the
vocabulary, which mostly stays in the processor's cache, while memory follows the non-zero counts.
"""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from spark_nb.core import kernels
from spark_nb.core.arrays import Floats, Ints, at_least, lengths_of, offsets_of
from spark_nb.core.matrices import csr_matrix
from spark_nb.core.stats.counts import Counts

_ENTRIES_PER_CELL = 4  # each flush reads all the counts so far, so the buffer grows with them
_MOST_ROOM = 8  # times what a class's counts take


class TermCounter:
    """While they are whole and small, the counts are int32, which is quicker. Otherwise they are doubles."""

    def __init__(self, flush_at: int) -> None:
        """`flush_at` is the least number of entries that the buffer collects."""
        self._flush_at, self._entries, self._cells, self._vocabulary_size = flush_at, 0, 0, 0
        # Memory costs nothing until it is touched. This has room to spare, and at last holds the result's cells.
        self._buffer = np.empty(flush_at, np.complex128)
        self._amounts: NDArray[Any] = np.empty(0, np.int32)
        self._sums: NDArray[Any] = np.zeros(0, np.int32)
        self._rows: list[tuple[Ints, Ints, Floats]] = []  # where each buffered row ends, its class, and its weight
        self._row_count, self._total = 0, 0.0
        self._by_class: dict[int, tuple[Ints, NDArray[Any]]] = {}  # term ids, and two counts for each

    @property
    def nbytes(self) -> int:
        return 20 * self._cells + self._sums.nbytes

    def add(
        self, indptr: Ints, ids: Ints, amounts: Floats | None, codes: Ints, weights: Floats, vocabulary_size: int
    ) -> None:
        """Rows of term ids, with the class and weight of each. Without `amounts`, every entry counts 1."""
        if self._sums.dtype == np.int32 and not self._stays_whole(ids, amounts, weights):
            self._flush()
            self._amounts, self._sums = np.empty(0), np.zeros(0)
        start, self._entries = self._entries, self._entries + len(ids)
        self._buffer = at_least(self._buffer, 1 + self._entries // 4)
        self._buffer.view(np.int32)[start : self._entries] = ids
        if amounts is not None:
            self._amounts = at_least(self._amounts, 4 * len(self._buffer))
            self._amounts[start : self._entries] = amounts
        self._rows.append((indptr[1:] + start, codes.astype(np.uint16), weights))
        self._row_count, self._vocabulary_size = self._row_count + len(codes), vocabulary_size
        if self._entries + 8 * self._row_count >= max(self._flush_at, _ENTRIES_PER_CELL * self._cells):
            self._flush()

    def result(
        self, classes: Sequence[str], class_weights: Floats, decode: Callable[[Ints], pa.Array], **facts: Any
    ) -> Counts:
        """`decode` gives the term of each id. The counter is used up."""
        self._flush()
        del self._amounts, self._sums
        sizes = np.zeros(self._vocabulary_size, np.int32)
        for terms, _ in self._by_class.values():
            sizes[terms] += 1
        seen, ends = np.flatnonzero(sizes), offsets_of(sizes)
        codes, cells = np.empty(self._cells, np.int32), vars(self).pop("_buffer")
        cells.resize(self._cells, refcheck=False)
        for code in sorted(self._by_class):
            kernels.sparse.place_class(code, *self._by_class.pop(code), ends, codes, cells.view(np.float64))
        matrix = csr_matrix((cells, codes, offsets_of(sizes[seen])), shape=(len(seen), len(classes)))
        return Counts(decode(seen), tuple(classes), matrix, class_weights, **facts)

    def _stays_whole(self, ids: Ints, amounts: Floats | None, weights: Floats) -> bool:
        self._total += len(ids) + (0 if amounts is None else float(amounts.sum()))  # no count can be more
        whole = (weights == 1).all() and (amounts is None or (amounts == np.rint(amounts)).all())
        return bool(whole and self._total < 2**31)

    def _flush(self) -> None:
        if self._entries:
            ends, codes, weights = map(np.concatenate, zip(*self._rows, strict=True))
            size, dtype = self._vocabulary_size, self._sums.dtype
            if len(self._sums) < 3 * size:
                self._sums = np.zeros(4 * size, dtype)
            rows = np.append(0, ends), self._buffer.view(np.int32), self._amounts, np.asarray(weights, dtype)
            order, bounds = np.argsort(codes, kind="stable"), offsets_of(np.bincount(codes))
            entries = np.bincount(codes, lengths_of(rows[0])).astype(np.int64)
            for code in np.flatnonzero(entries).tolist():
                old_terms, old_cells = self._by_class.get(code, (np.empty(0, np.int32), np.empty(0)))
                known, old_cells = len(old_terms), np.asarray(old_cells, dtype)
                most = min(known + entries[code], size) + 1
                terms, cells = _with_room(old_terms, most), _with_room(old_cells, 2 * most)
                own = order[bounds[code] : bounds[code + 1]]
                count = kernels.sparse.count_class(own, *rows, self._sums, size, old_terms, old_cells, terms, cells)
                self._by_class[code] = _first(terms, count), _first(cells, 2 * count)
                self._cells += count - known
        self._rows, self._entries, self._row_count = [], 0, 0


def _with_room(old: NDArray[Any], size: int) -> NDArray[Any]:
    """The memory of `old` while that has room. Touching fresh memory costs more than counting does."""
    room: Any = old if old.base is None else old.base
    return room if len(room) >= size else np.empty(2 * size, old.dtype)


def _first(room: NDArray[Any], count: int) -> NDArray[Any]:
    """A copy if most of the room is unused, so that memory follows the counts."""
    return room[:count] if _MOST_ROOM * count > len(room) else room[:count].copy()
