"""Columns of MLlib Vectors (dense and sparse, freely mixed) or of numeric arrays."""

from collections.abc import Iterator

import numpy as np
import pyarrow as pa

from spark_nb.core.arrays import Floats, Ints, filled, list_parts, owners, ranks, slices
from spark_nb.core.columns.bag import Bag
from spark_nb.core.columns.numbers import check_counts, doubles
from spark_nb.core.spec import Spec
from spark_nb.core.stats.tally import Tally
from spark_nb.core.text.index import KeyIndex
from spark_nb.errors import InputError

_CHUNK_CELLS = 1 << 19


class VectorReader:
    """A term is a slot's number. A missing cell in slot j is the term -1 - j, which only Bernoulli needs."""

    form = ""

    def __init__(self, name: str, spec: Spec, width: int = 0) -> None:
        self._name = name
        self._index = KeyIndex()
        self._lookup = self._index.add
        self.width = width

    @property
    def size(self) -> int:
        return self._index.size

    def spell(self, ids: Ints) -> pa.Array:
        return pa.array(self._index.keys[ids].view(np.int64)).cast(pa.large_string())

    def fix(self, terms: pa.Array) -> Ints:
        self._lookup = self._index.find
        return self._index.add(terms.cast(pa.int64()).to_numpy().view(np.uint64))

    def read(self, column: pa.Array, tally: Tally) -> Iterator[Bag]:
        for bag in self.read_slots(column, tally):
            yield bag._replace(ids=self.ids(bag.ids))

    def ids(self, slots: Ints) -> Ints:
        return self._lookup(slots.view(np.uint64))

    def read_slots(self, column: pa.Array, tally: Tally) -> Iterator[Bag]:
        """The non-zero counts, with terms in place of ids. A missing cell's entry has the value 0."""
        bag, values = self._entries(column, tally)
        check_counts(values, self._name)
        gaps = np.isnan(values)
        bag = Bag(bag.rows, np.where(gaps, ~bag.ids, bag.ids), bag.present, np.where(gaps, 0, values))
        yield bag if values.all() else bag.keeping(values != 0)

    def read_dense(self, column: pa.Array, tally: Tally) -> Iterator[Floats]:
        """Matrices like those of `read_numbers`, for consecutive stretches of rows."""
        bag, values = self._entries(column, tally)
        for rows in slices(np.arange(len(column) + 1) * self.width, _CHUNK_CELLS):
            bounds = bag.rows[rows.start : rows.stop + 1]
            entries = slice(bounds[0], bounds[-1])
            matrix = np.zeros((self.width, len(bounds) - 1))
            matrix[bag.ids[entries], owners(bounds)] = values[entries]
            matrix[:, ~bag.present[rows]] = np.nan
            yield matrix

    def _entries(self, column: pa.Array, tally: Tally) -> tuple[Bag, Floats]:
        present = filled(column)
        if pa.types.is_null(column.type):
            column = pa.nulls(len(column), pa.list_(pa.float64()))
        parts = column.flatten() if pa.types.is_struct(column.type) else [column]
        items, rows = list_parts(parts[-1])
        slots, sizes = ranks(rows), np.diff(rows)
        if len(parts) > 1:
            sparse = parts[0].fill_null(1).to_numpy() == 0
            slots[np.repeat(sparse, sizes)] = parts[2].filter(pa.array(sparse)).flatten().to_numpy()
            sizes = np.where(sparse, parts[1].fill_null(0).to_numpy(), sizes)
        self._check_sizes(sizes[present])
        values = doubles(items)
        finite = np.isfinite(values)
        tally.note("missing_cells", self._name, (~present).sum() + (~finite).sum())
        return Bag(rows, slots, present), np.where(finite, values, np.nan)

    def _check_sizes(self, sizes: Ints) -> None:
        if not sizes.all():
            raise InputError(f"column {self._name!r} holds an empty vector; use null for a missing one")
        if len(sizes):
            self.width = self.width or int(sizes[0])
        if len(other := sizes[sizes != self.width]):
            raise InputError(
                f"column {self._name!r} holds a vector of size {other[0]} where others have size {self.width}; "
                "build all vectors, for training and scoring, with the same features"
            )
