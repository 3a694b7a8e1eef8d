"""Columns of MLlib Vectors (dense and sparse, freely mixed) or of numeric arrays."""

from collections.abc import Iterator

import numpy as np
import pyarrow as pa

from spark_nb.core.arrays import Floats, Ints, is_valid, list_parts, positions_in_row, row_ids, slices
from spark_nb.core.columns.base import TermIds
from spark_nb.core.columns.numbers import check_counts, doubles
from spark_nb.core.spec import Spec
from spark_nb.core.stats.tally import Tally
from spark_nb.core.text.hash_table import Int64HashTable
from spark_nb.errors import InputError

_CHUNK_CELLS = 1 << 19


class VectorReader:
    """A term is a slot's number. A missing cell in slot j is the term -1 - j, which only Bernoulli needs."""

    form = ""

    def __init__(self, name: str, spec: Spec, width: int = 0) -> None:
        self._name = name
        self._index = Int64HashTable()
        self._lookup = self._index.add
        self.width = width

    @property
    def size(self) -> int:
        return self._index.size

    def decode(self, ids: Ints) -> pa.Array:
        return pa.array(self._index.keys[ids].view(np.int64)).cast(pa.large_string())

    def freeze(self, terms: pa.Array) -> Ints:
        self._lookup = self._index.find
        return self._index.add(terms.cast(pa.int64()).to_numpy().view(np.uint64))

    def read(self, column: pa.Array, tally: Tally) -> Iterator[TermIds]:
        for terms in self.read_slots(column, tally):
            yield terms._replace(ids=self.ids(terms.ids))

    def ids(self, slots: Ints) -> Ints:
        return self._lookup(slots.view(np.uint64))

    def read_slots(self, column: pa.Array, tally: Tally) -> Iterator[TermIds]:
        """The non-zero counts, with terms in place of ids. A missing cell's entry has the value 0."""
        terms, values = self._entries(column, tally)
        check_counts(values, self._name)
        gaps = np.isnan(values)
        terms = TermIds(terms.indptr, np.where(gaps, ~terms.ids, terms.ids), terms.present, np.where(gaps, 0, values))
        yield terms if values.all() else terms.filter(values != 0)

    def read_dense(self, column: pa.Array, tally: Tally) -> Iterator[Floats]:
        """Matrices like those of `read_numbers`, for consecutive stretches of rows."""
        terms, values = self._entries(column, tally)
        for rows in slices(np.arange(len(column) + 1) * self.width, _CHUNK_CELLS):
            bounds = terms.indptr[rows.start : rows.stop + 1]
            entries = slice(bounds[0], bounds[-1])
            matrix = np.zeros((self.width, len(bounds) - 1))
            matrix[terms.ids[entries], row_ids(bounds)] = values[entries]
            matrix[:, ~terms.present[rows]] = np.nan
            yield matrix

    def _entries(self, column: pa.Array, tally: Tally) -> tuple[TermIds, Floats]:
        present = is_valid(column)
        if pa.types.is_null(column.type):
            column = pa.nulls(len(column), pa.list_(pa.float64()))
        parts = column.flatten() if pa.types.is_struct(column.type) else [column]
        items, rows = list_parts(parts[-1])
        slots, sizes = positions_in_row(rows), np.diff(rows)
        if len(parts) > 1:
            sparse = parts[0].fill_null(1).to_numpy() == 0
            slots[np.repeat(sparse, sizes)] = parts[2].filter(pa.array(sparse)).flatten().to_numpy()
            sizes = np.where(sparse, parts[1].fill_null(0).to_numpy(), sizes)
        self._check_sizes(sizes[present])
        values = doubles(items)
        finite = np.isfinite(values)
        tally.add("missing_cells", self._name, (~present).sum() + (~finite).sum())
        return TermIds(rows, slots, present), np.where(finite, values, np.nan)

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
