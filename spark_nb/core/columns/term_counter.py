"""Counts one column within one partition: each term's total, and the rows that hold it, by class."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa

from spark_nb.core.arrays import Floats, Ints
from spark_nb.core.columns.bands import Bands
from spark_nb.core.columns.base import Reader, TermIds
from spark_nb.core.columns.piles import PlainPile, WeightedPile
from spark_nb.core.stats.counts import Counts
from spark_nb.core.stats.tally import Tally

_MOST_GROWTH = 4  # of a plain pile, where many occurrences fall into each cell


class TermCounter:
    def __init__(self, reader: Reader, term_weight: str, sort_at: int) -> None:
        self._reader, self._term_weight, self._sort_at = reader, term_weight, sort_at
        self._bands = Bands()
        self._rows: Floats = np.zeros(0)
        self._pile: PlainPile | WeightedPile | None = None
        self._growth = 1.0

    @property
    def nbytes(self) -> int:
        """About what the counts and the term index take."""
        return 20 * self._bands.cells + 48 * self._reader.size

    def add(self, column: pa.Array, codes: Ints, weights: Floats | None, classes: int, tally: Tally) -> None:
        if classes > len(self._rows):
            self._rows = np.pad(self._rows, (0, classes - len(self._rows)))
        start = 0
        for terms in self._reader.read(column, tally):
            rows = slice(start, start := start + len(terms.present))
            self._hold(terms, codes[rows], None if weights is None else weights[rows])

    def result(self, classes: Sequence[str]) -> Counts:
        self._settle()
        reader, (seen, cells) = self._reader, self._bands.emptied(len(classes))
        return Counts(reader.decode(seen), tuple(classes), cells, self._rows, reader.width, reader.form)

    def _hold(self, terms: TermIds, codes: Ints, weights: Floats | None) -> None:
        classes = len(self._rows)
        self._rows += np.bincount(codes, terms.present * (1.0 if weights is None else weights), classes)
        full = max(self._sort_at * self._growth, self._bands.cells)  # each settling copies all cells
        if self._pile and (self._pile.size >= full or not self._pile.has_room(terms, classes)):
            self._settle()
        if not self._pile:
            plain = weights is None and terms.values is None and self._term_weight != "lognorm"
            self._pile = PlainPile(classes) if plain else WeightedPile(self._term_weight)
        self._pile.add(terms, codes, weights)

    def _settle(self) -> None:
        pile, self._pile = self._pile, None
        if not (pile and pile.size):
            return
        met = 0
        for sums in pile.sums():
            self._bands.add(sums, len(self._rows))
            met += len(sums.terms)
        if isinstance(pile, PlainPile):
            self._growth = min(pile.size / met, _MOST_GROWTH)
