"""Statistics from category counts that the JVM has already grouped: rows of (label, column, value, rows)."""

from collections.abc import Iterable, Iterator

import numpy as np
import pyarrow as pa
from scipy.sparse import csr_matrix

from spark_nb.core.arrays import whole
from spark_nb.core.columns.categories import categories
from spark_nb.core.labels import check_class_count, read_labels
from spark_nb.core.spec import Spec
from spark_nb.core.stats import Counts, Statistic, Tally
from spark_nb.core.summary import CLASSES, TALLY

NAMES = ["label", "column", "value", "rows"]


def summarise(tables: Iterable[pa.Table], spec: Spec) -> Iterator[tuple[str, Statistic]]:
    """The same as `training.summarise` gives for the rows themselves."""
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
                yield CLASSES, Counts.of_rows(classes, np.bincount(labels, n, len(classes)))
            texts, terms, invalid = categories(value.take(chosen))
            there = terms >= 0
            tally.note("missing_cells", group.columns[0], n[~there].sum())
            tally.note("invalid_utf8_rows", group.columns[0], n[there][invalid[terms[there]]].sum())
            cells = csr_matrix((n[there] * (1 + 1j), (terms[there], labels[there])), (len(texts), len(classes)))
            counts = Counts(texts, tuple(classes), cells, np.bincount(labels, n * there, len(classes)))
            yield group.key, Counts.merge([counts])  # two invalid values can have been repaired to one text
    yield TALLY, tally
