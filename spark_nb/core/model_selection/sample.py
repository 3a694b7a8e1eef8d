"""The labelled rows that are held out, and how they are dealt over the folds."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from spark_nb.core.aggregation.partition import aggregate_partition, aggregate_table
from spark_nb.core.aggregation.sufficient_stats import SufficientStats
from spark_nb.core.arrays import Flags, Floats, Ints, contiguous
from spark_nb.core.columns.labels import Classes, check_class_count, read_labels, read_labels_of
from spark_nb.core.spec import MOST_CLASSES, Spec

_MOST_CLASSES_FOR_TEN_FOLDS = 100


class DistinctRows(NamedTuple):
    """Rows that differ in their features, their label or their unit. Each stands for all its copies."""

    table: pa.Table  # the features and the label
    weights: Floats  # the sum over the copies
    copies: Ints
    hashes: Ints  # of the features
    units: Ints  # a hash of what binds the rows that are `bound`
    bound: Flags  # whether a row shares its fold with its copies, and with all rows of its unit
    whole_units: bool = True  # False if the units were too large to take whole, so that their rows were sampled


class TuningSample(NamedTuple):
    """An entry is a distinct row in one fold, and stands for its copies there. The entries are in random order."""

    features: pa.Table
    classes: Classes
    truth: Ints
    weights: Floats
    copies: Floats  # how many independent observations an entry is
    folds: Ints
    share: float = 1.0  # about how much of the input it is

    @classmethod
    def dealt(cls, rows: DistinctRows, spec: Spec, classes: Classes | str, share: float = 1.0) -> "TuningSample":
        """`classes` are a model's, or only the label's type. No order of the rows changes the result.

        The copies of a row fall into the folds as independent rows would. Were they kept together, a model of the
        other folds would never have seen a combination that the final model knows well.
        """
        column = contiguous(rows.table[spec.label])
        if isinstance(classes, str):
            labels, codes = read_labels(column, spec.label)
            check_class_count(len(labels), spec)
            classes = Classes(labels, classes)
        else:
            labels, codes = read_labels_of(column, spec.label, classes)
        truth = np.append(classes.indices_of(labels), -1)[codes]
        order = np.lexsort((truth, rows.hashes, rows.units))
        order = order[truth[order] >= 0]
        weights, copies, bound = rows.weights[order], rows.copies[order], rows.bound[order]
        if _is_frequency_table(rows.hashes[order], weights, copies):
            copies = weights.astype(np.int64)
        count = 5 if spec.text or len(classes) > _MOST_CLASSES_FOR_TEN_FOLDS else 10
        random = np.random.default_rng(0)
        held = np.where(bound & rows.whole_units, copies, np.maximum(random.binomial(copies, share), 1))
        weights, held = weights * held / copies, np.where(bound, 1, held)
        dealt = random.multinomial(held, np.full(count, 1 / count))
        # Units and single rows take the folds in turn, so that a few of them still fill every fold.
        in_turn = np.flatnonzero(held == 1)
        units = np.where(bound, rows.units[order], np.arange(len(order)))[in_turn]
        distinct, unit = np.unique(units, return_inverse=True)
        dealt[in_turn] = np.eye(count, dtype=int)[random.permutation(len(distinct))[unit] % count]
        row, fold = np.nonzero(dealt)
        shuffled = random.permutation(len(row))
        row, fold = row[shuffled], fold[shuffled]
        features, here = rows.table.drop_columns([spec.label]).take(order[row]), dealt[row, fold] * 1.0
        return cls(features, classes, truth[order[row]], weights[row] * here / held[row], here, fold, share)

    def take(self, rows: Ints) -> "TuningSample":
        arrays = {name: getattr(self, name)[rows] for name in ("truth", "weights", "copies", "folds")}
        return self._replace(features=self.features.take(rows), **arrays)

    def over(self, classes: Classes) -> "TuningSample":
        """The same rows under these classes, which include its own."""
        return self._replace(classes=classes, truth=classes.indices_of(self.classes.texts)[self.truth])

    def class_rows(self) -> dict[str, float]:
        """About the weight that each class has in the whole input."""
        sizes = np.bincount(self.truth, self.weights, len(self.classes)) / self.share
        return dict(zip(self.classes.texts, sizes.tolist(), strict=True))

    def evidence(self) -> Floats:
        """The weights, scaled to sum to the effective number of rows. A fit's priors are set against that."""
        weights = self.weights / self.weights.max()
        return weights * weights.sum() / (weights**2 / self.copies).sum()

    def aggregate(
        self, spec: Spec, labels: Sequence[str], codes: Ints, idf_from: SufficientStats | None = None
    ) -> SufficientStats:
        """The statistics of these rows, under any labels."""
        label, weight = f"label of {spec.feature_columns}", f"weight of {spec.feature_columns}"  # no column's names
        table = self.features.append_column(label, pa.array(labels, pa.string()).take(codes))
        table, weighted = table.append_column(weight, [self.weights]), bool((self.weights != 1).any())
        counting = spec.replace(label=label, weight=weight if weighted else None, max_classes=MOST_CLASSES)
        if idf_from and spec.term_weight == "tfidf":
            return SufficientStats.of_parts(self.classes.type_name, aggregate_partition([table], counting, idf_from))
        return aggregate_table(table, counting, self.classes.type_name)


def _is_frequency_table(hashes: Ints, weights: Floats, copies: Ints) -> bool:
    """Whether the weights count rows, as after a GROUP BY: they are whole, and most features occur with several labels.

    Any other weight stays with its row. Split over the folds, a row would be scored by a model that has seen it.
    """
    _, combination, labels = np.unique(hashes, return_inverse=True, return_counts=True)
    whole = ((weights == np.floor(weights)) & (weights >= copies) & (weights < 2**53)).all()
    return bool(whole and weights[labels[combination] > 1].sum() > weights.sum() / 2)
