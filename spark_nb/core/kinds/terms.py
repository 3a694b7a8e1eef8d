"""What the kinds whose statistic is `Counts` share: counting their terms, and finding them in the table."""

from abc import abstractmethod
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa

from spark_nb.core import compute as pc
from spark_nb.core.arrays import Flags, Floats, Ints, lengths_of, ones
from spark_nb.core.columns.base import Reader, TermIds
from spark_nb.core.columns.term_weights import drop_unknown, idf, lognorm, merge_repeats, tfidf
from spark_nb.core.families import FAMILIES
from spark_nb.core.families.base import Context, SparseRows, Table
from spark_nb.core.families.discrete import EncodedTerms
from spark_nb.core.kinds.base import Accumulator, ColumnKind, Columns, Encoder, Labels, beside_training
from spark_nb.core.spec import FeatureGroup, Spec
from spark_nb.core.stats import Counts, Tally
from spark_nb.core.stats.counts import by_class, by_term
from spark_nb.core.stats.moments import ratio
from spark_nb.core.stats.shards import frequent_first
from spark_nb.core.stats.term_counter import TermCounter

BUFFERED_ENTRIES = 1 << 23  # shared among a model's columns


class TermAccumulator:
    def __init__(self, reader: Reader, context: Context, weigh: Callable[[TermIds], TermIds] | None = None) -> None:
        self._reader, self._weigh = reader, weigh
        self._counter = TermCounter(BUFFERED_ENTRIES // len(context.spec.groups))
        self._class_weights: Floats = np.zeros(0)

    @property
    def nbytes(self) -> int:
        return self._counter.nbytes + self._reader.vocabulary.nbytes

    def add(self, columns: Columns, labels: Labels, tally: Tally) -> None:
        start, weights = 0, ones(len(labels.codes)) if labels.weights is None else labels.weights
        present = []
        for terms in self._reader.read(columns[0], tally):
            rows = slice(start, start := start + len(terms.present))
            indptr, ids, _, amounts = self._weigh(terms) if self._weigh else terms
            self._counter.add(indptr, ids, amounts, labels.codes[rows], weights[rows], self._reader.vocabulary.size)
            present.append(terms.present)
        self._class_weights = labels.add_weights(self._class_weights, np.concatenate(present))

    def result(self, classes: Sequence[str]) -> Counts:
        reader = self._reader
        reader.vocabulary.close()
        return self._counter.result(classes, self._class_weights, reader.decode, width=reader.width, form=reader.form)


class TermKind(ColumnKind):
    open_vocabulary = True
    unseen_event: str  # what the run report calls the terms that the table lacks

    @abstractmethod
    def reader(self, context: Context, encoder: "TermEncoder | None" = None) -> Any:
        """A `Reader` for training, or with `encoder`, one that knows its terms."""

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

    def needed_terms(self, counts: Counts, requested: pa.Array, spec: Spec) -> Flags:
        """Which terms the scoring of rows with the `requested` ones can come to use."""
        return pc.is_in(counts.terms, requested).to_numpy(zero_copy_only=False)

    def present_weight(self, statistic: Counts, group: FeatureGroup) -> Floats:
        return statistic.class_weights.sum(keepdims=True)

    def cells_per_row(self, statistic: Counts, group: FeatureGroup) -> float:
        return statistic.width + float(ratio(by_class(statistic.totals), statistic.class_weights).max())

    def drift(self, statistic: Counts, context: Context, scored: Tally) -> Iterator[tuple[str, str, dict[str, Any]]]:
        """For training, Good and Turing's estimate: the share of terms that one row held, or that were pruned."""
        (name,), remainder = context.group.columns, context.remainder
        if read := scored.of("terms_read", name):
            sums = by_term(statistic.matrix)
            total = sums.real.sum() + statistic.dropped
            lone = sums.real[sums.imag <= 1].sum() + statistic.dropped
            if remainder:
                total, lone = total + remainder.entries()[3].sum(), lone + remainder.lone
            in_training = float(total and lone / total)
            yield "unseen", name, beside_training(scored.of(self.unseen_event, name) / read, in_training)


class TermEncoder(Encoder):
    def __init__(self, counts: Counts, context: Context, terms: pa.Array) -> None:
        """`terms` are those of the table, in its order."""
        super().__init__(context)
        self._kind: Any = context.group.kind
        self.terms, self.size, self.width, self.form, self._idf = terms, len(terms), counts.width, counts.form, None
        if context.term_weight == "tfidf":
            self._idf = idf(by_term(counts.documents), float(counts.class_weights.sum()))

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "reader"}

    @cached_property
    def reader(self) -> Any:
        """Each process indexes the terms for itself, which is quicker than sending the index."""
        return self._kind.reader(self.context, self)

    def encode(self, columns: Columns, tally: Tally) -> Iterator[EncodedTerms]:
        (name,) = self.group.columns
        for terms in self.reader.read(columns[0], tally):
            tally.add("terms_read", name, len(terms.ids))
            tally.add(self._kind.unseen_event, name, unseen := np.count_nonzero(terms.ids >= self.size))
            yield self.weigh(terms, all_known=not unseen)

    def weigh(self, terms: TermIds, all_known: bool = False) -> EncodedTerms:
        """The known terms, each with the amount that `termWeight` gives it."""
        weight = self.context.term_weight
        terms = lognorm(terms) if weight == "lognorm" else terms
        terms = terms if all_known else drop_unknown(terms, self.size)
        if self._idf is not None:
            terms = tfidf(terms, self._idf)
        elif weight == "binary" or self.group.family == "bernoulli":
            terms = merge_repeats(terms)._replace(values=None)
        return EncodedTerms(SparseRows(terms.amounts, terms.ids, terms.indptr), terms.present)

    def known_feature_count(self, cells: EncodedTerms) -> Ints:
        known = lengths_of(cells.amounts.indptr)
        return known + cells.present if self.group.family == "bernoulli" else known

    def distinct(self, cells: EncodedTerms) -> EncodedTerms:
        amounts, ids, indptr = cells.amounts
        listed = drop_unknown(TermIds(indptr, ids, cells.present, amounts), self.size)
        merged = merge_repeats(listed)
        return cells._replace(amounts=SparseRows(merged.amounts, merged.ids, merged.indptr))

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


def in_term_order(counts: Counts) -> Counts:
    """In an order that no partitioning changes, so that a seed always draws the same rows."""
    return counts.take(pc.sort_indices(counts.terms).to_numpy().astype(np.int64))
