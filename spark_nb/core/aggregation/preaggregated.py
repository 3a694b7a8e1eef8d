"""Statistics from rows that the JVM has already grouped: the same as `aggregate_partition` gives for the rows."""

from collections.abc import Iterable, Iterator

import numpy as np
import pyarrow as pa

from spark_nb.core.aggregation.sufficient_stats import CLASSES, TALLY
from spark_nb.core.arrays import Floats, Ints, contiguous
from spark_nb.core.columns.categories import categories
from spark_nb.core.columns.labels import check_class_count, read_labels
from spark_nb.core.conversions import to_arrow, to_numpy
from spark_nb.core.matrices import csr_matrix
from spark_nb.core.spec import Spec
from spark_nb.core.stats import Counts, Statistic, Tally
from spark_nb.core.text.canonical import unify


def from_category_counts(tables: Iterable[pa.Table], spec: Spec, forms: list[str]) -> Iterator[tuple[str, Statistic]]:
    """The columns are the label, an index into `spec.categorical`, the value, and the number of rows."""
    tally = Tally()
    for table in tables:
        label, column, value, count = map(contiguous, table.columns)
        classes, codes = read_labels(label, spec.label)
        check_class_count(len(classes), spec)
        indices, rows = to_numpy(column), to_numpy(count)
        # Every input row is in each column's counts once, so the first column's stand for the rows.
        tally.add("rows_read", "", rows[indices == 0].sum())
        tally.add("rows_without_label", "", rows[(indices == 0) & (codes < 0)].sum())
        for index, group in enumerate(spec.groups):
            chosen = np.flatnonzero((indices == index) & (codes >= 0))
            if not len(chosen):
                continue
            labels, n = codes[chosen], rows[chosen]
            if index == 0:
                yield CLASSES, Counts.of_rows(classes, _by_class(labels, n, classes))
            texts, terms, invalid = categories(value.take(to_arrow(chosen)))
            there = terms >= 0
            tally.add("missing_cells", group.columns[0], n[~there].sum())
            tally.add("invalid_utf8_rows", group.columns[0], n[there][invalid[terms[there]]].sum())
            distinct = unify(texts).dictionary_encode()  # two values can also have been repaired to one text
            entries = n[there] * 1.0, (to_numpy(distinct.indices)[terms[there]], labels[there])
            cells = csr_matrix(entries, shape=(len(distinct.dictionary), len(classes)))
            filled = _by_class(labels, n * there, classes)
            yield (
                group.key,
                Counts.of_matrices(
                    distinct.dictionary, classes, cells, cells, filled, form=forms[index] * bool(there.any())
                ),
            )
    yield TALLY, tally


def _by_class(labels: Ints, rows: Ints, classes: list[str]) -> Floats:
    return np.bincount(labels, rows, len(classes)).astype(np.float64)
