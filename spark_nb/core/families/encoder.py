"""One group of columns at scoring time: its cells, in the form that its family's table takes."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
import pyarrow as pa

from spark_nb.core.arrays import Floats, Ints, offsets_of, row_ids, run_lengths, run_starts
from spark_nb.core.columns.base import TermIds
from spark_nb.core.columns.categories import CategoryReader
from spark_nb.core.columns.numbers import read_numbers
from spark_nb.core.columns.term_weights import idf, lognorm, unit_length
from spark_nb.core.columns.text import TextReader
from spark_nb.core.columns.vectors import VectorReader
from spark_nb.core.families.base import Context, SparseRows
from spark_nb.core.families.discrete import EncodedTerms, by_term
from spark_nb.core.stats import Counts, Moments, Tally


class FeatureEncoder:
    def __init__(self, statistic: Counts | Moments, context: Context, terms: pa.Array | None) -> None:
        """`terms` are those of the table, in its order. A family of moments has none."""
        self.context, self.terms, self.width = context._replace(remainder=None), terms, statistic.width
        self.size, self.form, self._idf = 0 if terms is None else len(terms), "", None
        if isinstance(statistic, Counts):
            self.form = statistic.form
            if context.term_weight == "tfidf":
                self._idf = np.append(idf(by_term(statistic.documents), statistic.class_weights.sum()), 0)
        self._index: tuple[Any, Ints] | None = None

    def __getstate__(self) -> dict[str, Any]:
        return self.__dict__ | {"_index": None}  # quicker to build in each worker than to send

    def encode(self, columns: Mapping[str, pa.Array], tally: Tally) -> Iterator[Any]:
        """For consecutive stretches of rows."""
        group = self.context.group
        arrays = [columns[name] for name in group.columns]
        if group.kind == "number":
            yield read_numbers(arrays, group, tally)
        elif group.kind == "vector":
            reader = VectorReader(group.columns[0], self.context.spec, self.width)
            if self.terms is None:
                yield from reader.read_dense(arrays[0], tally)
            else:
                yield from map(self._slot_occurrences, reader.read_slots(arrays[0], tally))
        else:
            reader, indices = self._indexed()
            unseen = "unseen_terms" if group.kind == "text" else "unseen_categories"
            for bag in reader.read(arrays[0], tally):
                terms = indices.take(bag.ids, mode="clip")
                tally.add("terms_read", group.columns[0], len(terms))
                tally.add(unseen, group.columns[0], np.count_nonzero(terms == indices[-1]))
                if self.context.term_weight == "lognorm":  # a length depends on how often each unseen term occurs
                    terms = np.where(terms == indices[-1], bag.ids + indices[-1], terms)
                yield self.weighted(TermIds(bag.indptr, terms, bag.present))

    def weighted(self, bag: TermIds) -> EncodedTerms:
        """The ids are places in the table. An unseen term's is the one past the last, or under lognorm any higher."""
        weight, unseen = self.context.term_weight, self.size
        if weight == "count" and self.context.group.family != "bernoulli":
            return EncodedTerms(SparseRows((bag.ids != unseen).astype(np.float64), bag.ids, bag.indptr), bag.present)
        keys = bag.ids.astype(np.int64) if len(bag.indptr) == 2 else row_ids(bag.indptr) << 32 | bag.ids
        keys.sort()
        firsts = run_starts(keys)
        distinct = keys.take(firsts)
        terms = np.minimum(distinct.astype(np.int32), unseen)
        amounts: Floats = (terms != unseen).astype(np.float64)
        if weight == "lognorm":
            amounts *= lognorm(run_lengths(firsts, len(keys)), distinct >> 32)
        elif self._idf is not None:
            amounts = unit_length(run_lengths(firsts, len(keys)) * self._idf.take(terms), distinct >> 32)
        return EncodedTerms(SparseRows(amounts, terms, firsts.searchsorted(bag.indptr)), bag.present)

    def known_feature_count(self, cells: Any) -> Floats | Ints:
        """For each row, how many of its terms and cells the model knows."""
        if self.terms is None:
            return (~np.isnan(cells)).sum(axis=0)
        known = np.diff(offsets_of(cells.amounts.values > 0)[cells.amounts.indptr])
        return known + cells.present if self.context.group.family == "bernoulli" else known

    def _indexed(self) -> tuple[Any, Ints]:
        """A reader that knows the table's terms, and for each of its ids the term's place in the table."""
        if self._index is None:
            (spec, group, *_), size = self.context, self.size
            kind: Any = {"text": TextReader, "category": CategoryReader, "vector": VectorReader}[group.kind]
            reader = kind(group.columns[0], spec)
            reader.form = self.form
            ids = reader.freeze(self.terms)
            indices = np.full(reader.size + 1, size, np.int32)  # the last serves every larger id too
            indices[ids] = np.arange(size)
            self._index = reader, indices
        return self._index

    def _slot_occurrences(self, bag: TermIds) -> EncodedTerms:
        reader, indices = self._indexed()
        terms = indices.take(reader.ids(np.maximum(bag.ids, ~bag.ids)))
        assert bag.values is not None
        missing = bag.ids < 0
        gaps = SparseRows(missing * 1.0, terms, bag.indptr) if missing.any() else None
        return EncodedTerms(SparseRows(bag.values * bool(self.width), terms, bag.indptr), bag.present, gaps)


class TfIdfReader:
    """For the second scan of training: the weights that the first scan's vocabulary gives to each document."""

    width = 0

    def __init__(self, counts: Counts, context: Context) -> None:
        self._terms, self._cells = counts.terms, FeatureEncoder(counts, context, counts.terms)
        self.size, self.form = len(counts.terms), counts.form

    def read(self, column: pa.Array, tally: Tally) -> Iterator[TermIds]:
        for x, present, _ in self._cells.encode({self._cells.context.group.columns[0]: column}, tally):
            yield TermIds(x.indptr, x.features, present, x.values).filter(x.values > 0)

    def decode(self, ids: Ints) -> pa.Array:
        return self._terms.take(ids)
