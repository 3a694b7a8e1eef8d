"""Columns of MLlib Vectors (dense and sparse, freely mixed) or of numeric arrays."""

from collections.abc import Iterator

import numpy as np
import pyarrow as pa

from spark_nb.core.arrays import Floats, Ints, is_valid, list_parts, positions_in_row, row_ids, slices
from spark_nb.core.columns.base import TermIds
from spark_nb.core.columns.numbers import check_counts, doubles
from spark_nb.core.conversions import to_arrow, to_numpy
from spark_nb.core.stats.tally import Tally
from spark_nb.core.text.vocabulary import Vocabulary
from spark_nb.errors import InputError

_CHUNK_CELLS = 1 << 19


def read_vectors(column: pa.Array, name: str, width: int, tally: Tally) -> tuple[TermIds, int]:
    """Each row's stored slots with their values, NaN where missing, and the size of a vector.

    `width` is the size that they must have, or 0 if that is not known yet.
    """
    present = is_valid(column)
    if pa.types.is_null(column.type):
        column = pa.nulls(len(column), pa.list_(pa.float64()))
    parts = column.flatten() if pa.types.is_struct(column.type) else [column]
    items, indptr = list_parts(parts[-1])
    sizes = np.diff(indptr)
    sparse = to_numpy(parts[0], null=1) == 0 if len(parts) > 1 else np.zeros(len(column), bool)
    if sparse.any() and (sparse == present).all():
        slots = to_numpy(parts[2].flatten())
    else:
        slots = positions_in_row(indptr)
        if sparse.any():
            slots[np.repeat(sparse, sizes)] = to_numpy(parts[2].filter(to_arrow(sparse)).flatten())
    if sparse.any():
        sizes = np.where(sparse, to_numpy(parts[1], null=0), sizes)
    values = doubles(items)
    missing = len(values) - np.count_nonzero(finite := np.isfinite(values))
    tally.add("missing_cells", name, column.null_count + missing)
    values = np.where(finite, values, np.nan) if missing else values
    return TermIds(indptr, slots, present, values), _common_size(sizes[present], name, width)


def dense_chunks(vectors: TermIds, width: int) -> Iterator[Floats]:
    """Matrices of slots × rows, with NaN for each missing cell, for consecutive chunks of rows."""
    for rows in slices(np.arange(len(vectors.indptr)) * width, _CHUNK_CELLS):
        bounds = vectors.indptr[rows.start : rows.stop + 1]
        entries = slice(bounds[0], bounds[-1])
        matrix = np.zeros((width, len(bounds) - 1))
        matrix[vectors.ids[entries], row_ids(bounds)] = vectors.amounts[entries]
        matrix[:, ~vectors.present[rows]] = np.nan
        yield matrix


def _common_size(sizes: Ints, name: str, width: int) -> int:
    if not sizes.all():
        raise InputError(f"column {name!r} holds an empty vector; use null for a missing one")
    width = width or int(sizes[:1].sum())
    if len(other := sizes[sizes != width]):
        raise InputError(
            f"column {name!r} holds a vector of size {other[0]} where others have size {width}; "
            "build all vectors, for training and scoring, with the same features"
        )
    return width


class VectorReader:
    """Vectors of counts, in which a term is a slot's number. A missing cell has the value 0.

    In training, a missing cell in slot j is the term -1 - j, which only Bernoulli needs.
    """

    form = ""

    def __init__(self, name: str, terms: pa.Array | None = None, width: int = 0) -> None:
        self._name, self._learns, self.width = name, terms is None, width
        self.vocabulary = Vocabulary()
        if terms is not None:
            self.vocabulary.integer_ids(to_numpy(terms.cast(pa.int64())), add=True)

    def decode(self, ids: Ints) -> pa.Array:
        return to_arrow(self.vocabulary.integers(ids)).cast(pa.large_string())

    def read(self, column: pa.Array, tally: Tally) -> Iterator[TermIds]:
        vectors, width = read_vectors(column, self._name, self.width, tally)
        check_counts(vectors.amounts, self._name)
        vectors = vectors if vectors.amounts.all() else vectors.filter(vectors.amounts != 0)
        (indptr, slots, present, _), values = vectors, vectors.amounts
        if (missing := np.isnan(values)).any():
            slots, values = np.where(missing & self._learns, ~slots, slots), np.where(missing, 0, values)
        if self._learns:
            self.width = width
        yield TermIds(indptr, self.vocabulary.integer_ids(slots.astype(np.int64), self._learns), present, values)
