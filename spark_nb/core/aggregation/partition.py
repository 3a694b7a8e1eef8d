"""Labelled rows to statistics: the map side of training."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace

import numpy as np
import pyarrow as pa

from spark_nb.core import stats
from spark_nb.core.aggregation.piles import MOST_ROWS
from spark_nb.core.aggregation.pruning import prune
from spark_nb.core.aggregation.sufficient_stats import CLASSES, TALLY, SufficientStats
from spark_nb.core.aggregation.term_counter import TermCounter
from spark_nb.core.arrays import Floats, Ints, contiguous
from spark_nb.core.columns.categories import CategoryReader
from spark_nb.core.columns.labels import check_class_count, read_labels
from spark_nb.core.columns.numbers import read_numbers, read_weights
from spark_nb.core.columns.text import TextReader
from spark_nb.core.columns.vectors import VectorReader
from spark_nb.core.families import FAMILIES
from spark_nb.core.families.base import Context
from spark_nb.core.families.encoder import TfIdfReader
from spark_nb.core.spec import MB, FeatureGroup, Spec
from spark_nb.core.stats import Counts, Moments, Statistic, Tally

FLUSH_BYTES = 192 * MB  # a partition hands its state on at this size, so a worker's memory has a bound
_SORTED_AT_ONCE = 3_900_000  # keys, shared among the counted columns: just under the 32 MB that malloc will reuse


def aggregate_partition(
    tables: Iterable[pa.Table], spec: Spec, first: SufficientStats | None = None
) -> Iterator[tuple[str, Statistic]]:
    """Statistics by key. A key can come up more than once, and its parts then need merging.

    For tfidf, `first` holds the pruned counts of an earlier scan, under `first_scan(spec)`.
    """
    state = _State(spec, first)
    for table in tables:
        for start in range(0, len(table), MOST_ROWS):
            state.add(table.slice(start, MOST_ROWS))
            if state.nbytes > FLUSH_BYTES:
                yield from state.results()
                state = _State(spec, first)
    yield from state.results()


def first_scan(spec: Spec) -> Spec | None:
    """What must be counted beforehand, if anything."""
    return replace(spec, term_weight="count") if spec.term_weight == "tfidf" else None


def aggregate_table(table: pa.Table, spec: Spec, label_type: str) -> SufficientStats:
    """Training in this process."""
    first = prune(aggregate_table(table, earlier, label_type), earlier) if (earlier := first_scan(spec)) else None
    return SufficientStats.of_parts(label_type, aggregate_partition([table], spec, first))


class _State:
    def __init__(self, spec: Spec, first: SufficientStats | None) -> None:
        self._spec, self._groups = spec, spec.groups
        self._tally = Tally()
        self._codes: dict[str, int] = {}
        self._class_weights: Floats = np.zeros(0)
        self._moments: dict[str, Moments] = {}
        self._dense_vectors = VectorReader(spec.features or "", spec)
        counted = [group for group in self._groups if FAMILIES[group.family].statistic is Counts]
        self._counters = {group.key: _counter(group, spec, len(counted), first) for group in counted}

    @property
    def nbytes(self) -> int:
        return sum(counter.nbytes for counter in self._counters.values())

    def add(self, table: pa.Table) -> None:
        self._tally.add("rows_read", "", len(table))
        table, codes, weights = self._usable_rows(table)
        if not len(table):
            return
        columns = dict(zip(table.column_names, map(contiguous, table.columns), strict=True))
        known = np.pad(self._class_weights, (0, len(self._codes) - len(self._class_weights)))
        self._class_weights = known + np.bincount(codes, weights, len(known))
        for group in self._groups:
            if counter := self._counters.get(group.key):
                counter.add(columns[group.columns[0]], codes, weights, len(known), self._tally)
            else:
                self._add_moments(group, columns, codes, weights)

    def results(self) -> Iterator[tuple[str, Statistic]]:
        yield TALLY, self._tally
        if classes := list(self._codes):
            yield CLASSES, Counts.of_rows(classes, self._class_weights)
            yield from self._moments.items()
            while self._counters:
                key, counter = self._counters.popitem()
                yield key, counter.result(classes)

    def _usable_rows(self, table: pa.Table) -> tuple[pa.Table, Ints, Floats | None]:
        """The rows that have a label and a weight above 0, with their class codes and weights."""
        spec, weights = self._spec, None
        labels, indices = read_labels(contiguous(table[spec.label]), spec.label)
        if not (labelled := indices >= 0).all():
            self._tally.add("rows_without_label", "", (~labelled).sum())
            table, indices = table.filter(labelled), indices[labelled]
        if spec.weight:
            weights = read_weights(contiguous(table[spec.weight]), spec.weight)
            if not (counted := weights > 0).all():
                self._tally.add("rows_with_zero_weight", "", (~counted).sum())
                table, indices, weights = table.filter(counted), indices[counted], weights[counted]
        codes = np.zeros(len(labels), np.int64)
        for index in np.flatnonzero(np.bincount(indices)):
            codes[index] = self._codes.setdefault(labels[index], len(self._codes))
        check_class_count(len(self._codes), spec)
        return table, codes.take(indices), weights

    def _add_moments(
        self, group: FeatureGroup, columns: Mapping[str, pa.Array], codes: Ints, weights: Floats | None
    ) -> None:
        arrays = [columns[name] for name in group.columns]
        if group.kind == "vector":
            matrices = self._dense_vectors.read_dense(arrays[0], self._tally)
        else:
            matrices = iter([read_numbers(arrays, group, self._tally)])
        start, classes = 0, list(self._codes)
        for values in matrices:
            rows = slice(start, start + values.shape[1])
            start = rows.stop
            parts = [Moments.of(values, codes[rows], None if weights is None else weights[rows], classes)]
            parts += [self._moments[group.key]] if group.key in self._moments else []
            self._moments[group.key] = stats.merge(parts)


def _counter(group: FeatureGroup, spec: Spec, counters: int, first: SufficientStats | None) -> TermCounter:
    name, sort_at = group.columns[0], _SORTED_AT_ONCE // counters
    if group.kind == "text" and first:
        return TermCounter(TfIdfReader(first.statistics[group.key], Context(spec, group)), "count", sort_at)
    if group.kind == "text":
        return TermCounter(TextReader(name, spec), spec.term_weight, sort_at)
    reader = CategoryReader(name, spec) if group.kind == "category" else VectorReader(name, spec)
    return TermCounter(reader, "count", sort_at)
