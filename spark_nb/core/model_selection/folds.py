"""Models that have not seen one fold of the rows. Each row is counted once, under its fold and its class."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from spark_nb.core.aggregation.partition import aggregate_table
from spark_nb.core.aggregation.pruning import VocabularyFilter
from spark_nb.core.aggregation.sufficient_stats import TALLY, SufficientStats
from spark_nb.core.arrays import Flags, Floats, Ints, contiguous
from spark_nb.core.columns.labels import Classes, check_class_count, read_labels
from spark_nb.core.model.calibration import OutOfFoldScores
from spark_nb.core.model.classifier import Classifier
from spark_nb.core.spec import MOST_CLASSES, Spec
from spark_nb.core.stats import Counts, Tally
from spark_nb.core.stats.remainder import Remainder
from spark_nb.core.stats.shards import frequent_first

FOLDS = 5
TRAINED, HELD = "t", "h"


class TuningSample(NamedTuple):
    """Distinct labelled rows. The weight of each stands for all its copies."""

    features: pa.Table
    classes: Classes
    truth: Ints
    weights: Floats
    folds: Ints

    @classmethod
    def of(cls, table: pa.Table, weights: Floats, hashes: Ints, spec: Spec, label_type: str) -> "TuningSample":
        labels, codes = read_labels(contiguous(table[spec.label]), spec.label)
        check_class_count(len(labels), spec)
        classes = Classes(labels, label_type)
        truth = np.append(classes.indices_of(labels), -1)[codes]
        order = np.lexsort((truth, hashes))  # so that floats are summed in the same order in every run
        rows = cls(table.drop_columns([spec.label]), classes, truth, weights, hashes % FOLDS)
        return rows.take(order[truth[order] >= 0])

    def take(self, rows: Ints) -> "TuningSample":
        return TuningSample(
            self.features.take(rows), self.classes, self.truth[rows], self.weights[rows], self.folds[rows]
        )

    def fold(self, number: int) -> "TuningSample":
        return self.take(np.flatnonzero(self.folds == number))

    def aggregate(self, spec: Spec, labels: Sequence[str], codes: Ints) -> SufficientStats:
        """The statistics of these rows, under any labels."""
        label, weight = f"label of {spec.feature_columns}", f"weight of {spec.feature_columns}"  # no column's names
        table = self.features.append_column(label, pa.array(labels, pa.string()).take(codes))
        weighted = bool((self.weights != 1).any())
        counting = spec.replace(label=label, weight=weight if weighted else None, max_classes=MOST_CLASSES)
        return aggregate_table(table.append_column(weight, [self.weights]), counting, self.classes.type_name)


class Fold:
    """Held-out rows, and the statistics of other rows. It reads the rows once for all the specs that it scores."""

    def __init__(self, rest: SufficientStats, rows: TuningSample) -> None:
        """`rest` is already pruned."""
        classes = rest.classes.texts
        ordered = {key: frequent_first(part.aligned(classes)) for key, part in rest.statistics.items() if key != TALLY}
        self._rest, self._rows = replace(rest, statistics=ordered), rows
        self._cells: dict[tuple[str, bool], tuple[list[list[Any]], Floats]] = {}

    @property
    def table_bytes(self) -> int:
        """About what the table of the other rows would take, with the terms that these rows lack."""
        return self._rest.table_bytes + sum(remainder.table_bytes for remainder in self._rest.remainders.values())

    def scored(self, spec: Spec) -> OutOfFoldScores:
        model, rows = Classifier(spec, self._rest), self._rows
        bernoulli = spec.model_type == "bernoulli"
        if (reading := (spec.term_weight, bernoulli)) not in self._cells:
            cells = list(map(list, model.encode(rows.features, Tally())))
            self._cells[reading] = cells, model.joint_log_likelihood(cells, len(rows.truth), measured=True)[1]
        cells, lengths = self._cells[reading]
        joint = model.joint_log_likelihood(cells, len(lengths))[0]
        joint[~np.isfinite(joint.max(axis=1))] = model.log_prior
        # A class that only the held-out rows have is impossible, and one that they lack is of no concern here.
        scores = np.column_stack([joint, np.full(len(joint), -np.inf)])
        return OutOfFoldScores(
            scores[:, model.classes.indices_of(rows.classes.texts)], lengths, rows.truth, rows.weights
        )


def make_folds(sample: TuningSample, spec: Spec, folds: Sequence[int]) -> Iterator[Fold]:
    texts, count = sample.classes.texts, len(sample.classes)
    if spec.term_weight == "tfidf":  # the IDF must not see the fold either, so each needs a count of its own
        for fold in folds:
            others = sample.take(np.flatnonzero(sample.folds != fold))
            yield Fold(others.aggregate(spec, texts, others.truth), sample.fold(fold))
        return
    kinds = {group.key: group.kind for group in spec.groups}
    by_fold = sample.aggregate(spec, list(map(str, range(FOLDS * count))), sample.folds * count + sample.truth)
    for fold in folds:
        present = np.unique(sample.truth[sample.folds != fold])
        statistics, remainder = {}, {}
        for key, part in by_fold.statistics.items():
            if key == TALLY:
                continue
            its_fold, its_class = np.divmod(np.array(part.classes, int), count)
            indices = np.where(its_fold == fold, -1, np.searchsorted(present, its_class))
            statistics[key] = rest = part.regrouped([texts[k] for k in present], indices)
            if key in kinds and kinds[key].open_vocabulary:
                keep = np.diff(rest.matrix.indptr) > 0
                if kinds[key].prunable and spec.prunes:
                    keep &= VocabularyFilter.within(rest, spec).keeps(rest, spec)
                statistics[key], remainder[key] = Remainder.split(rest, _holds(part, its_fold == fold), keep)
        yield Fold(SufficientStats(by_fold.label_type, statistics, remainder), sample.fold(fold))


def tag_holdout(table: pa.Table, spec: Spec) -> pa.Table:
    """The last column says which rows are held out. It becomes the first character of their label."""
    labels, codes = read_labels(contiguous(table[spec.label]), spec.label)
    texts = pa.array([mark + label for mark in (TRAINED, HELD) for label in labels], pa.string())
    held = contiguous(table.columns[-1]).to_numpy(zero_copy_only=False)
    index = table.column_names.index(spec.label)
    return table.set_column(index, spec.label, texts.take(pa.array(codes + held * len(labels), mask=codes < 0)))


def select_by_tag(statistic: Any, marks: str) -> Any:
    """The statistic of the rows that have one of these marks."""
    classes = {label: k for k, label in enumerate(sorted({text[1:] for text in statistic.classes if text[0] in marks}))}
    indices = np.array([classes[text[1:]] if text[0] in marks else -1 for text in statistic.classes])
    part = statistic.regrouped(list(classes), indices)
    return part.take(np.flatnonzero(np.diff(part.matrix.indptr))) if isinstance(part, Counts) else part


def _holds(counts: Counts, classes: Flags) -> Flags:
    """Which terms any of these classes has seen."""
    return counts.documents @ classes.astype(np.float64) > 0
