"""One group of columns at scoring time: its cells, in the form that its family's table takes."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
import pyarrow as pa

from spark_nb.core.arrays import Floats, Ints, offsets_of, owners, run_lengths, run_starts
from spark_nb.core.columns.bag import Bag
from spark_nb.core.columns.categories import CategoryReader
from spark_nb.core.columns.numbers import read_numbers
from spark_nb.core.columns.text import TextReader
from spark_nb.core.columns.vectors import VectorReader
from spark_nb.core.families.base import Context, Entries
from spark_nb.core.families.terms import Occurrences, by_term
from spark_nb.core.stats import Counts, Moments, Tally
from spark_nb.core.weighting import idf, lognorm, unit_length


class Cells:
    def __init__(self, statistic: Counts | Moments, context: Context, terms: pa.Array | None) -> None:
        """`terms` are those of the table, in its order. A family of moments has none."""
        self.context, self.terms, self.width = context._replace(omitted=None), terms, statistic.width
        self.size, self.form, self._idf = 0 if terms is None else len(terms), "", None
        if isinstance(statistic, Counts):
            self.form = statistic.form
            if context.term_weight == "tfidf":
                self._idf = np.append(idf(by_term(statistic.documents), statistic.rows.sum()), 0)
        self._index: tuple[Any, Ints] | None = None

    def __getstate__(self) -> dict[str, Any]:
        return self.__dict__ | {"_index": None}  # quicker to build in each worker than to send

    def read(self, columns: Mapping[str, pa.Array], tally: Tally) -> Iterator[Any]:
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
            reader, places = self._indexed()
            unseen = "unseen_terms" if group.kind == "text" else "unseen_categories"
            for bag in reader.read(arrays[0], tally):
                terms = places.take(bag.ids, mode="clip")
                tally.note("terms_read", group.columns[0], len(terms))
                tally.note(unseen, group.columns[0], np.count_nonzero(terms == places[-1]))
                if self.context.term_weight == "lognorm":  # a length depends on how often each unseen term occurs
                    terms = np.where(terms == places[-1], bag.ids + places[-1], terms)
                yield self.weighted(Bag(bag.rows, terms, bag.present))

    def weighted(self, bag: Bag) -> Occurrences:
        """The ids are places in the table. An unseen term's is the one past the last, or under lognorm any higher."""
        weight, unseen = self.context.term_weight, self.size
        if weight == "count" and self.context.group.family != "bernoulli":
            return Occurrences(Entries((bag.ids != unseen).astype(np.float64), bag.ids, bag.rows), bag.present)
        keys = bag.ids.astype(np.int64) if len(bag.rows) == 2 else owners(bag.rows) << 32 | bag.ids
        keys.sort()
        firsts = run_starts(keys)
        distinct = keys.take(firsts)
        terms = np.minimum(distinct.astype(np.int32), unseen)
        amounts: Floats = (terms != unseen).astype(np.float64)
        if weight == "lognorm":
            amounts *= lognorm(run_lengths(firsts, len(keys)), distinct >> 32)
        elif self._idf is not None:
            amounts = unit_length(run_lengths(firsts, len(keys)) * self._idf.take(terms), distinct >> 32)
        return Occurrences(Entries(amounts, terms, firsts.searchsorted(bag.rows)), bag.present)

    def evidence(self, cells: Any) -> Floats | Ints:
        """For each row, how many of its terms and cells the model knows."""
        if self.terms is None:
            return (~np.isnan(cells)).sum(axis=0)
        known = np.diff(offsets_of(cells.amounts.values > 0)[cells.amounts.rows])
        return known + cells.present if self.context.group.family == "bernoulli" else known

    def _indexed(self) -> tuple[Any, Ints]:
        """A reader that knows the table's terms, and for each of its ids the term's place in the table."""
        if self._index is None:
            (spec, group, *_), size = self.context, self.size
            kind: Any = {"text": TextReader, "category": CategoryReader, "vector": VectorReader}[group.kind]
            reader = kind(group.columns[0], spec)
            reader.form = self.form
            ids = reader.fix(self.terms)
            places = np.full(reader.size + 1, size, np.int32)  # the last serves every larger id too
            places[ids] = np.arange(size)
            self._index = reader, places
        return self._index

    def _slot_occurrences(self, bag: Bag) -> Occurrences:
        reader, places = self._indexed()
        terms = places.take(reader.ids(np.maximum(bag.ids, ~bag.ids)))
        assert bag.values is not None
        missing = bag.ids < 0
        gaps = Entries(missing * 1.0, terms, bag.rows) if missing.any() else None
        return Occurrences(Entries(bag.values * bool(self.width), terms, bag.rows), bag.present, gaps)


class TfIdfReader:
    """For the second scan of training: the weights that the first scan's vocabulary gives to each document."""

    width = 0

    def __init__(self, counts: Counts, context: Context) -> None:
        self._terms, self._cells = counts.terms, Cells(counts, context, counts.terms)
        self.size, self.form = len(counts.terms), counts.form

    def read(self, column: pa.Array, tally: Tally) -> Iterator[Bag]:
        for x, present, _ in self._cells.read({self._cells.context.group.columns[0]: column}, tally):
            yield Bag(x.rows, x.features, present, x.values).keeping(x.values > 0)

    def spell(self, ids: Ints) -> pa.Array:
        return self._terms.take(ids)
