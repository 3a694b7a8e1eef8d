"""Statistics from rows that the JVM has already grouped: the same as `summarise` gives for the rows themselves."""

from collections.abc import Iterable, Iterator

import numpy as np
import pyarrow as pa
from scipy.sparse import csr_matrix

from spark_nb.core.arrays import Floats, Ints, whole
from spark_nb.core.columns.categories import categories
from spark_nb.core.columns.numbers import doubles
from spark_nb.core.labels import check_class_count, read_labels
from spark_nb.core.spec import Spec
from spark_nb.core.stats import Counts, Moments, Statistic, Tally
from spark_nb.core.summary import CLASSES, TALLY


def from_category_counts(tables: Iterable[pa.Table], spec: Spec, forms: list[str]) -> Iterator[tuple[str, Statistic]]:
    """The columns are the label, a place in `spec.categorical`, the value, and the number of rows."""
    tally = Tally()
    for table in tables:
        label, column, value, count = map(whole, table.columns)
        classes, codes = read_labels(label, spec.label)
        check_class_count(len(classes), spec)
        places, rows = column.to_numpy(), count.to_numpy()
        # Every input row is in each column's counts once, so the first column's stand for the rows.
        tally.note("rows_read", "", rows[places == 0].sum())
        tally.note("rows_without_label", "", rows[(places == 0) & (codes < 0)].sum())
        for place, group in enumerate(spec.groups):
            chosen = np.flatnonzero((places == place) & (codes >= 0))
            if not len(chosen):
                continue
            labels, n = codes[chosen], rows[chosen]
            if place == 0:
                yield CLASSES, Counts.of_rows(classes, _by_class(labels, n, classes))
            texts, terms, invalid = categories(value.take(chosen))
            there = terms >= 0
            tally.note("missing_cells", group.columns[0], n[~there].sum())
            tally.note("invalid_utf8_rows", group.columns[0], n[there][invalid[terms[there]]].sum())
            distinct = texts.dictionary_encode()  # two invalid values can have been repaired to one text
            entries = n[there] * (1 + 1j), (distinct.indices.to_numpy()[terms[there]], labels[there])
            cells = csr_matrix(entries, shape=(len(distinct.dictionary), len(classes)))
            filled = _by_class(labels, n * there, classes)
            yield (
                group.key,
                Counts(distinct.dictionary, tuple(classes), cells, filled, form=forms[place] * bool(there.any())),
            )
    yield TALLY, tally


def from_moments(tables: Iterable[pa.Table], spec: Spec) -> Iterator[tuple[str, Statistic]]:
    """The columns are the label and the number of rows, then each Gaussian's count, mean, variance and range."""
    tally, (group,) = Tally(), spec.groups
    for table in tables:
        classes, codes = read_labels(whole(table[0]), spec.label)
        check_class_count(len(classes), spec)
        rows, labelled = whole(table[1]).to_numpy(), codes >= 0
        tally.note("rows_read", "", rows.sum())
        tally.note("rows_without_label", "", rows[~labelled].sum())
        if not labelled.any():
            continue
        codes, rows = codes[labelled], rows[labelled]
        figures = np.stack([doubles(whole(column))[labelled] for column in table.columns[2:]], axis=1)
        n, mean, variance, low, high = (figures[:, place::5] for place in range(5))
        for name, missing in zip(group.columns, rows.sum() - n.sum(axis=0), strict=True):
            tally.note("missing_cells", name, missing)
        mean, squares = np.where(n > 0, mean, 0), np.where(n > 0, variance * n, 0)
        low, high = np.fmin.reduce(low, initial=np.inf), np.fmax.reduce(high, initial=-np.inf)
        yield CLASSES, Counts.of_rows(classes, _by_class(codes, rows, classes))
        by_partition = Moments(tuple(classes[code] for code in codes), n, mean, squares, low, high)
        yield group.key, by_partition.regrouped(classes, codes)
    yield TALLY, tally


def _by_class(labels: Ints, rows: Ints, classes: list[str]) -> Floats:
    return np.bincount(labels, rows, len(classes)).astype(np.float64)
