"""The form that every counted column takes: for each row, the ids of its terms."""

from collections.abc import Iterator
from typing import NamedTuple, Protocol

import pyarrow as pa

from spark_nb.core.arrays import Flags, Floats, Ints, offsets_of, ones
from spark_nb.core.stats.tally import Tally
from spark_nb.core.text.vocabulary import Vocabulary


class TermIds(NamedTuple):
    indptr: Ints  # row i holds the entries from indptr[i] up to indptr[i + 1]
    ids: Ints
    present: Flags  # False for a row whose cell is missing
    values: Floats | None = None  # None where each entry is one occurrence

    @property
    def amounts(self) -> Floats:
        return ones(len(self.ids)) if self.values is None else self.values

    def filter(self, keep: Flags) -> "TermIds":
        values = None if self.values is None else self.values[keep]
        return TermIds(offsets_of(keep)[self.indptr], self.ids[keep], self.present, values)


class Reader(Protocol):
    """Turns a column into term ids. In training it numbers new terms as they come.

    One that was made with a model's terms gives each its index among them, and any other term a higher id.
    """

    width: int  # the size of a vector; 0 for other columns
    form: str  # how the cells arrived; see `canonical`
    vocabulary: Vocabulary

    def read(self, column: pa.Array, tally: Tally) -> Iterator[TermIds]:
        """For consecutive chunks of rows, each small enough to stay in the processor's cache."""

    def decode(self, ids: Ints) -> pa.Array:
        """The term of each id."""
