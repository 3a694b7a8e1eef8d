"""How much of each term each class has seen, and in how many of its rows."""

import json
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from spark_nb.core import kernels
from spark_nb.core.arrays import Floats, Ints, bytes_of, contiguous, offsets_of, padded
from spark_nb.core.conversions import binary_array, from_strings, to_arrow, to_numpy
from spark_nb.core.matrices import CsrMatrix, csr_matrix
from spark_nb.core.stats import compact
from spark_nb.core.stats.base import Statistic, common_width, decay
from spark_nb.core.text.canonical import TOKENS, TYPED, canonicalize, loosen
from spark_nb.core.text.vocabulary import Vocabulary
from spark_nb.errors import InputError


@dataclass(frozen=True, eq=False)
class Counts(Statistic):
    """`matrix` is terms × classes. A cell's real part is the term's total and its imaginary part the number
    of rows that hold it, so that one sparse operation carries both and they cannot fall out of step."""

    KIND = "Counts"

    terms: pa.Array
    classes: tuple[str, ...]
    matrix: CsrMatrix
    class_weights: Floats  # by class: the weight of the rows in which the column is not missing
    width: int = 0  # the size of a vector; 0 for other columns
    form: str = ""  # how the cells arrived; see `canonical`
    dropped: float = 0.0  # the total of the terms that pruning took away

    @classmethod
    def of_rows(cls, classes: Sequence[str], rows: Floats) -> "Counts":
        """Row weights alone: the statistic behind the prior."""
        cells = csr_matrix((0, len(classes)), dtype=np.complex128)
        return cls(from_strings([]), tuple(classes), cells, rows)

    @classmethod
    def of_matrices(
        cls,
        terms: pa.Array,
        classes: Sequence[str],
        totals: CsrMatrix,
        documents: CsrMatrix,
        class_weights: Floats,
        **facts: Any,
    ) -> "Counts":
        return cls(terms, tuple(classes), totals + 1j * documents, class_weights, **facts)

    @property
    def totals(self) -> CsrMatrix:
        return with_values(self.matrix, self.matrix.data.real)

    @property
    def documents(self) -> CsrMatrix:
        return with_values(self.matrix, self.matrix.data.imag)

    @property
    def table_bytes(self) -> int:
        """About what the log-table and its term index take in a worker."""
        return 12 * self.matrix.nnz + self.terms.nbytes + 40 * len(self.terms)

    def take(self, terms: Ints) -> "Counts":
        return replace(self, terms=self.terms.take(to_arrow(terms)), matrix=self.matrix[terms])

    def scaled(self, factor: float) -> "Counts":
        """As if each row had weighed `factor` times as much."""
        data = decay(np.ascontiguousarray(self.matrix.data).view(np.float64), factor).view(np.complex128)
        return replace(self, matrix=with_values(self.matrix, data), class_weights=decay(self.class_weights, factor))

    def regrouped(self, classes: Sequence[str], indices: Ints) -> "Counts":
        """Each class added to the one of `classes` that `indices` names, or left out where that is -1."""
        taken = np.flatnonzero(indices >= 0)
        adding = csr_matrix((np.ones(len(taken)), (taken, indices[taken])), shape=(len(indices), len(classes)))
        return replace(
            self, classes=tuple(classes), matrix=self.matrix @ adding, class_weights=self.class_weights @ adding
        )

    def aligned(self, classes: Sequence[str]) -> "Counts":
        """The same counts over these classes, which include its own."""
        if tuple(classes) == self.classes:
            return self
        indices, rows = self.indices_in(classes), np.zeros(len(classes))
        rows[indices] = self.class_weights
        parts = (self.matrix.data, indices.take(self.matrix.indices), self.matrix.indptr)
        cells = csr_matrix(parts, shape=(len(self.terms), len(classes)))
        return replace(self, classes=tuple(classes), matrix=cells, class_weights=rows)

    def shards(self, count: int, by_value: bool = False) -> Iterator[tuple[int, "Counts"]]:
        """Parts that merge back into this one. A term's shard is the same in every process.

        With `by_value`, all spellings of a category share a shard, as they may have to be merged or matched.
        """
        if count == 1 or not len(self.terms):
            yield 0, self
            return
        for shard, terms in self.shard_terms(count, by_value):
            yield shard, self.shard(shard, terms)

    def shard_terms(self, count: int, by_value: bool = False) -> list[tuple[int, Ints]]:
        shard_of = (stable_hash(loosen(self.terms, typed=True) if by_value else self.terms) % count).astype(np.uint16)
        order = np.argsort(shard_of, kind="stable")
        parts = enumerate(np.split(order, np.searchsorted(shard_of[order], range(1, count))))
        return [(shard, terms) for shard, terms in parts if shard == 0 or len(terms)]

    def shard(self, number: int, terms: Ints) -> "Counts":
        first = number == 0  # it carries what belongs to no term
        return replace(self.take(terms), class_weights=self.class_weights * first, dropped=self.dropped * first)

    @classmethod
    def stack(cls, parts: Sequence["Counts"]) -> "Counts":
        """One part below the other. For parts that share no term, such as shards, this is their merge."""
        classes = tuple(sorted({label for part in parts for label in part.classes}))
        parts = [part.aligned(classes) for part in parts]
        if len(parts) == 1:
            return parts[0]
        terms = pa.concat_arrays([part.terms for part in parts])
        starts = np.cumsum([0] + [part.matrix.nnz for part in parts])
        offsets = [[0]] + [part.matrix.indptr[1:] + starts[i] for i, part in enumerate(parts)]
        data = np.concatenate([part.matrix.data for part in parts])
        indices = np.concatenate([part.matrix.indices for part in parts])
        cells = csr_matrix((data, indices, np.concatenate(offsets)), shape=(len(terms), len(classes)))
        rows = np.sum([part.class_weights for part in parts], axis=0)
        width, form = common_width(part.width for part in parts), max(part.form for part in parts)
        return cls(terms, classes, cells, rows, width, form, sum(part.dropped for part in parts))

    @classmethod
    def merge(cls, parts: Sequence["Counts"]) -> "Counts":
        if len(parts) == 1:
            return parts[0]
        if len({part.form == TOKENS for part in parts if len(part.terms)}) > 1:
            raise InputError(
                "a text column is raw text on one side and arrays of tokens on the other, so their terms would not "
                "match; give it the form that the model was trained on"
            )
        if any(part.form == TYPED for part in parts):
            parts = [part if part.form else part.respelled(canonicalize) for part in parts]
        largest, *others = sorted(parts, key=lambda part: -part.matrix.nnz)
        rest = cls.stack(others)
        classes = sorted({*largest.classes, *rest.classes})
        largest, rest = largest.aligned(classes), rest.aligned(classes)
        # Terms are numbered as they first appear, so the largest part's rows stay where they are.
        vocabulary = Vocabulary(len(largest.terms))
        vocabulary.add_strings(largest.terms)
        indices, size = vocabulary.add_strings(rest.terms), vocabulary.size
        cells = pad_csr(largest.matrix, size, len(classes)) + scatter_add_rows(rest.matrix, indices, size)
        width, form = common_width([largest.width, rest.width]), max(largest.form, rest.form)
        return cls(vocabulary.strings, tuple(classes), cells, largest.class_weights + rest.class_weights, width, form)

    def respelled(self, spell: Callable[[pa.Array], pa.Array]) -> "Counts":
        """With each term in its new spelling. Those that then agree are added up."""
        if (terms := spell(self.terms)).equals(self.terms):
            return self
        encoded = terms.dictionary_encode()
        cells = scatter_add_rows(self.matrix, to_numpy(encoded.indices), len(encoded.dictionary))
        return replace(self, terms=encoded.dictionary, matrix=cells)

    def to_arrow(self) -> pa.Table:
        offsets = to_arrow(self.matrix.indptr).cast(pa.int32())
        lists = {
            "class": self._narrow_indices(),
            "total": _narrowed(self.matrix.data.real),
            "documents": _narrowed(self.matrix.data.imag),
        }
        columns = {name: pa.ListArray.from_arrays(offsets, to_arrow(values)) for name, values in lists.items()}
        return pa.table({"term": self.terms, **columns}, metadata=self._facts())

    def to_transit(self) -> pa.Table:
        text, offsets = bytes_of(self.terms)
        columns = {"text": compact.in_one_row(text), **compact.encode("length", np.diff(offsets))}
        columns |= compact.encode("size", np.diff(self.matrix.indptr))
        columns |= compact.encode("counts", np.ascontiguousarray(self.matrix.data).view(np.float64))
        return pa.table({**columns, "class": compact.in_one_row(self._narrow_indices())}, metadata=self._facts())

    def _narrow_indices(self) -> Ints:
        return self.matrix.indices.astype(np.uint8 if len(self.classes) <= 256 else np.uint16)

    def _facts(self) -> dict[str, str]:
        facts = {"classes": self.classes, "rows": self.class_weights.tolist(), "width": self.width}
        return {"facts": json.dumps(facts | {"form": self.form, "dropped": self.dropped})}

    @classmethod
    def from_arrow(cls, table: pa.Table) -> "Counts":
        facts = json.loads(table.schema.metadata[b"facts"])
        classes, rows = tuple(facts.pop("classes")), np.array(facts.pop("rows"), float)
        terms, *cells = _stored_parts(table) if "term" in table.column_names else _transit_parts(table)
        return cls(terms, classes, csr_matrix(tuple(cells), shape=(len(terms), len(classes))), rows, **facts)


def _stored_parts(table: pa.Table) -> tuple[pa.Array, NDArray[Any], Ints, Ints]:
    terms, indices, totals, documents = map(contiguous, table.columns)
    data = np.empty(len(indices.values), np.complex128)
    data.real, data.imag = to_numpy(totals.values), to_numpy(documents.values)
    offsets = to_numpy(indices.offsets).copy() if len(terms) else np.zeros(1, np.int32)
    return terms, data, to_numpy(indices.values).astype(np.int32), offsets


def _transit_parts(table: pa.Table) -> tuple[pa.Array, NDArray[Any], Ints, Ints]:
    bounds, offsets = (offsets_of(compact.decode(name, table, np.int64)) for name in ("length", "size"))
    terms = binary_array(compact.from_one_row(table["text"]), bounds).view(pa.large_string())
    data = compact.decode("counts", table, np.float64).view(np.complex128)
    return terms, data, compact.from_one_row(table["class"]).astype(np.int32), offsets


def by_class(x: CsrMatrix) -> Floats:
    return x.T @ np.ones(x.shape[0])


def by_term(x: CsrMatrix) -> Floats:
    return x @ np.ones(x.shape[1])


def on_common_cells(one: CsrMatrix, other: CsrMatrix) -> tuple[CsrMatrix, CsrMatrix]:
    """The two matrices, each with an entry wherever either has one."""
    both = one + 1j * other
    return with_values(both, both.data.real), with_values(both, both.data.imag)


def with_values(matrix: CsrMatrix, values: NDArray[Any]) -> CsrMatrix:
    """Other values in the same cells. The two matrices share their index arrays: sort neither in place."""
    return csr_matrix((values, matrix.indices, matrix.indptr), shape=matrix.shape)


def pad_csr(matrix: CsrMatrix, rows: int, columns: int) -> CsrMatrix:
    """With empty rows and columns added."""
    offsets = np.pad(matrix.indptr, (0, rows - matrix.shape[0]), "edge")
    return csr_matrix((matrix.data, matrix.indices, offsets), shape=(rows, columns))


def scatter_add_rows(matrix: CsrMatrix, indices: Ints, rows: int) -> CsrMatrix:
    """Each row added to the row of the result that `indices` names."""
    sources = np.full(rows, len(indices))
    sources[indices] = np.arange(len(indices))
    if np.count_nonzero(sources < len(indices)) == len(indices):  # no two rows meet, so they only move
        return pad_csr(matrix, len(indices) + 1, matrix.shape[1])[sources]
    ones = np.ones(len(indices), matrix.dtype), (indices, np.arange(len(indices), dtype=np.int32))
    return csr_matrix(ones, shape=(rows, len(indices))) @ matrix


def stable_hash(strings: pa.Array) -> Ints:
    """Unlike Python's `hash`, it is the same in every process. Stored shards depend on it, so it never changes."""
    (data, offsets), hashes = bytes_of(strings), np.empty(len(strings), np.int64)
    kernels.spelling.hash_strings(padded(data), offsets, hashes)
    return hashes


def _narrowed(values: Floats) -> NDArray[Any]:
    """The smallest type that holds the values exactly."""
    largest = values.max(initial=0)
    if largest < 2**32:
        integers = values.astype(np.min_scalar_type(int(largest)))
        if (integers == values).all():
            return integers
    return np.ascontiguousarray(values)
