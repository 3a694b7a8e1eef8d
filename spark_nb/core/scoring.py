"""One group of columns at scoring time: reads its cells, and looks them up in its table."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
import pyarrow as pa
from scipy.sparse import csr_matrix

from spark_nb.core.arrays import Flags, Floats, Ints, owners, run_lengths, run_starts
from spark_nb.core.columns.bag import Bag, Reader
from spark_nb.core.columns.categories import CategoryReader
from spark_nb.core.columns.numbers import check_counts, read_numbers
from spark_nb.core.columns.text import TextReader
from spark_nb.core.columns.vectors import VectorReader
from spark_nb.core.families import FAMILIES
from spark_nb.core.families.base import Context
from spark_nb.core.families.terms import Occurrences, by_term
from spark_nb.core.stats import Counts, Moments, Tally
from spark_nb.core.weighting import lognorm

_CACHED_TERMS = 1 << 16  # a larger vocabulary outgrows the processor's cache


class Part:
    def __init__(self, statistic: Counts | Moments, context: Context) -> None:
        self.context, self.width = context, statistic.width
        if isinstance(statistic, Counts) and len(statistic.terms) > _CACHED_TERMS:
            statistic = statistic.take(_frequent_first(statistic))
        self.table: Any = FAMILIES[context.group.family].table(statistic, context)
        self._counted = isinstance(statistic, Counts)
        self._index: tuple[Reader, Ints] | None = None

    def __getstate__(self) -> dict[str, Any]:
        return self.__dict__ | {"_index": None}  # quicker to build in each worker than to send

    def add_to(self, scores: Floats, evidence: Flags, columns: Mapping[str, pa.Array], tally: Tally) -> None:
        """Add the log-likelihoods to `scores`. Under complement, also mark the rows that have evidence."""
        start = 0
        for cells in self.cells(columns, tally):
            likelihood = self.table.log_likelihood(cells)
            rows = slice(start, start + len(likelihood))
            start = rows.stop
            scores[rows] += likelihood
            if self.context.group.family == "complement":
                evidence[rows] |= by_term(cells.amounts) > 0

    def cells(self, columns: Mapping[str, pa.Array], tally: Tally) -> Iterator[Any]:
        """What the table takes, for consecutive stretches of rows."""
        group = self.context.group
        arrays = [columns[name] for name in group.columns]
        if group.kind == "number":
            values = read_numbers(arrays, group.columns, tally)
            if group.family == "poisson":
                for name, counts in zip(group.columns, values, strict=True):
                    check_counts(counts, name)
            yield values
        elif group.kind == "vector":
            reader = VectorReader(group.columns[0], self.context.spec, self.width)
            if self._counted:
                yield from map(self._slot_occurrences, reader.read_slots(arrays[0], tally))
            else:
                yield from reader.read_dense(arrays[0], tally)
        else:
            yield from (self._occurrences(bag, tally) for bag in self._indexed()[0].read(arrays[0], tally))

    def _indexed(self) -> tuple[Any, Ints]:
        """A reader that knows the table's terms, and for each of its ids the term's place in the table."""
        if self._index is None:
            group, terms = self.context.group, self.table.terms
            kind: Any = {"text": TextReader, "category": CategoryReader, "vector": VectorReader}[group.kind]
            reader = kind(group.columns[0], self.context.spec)
            ids = reader.fix(terms)
            places = np.full(reader.size + 1, len(terms), np.int32)  # the last serves every larger id too
            places[ids] = np.arange(len(terms))
            self._index = reader, places
        return self._index

    def _occurrences(self, bag: Bag, tally: Tally) -> Occurrences:
        group, size = self.context.group, len(self.table.terms)
        places = self._indexed()[1]
        terms = places.take(bag.ids, mode="clip")
        known = terms != size
        event = "unseen_terms" if group.kind == "text" else "unseen_categories"
        tally.note(event, group.columns[0], len(known) - np.count_nonzero(known))
        rows, amounts = bag.rows, known.astype(np.float64)
        if self.context.term_weight != "count" or group.family == "bernoulli":
            keys = np.sort(owners(bag.rows) << 32 | bag.ids)
            firsts = run_starts(keys)
            rows, terms = np.searchsorted(firsts, rows), places.take(keys[firsts] & (2**32 - 1), mode="clip")
            amounts = (terms != size).astype(np.float64)
            if self.context.term_weight == "lognorm":
                amounts *= lognorm(run_lengths(firsts, len(keys)), keys[firsts] >> 32)
        return Occurrences(self._matrix(amounts, terms, rows), bag.present)

    def _slot_occurrences(self, bag: Bag) -> Occurrences:
        reader, places = self._indexed()
        terms = places.take(reader.ids(np.maximum(bag.ids, ~bag.ids)))
        assert bag.values is not None
        missing = bag.ids < 0
        gaps = self._matrix(missing * 1.0, terms, bag.rows) if missing.any() else None
        return Occurrences(self._matrix(bag.values * bool(self.width), terms, bag.rows), bag.present, gaps)

    def _matrix(self, values: Floats, terms: Ints, rows: Ints) -> csr_matrix:
        shape = (len(rows) - 1, len(self.table.terms) + 1)
        return csr_matrix((values, terms, rows.astype(np.int32)), shape=shape)


def _frequent_first(counts: Counts) -> Ints:
    """An order in which the terms that most look-ups hit lie together."""
    magnitude = np.frexp(by_term(counts.cells).real)[1].astype(np.int16)
    return np.argsort(-magnitude, kind="stable")
