"""What the kinds whose statistic is `Counts` share: counting their terms, and finding them in the table."""

from abc import abstractmethod
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from spark_nb.core.arrays import Floats, Ints, offsets_of, row_ids, run_lengths, run_starts
from spark_nb.core.columns.base import Reader, TermIds
from spark_nb.core.columns.term_counter import TermCounter
from spark_nb.core.columns.term_weights import idf, lognorm, unit_length
from spark_nb.core.families import FAMILIES
from spark_nb.core.families.base import Context, SparseRows, Table
from spark_nb.core.families.discrete import EncodedTerms
from spark_nb.core.kinds.base import Accumulator, ColumnKind, Columns, Encoder, Labels, beside_training
from spark_nb.core.spec import FeatureGroup
from spark_nb.core.stats import Counts, Tally
from spark_nb.core.stats.counts import by_class, by_term
from spark_nb.core.stats.moments import ratio
from spark_nb.core.stats.shards import frequent_first


class TermAccumulator:
    def __init__(self, reader: Reader, context: Context, term_weight: str = "count") -> None:
        self._counter = TermCounter(reader, term_weight, 3_900_000 // len(context.spec.groups))

    @property
    def nbytes(self) -> int:
        return self._counter.nbytes

    def add(self, columns: Columns, labels: Labels, tally: Tally) -> None:
        self._counter.add(columns[0], labels.codes, labels.weights, len(labels.classes), tally)

    def result(self, classes: Sequence[str]) -> Counts:
        return self._counter.result(classes)


class TermKind(ColumnKind):
    open_vocabulary = True
    unseen_event: str  # what the run report calls the terms that the table lacks

    @abstractmethod
    def reader(self, context: Context) -> Any: ...

    def table(self, counts: Counts, context: Context) -> Any:
        return FAMILIES[context.group.family].table(counts, context)

    def encoder(self, counts: Counts, context: Context, terms: pa.Array) -> Encoder:
        return TermEncoder(counts, context, terms)

    def accumulator(self, context: Context, first_scan: Counts | None) -> Accumulator:
        return TermAccumulator(self.reader(context), context)

    def build(self, statistic: Counts, context: Context) -> tuple[Encoder, Table]:
        counts = frequent_first(statistic)
        table = self.table(counts, context)
        return self.encoder(counts, context, table.terms), table

    def present_weight(self, statistic: Counts, group: FeatureGroup) -> Floats:
        return statistic.class_weights.sum(keepdims=True)

    def cells_per_row(self, statistic: Counts, group: FeatureGroup) -> float:
        return statistic.width + ratio(by_class(statistic.totals), statistic.class_weights).max()

    def drift(self, statistic: Counts, context: Context, scored: Tally) -> Iterator[tuple[str, str, dict[str, Any]]]:
        """For training, Good and Turing's estimate: the share of terms that one row held, or that were pruned."""
        (name,), remainder = context.group.columns, context.remainder
        if read := scored.of("terms_read", name):
            totals = by_term(statistic.totals)
            total = totals.sum() + statistic.dropped
            lone = totals[by_term(statistic.documents) <= 1].sum() + statistic.dropped
            if remainder:
                total, lone = total + remainder.entries()[3].sum(), lone + remainder.lone
            yield "unseen", name, beside_training(scored.of(self.unseen_event, name) / read, total and lone / total)


class TermEncoder(Encoder):
    def __init__(self, counts: Counts, context: Context, terms: pa.Array) -> None:
        """`terms` are those of the table, in its order."""
        super().__init__(context)
        self.terms, self.size, self.width, self.form, self._idf = terms, len(terms), counts.width, counts.form, None
        if context.term_weight == "tfidf":
            self._idf = np.append(idf(by_term(counts.documents), counts.class_weights.sum()), 0)
        self._index: tuple[Any, Ints] | None = None

    def __getstate__(self) -> dict[str, Any]:
        return self.__dict__ | {"_index": None}  # quicker to build in each worker than to send

    def encode(self, columns: Columns, tally: Tally) -> Iterator[EncodedTerms]:
        (reader, indices), (name,) = self._indexed(), self.group.columns
        kind: Any = self.group.kind
        for found in reader.read(columns[0], tally):
            terms = indices.take(found.ids, mode="clip")
            tally.add("terms_read", name, len(terms))
            tally.add(kind.unseen_event, name, np.count_nonzero(terms == indices[-1]))
            if self.context.term_weight == "lognorm":  # a length depends on how often each unseen term occurs
                terms = np.where(terms == indices[-1], found.ids + indices[-1], terms)
            yield self.weighted(TermIds(found.indptr, terms, found.present))

    def weighted(self, found: TermIds) -> EncodedTerms:
        """The ids are places in the table. An unseen term's is the one past the last, or under lognorm any higher."""
        weight, unseen = self.context.term_weight, self.size
        if weight == "count" and self.group.family != "bernoulli":
            return EncodedTerms(SparseRows((found.ids != unseen) * 1.0, found.ids, found.indptr), found.present)
        keys = row_ids(found.indptr) << 32 | found.ids
        keys.sort()
        firsts = run_starts(keys)
        distinct = keys.take(firsts)
        terms = np.minimum(distinct.astype(np.int32), unseen)
        amounts: Floats = (terms != unseen).astype(np.float64)
        if weight == "lognorm":
            amounts *= lognorm(run_lengths(firsts, len(keys)), distinct >> 32)
        elif self._idf is not None:
            amounts = unit_length(run_lengths(firsts, len(keys)) * self._idf.take(terms), distinct >> 32)
        return EncodedTerms(SparseRows(amounts, terms, firsts.searchsorted(found.indptr)), found.present)

    def known_feature_count(self, cells: EncodedTerms) -> Ints:
        known = np.diff(offsets_of(cells.amounts.values > 0)[cells.amounts.indptr])
        return known + cells.present if self.group.family == "bernoulli" else known

    def distinct(self, cells: EncodedTerms) -> EncodedTerms:
        x = cells.amounts
        listed = np.flatnonzero((x.features < self.size) & (x.values != 0))
        keys, values = (row_ids(x.indptr) << 32 | x.features)[listed], x.values[listed]
        if (values != 1).any():
            return cells._replace(amounts=SparseRows(values, x.features[listed], np.searchsorted(listed, x.indptr)))
        keys.sort()
        firsts = run_starts(keys)
        indptr = np.searchsorted(firsts, np.searchsorted(listed, x.indptr))
        counts = np.diff(firsts, append=len(keys)) * 1.0
        return cells._replace(amounts=SparseRows(counts, keys[firsts].astype(np.int32), indptr))

    def feature_names(self, features: Ints) -> tuple[pa.Array, pa.Array]:
        """A feature is a term that is there, or ~ one that is absent."""
        text, names = pa.large_string(), self.term_names(self.terms.take(np.maximum(features, ~features)))
        if (features < 0).any():
            absent = pc.binary_join_element_wise(pa.scalar("absent:", text), names, pa.scalar(" ", text))
            names = pc.if_else(features < 0, absent, names)
        return pa.repeat(pa.scalar(self.group.columns[0], text), len(features)), names

    def term_names(self, terms: pa.Array) -> pa.Array:
        """Stored terms as people read them."""
        return terms

    def _indexed(self) -> tuple[Any, Ints]:
        """A reader that knows the table's terms, and for each of its ids the term's place in the table."""
        if self._index is None:
            kind: Any = self.group.kind
            reader = kind.reader(self.context)
            reader.form = self.form
            ids = reader.freeze(self.terms)
            indices = np.full(reader.size + 1, self.size, np.int32)  # the last serves every larger id too
            indices[ids] = np.arange(self.size)
            self._index = reader, indices
        return self._index


def in_term_order(counts: Counts) -> Counts:
    """In an order that no partitioning changes, so that a seed always draws the same rows."""
    return counts.take(pc.sort_indices(counts.terms).to_numpy().astype(np.int64))
