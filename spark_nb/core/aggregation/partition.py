"""Labelled rows to statistics: the map side of training."""

from collections.abc import Iterable, Iterator

import numpy as np
import pyarrow as pa

from spark_nb.core.aggregation.pruning import prune
from spark_nb.core.aggregation.sufficient_stats import CLASSES, TALLY, SufficientStats
from spark_nb.core.arrays import Floats, Ints, contiguous
from spark_nb.core.columns.labels import check_class_count, read_labels
from spark_nb.core.columns.numbers import read_weights
from spark_nb.core.conversions import to_arrow
from spark_nb.core.families.base import Context
from spark_nb.core.kinds.base import Labels
from spark_nb.core.spec import MB, Spec
from spark_nb.core.stats import Counts, Statistic, Tally

MOST_ROWS = 1 << 19  # that are counted at once
FLUSH_BYTES = 512 * MB  # a partition hands its state on at this size, so a worker's memory has a bound


def aggregate_partition(
    tables: Iterable[pa.Table], spec: Spec, first: SufficientStats | None = None
) -> Iterator[tuple[str, Statistic]]:
    """Statistics by key. A key can come up more than once, and its parts then need merging.

    For tfidf, `first` holds the pruned counts of an earlier scan, under `first_scan(spec)`.
    """
    state = _PartitionState(spec, first)
    for table in tables:
        for start in range(0, len(table), MOST_ROWS):
            state.add(table.slice(start, MOST_ROWS))
            if state.nbytes > FLUSH_BYTES:
                yield from state.results()
                state = _PartitionState(spec, first)
    yield from state.results()


def first_scan(spec: Spec) -> Spec | None:
    """What must be counted beforehand, if anything."""
    return spec.replace(term_weight="count") if spec.term_weight == "tfidf" else None


def aggregate_table(table: pa.Table, spec: Spec, label_type: str) -> SufficientStats:
    """Training in this process."""
    first = prune(aggregate_table(table, earlier, label_type), earlier) if (earlier := first_scan(spec)) else None
    return SufficientStats.of_parts(label_type, aggregate_partition([table], spec, first))


class _PartitionState:
    def __init__(self, spec: Spec, first: SufficientStats | None) -> None:
        self._spec = spec
        self._tally = Tally()
        self._codes: dict[str, int] = {}
        self._class_weights: Floats = np.zeros(0)
        self._accumulators = {
            group: group.kind.accumulator(Context(spec, group), first.statistics[group.key] if first else None)
            for group in spec.groups
        }

    @property
    def nbytes(self) -> int:
        return sum(accumulator.nbytes for accumulator in self._accumulators.values())

    def add(self, table: pa.Table) -> None:
        self._tally.add("rows_read", "", len(table))
        table, codes, weights = self._usable_rows(table)
        if not len(table):
            return
        columns = dict(zip(table.column_names, map(contiguous, table.columns), strict=True))
        labels = Labels(codes, weights, list(self._codes))
        self._class_weights = labels.add_weights(self._class_weights)
        for group, accumulator in self._accumulators.items():
            accumulator.add([columns[name] for name in group.columns], labels, self._tally)

    def results(self) -> Iterator[tuple[str, Statistic]]:
        yield TALLY, self._tally
        if classes := list(self._codes):
            yield CLASSES, Counts.of_rows(classes, self._class_weights)
            while self._accumulators:  # each is freed once it has given its result
                group, accumulator = self._accumulators.popitem()
                yield group.key, accumulator.result(classes)

    def _usable_rows(self, table: pa.Table) -> tuple[pa.Table, Ints, Floats | None]:
        """The rows that have a label and a weight above 0, with their class codes and weights."""
        spec, weights = self._spec, None
        labels, indices = read_labels(contiguous(table[spec.label]), spec.label)
        if not (labelled := indices >= 0).all():
            self._tally.add("rows_without_label", "", (~labelled).sum())
            table, indices = table.filter(to_arrow(labelled)), indices[labelled]
        if spec.weight:
            weights = read_weights(contiguous(table[spec.weight]), spec.weight)
            if not (counted := weights > 0).all():
                self._tally.add("rows_with_zero_weight", "", (~counted).sum())
                table, indices, weights = table.filter(to_arrow(counted)), indices[counted], weights[counted]
        codes = np.zeros(len(labels), np.int64)
        for index in np.flatnonzero(np.bincount(indices)):
            codes[index] = self._codes.setdefault(labels[index], len(self._codes))
        check_class_count(len(self._codes), spec)
        return table, codes.take(indices), weights
