"""The form that every counted column takes: for each row, the ids of its terms."""

from collections.abc import Iterator
from typing import NamedTuple, Protocol

import numpy as np
import pyarrow as pa

from spark_nb.core.arrays import Flags, Floats, Ints, offsets_of
from spark_nb.core.stats.tally import Tally


class TermIds(NamedTuple):
    indptr: Ints  # row i holds the entries from rows[i] up to rows[i + 1]
    ids: Ints
    present: Flags  # False for a row whose cell is missing
    values: Floats | None = None  # None where each entry is one occurrence

    def filter(self, keep: Flags) -> "TermIds":
        kept = np.flatnonzero(keep)
        values = None if self.values is None else self.values[kept]
        few_rows = len(self.indptr) * 16 < len(keep)
        rows = np.searchsorted(kept, self.indptr) if few_rows else offsets_of(keep)[self.indptr]
        return TermIds(rows, self.ids[kept], self.present, values)


class Reader(Protocol):
    """Turns a column into bags. It gives out new ids, unless its `fix` was given a model's vocabulary."""

    width: int  # the size of a vector; 0 for other columns
    form: str  # how the cells arrived; see `spelling`

    @property
    def size(self) -> int:
        """One more than the largest id given out."""

    def read(self, column: pa.Array, tally: Tally) -> Iterator[TermIds]:
        """Bags for consecutive stretches of rows, each small enough to stay in the processor's cache."""

    def decode(self, ids: Ints) -> pa.Array:
        """The term of each id."""
