"""Evaluation from small sums that add up across partitions, so that no row is ever collected."""

from collections import defaultdict
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pyarrow as pa

from spark_nb.core.arrays import contiguous, run_starts
from spark_nb.core.columns.categories import categories
from spark_nb.core.columns.labels import Classes, check_class_count, read_labels_of
from spark_nb.core.columns.numbers import read_weights
from spark_nb.core.evaluation.curves import ScoreHistogram
from spark_nb.core.evaluation.sums import MetricSums, Rows
from spark_nb.core.model.classifier import Classifier, scoring_facts
from spark_nb.core.spec import Spec
from spark_nb.core.stats import Tally
from spark_nb.errors import InputError, NoRows

WANTED_PRECISION = 0.95
MOST_SEGMENTS = 1000
RARE_SHARE = 0.2  # below this share of one class, accuracy says little


@dataclass
class Evaluation:
    """The sums of all rows, and of each segment of them."""

    positive: int = 1  # of two classes, the one to find
    weight: str | None = None  # the column of row weights
    by: str | None = None  # the column whose values are the segments
    overall: MetricSums = field(default_factory=MetricSums)
    segments: dict[str | None, MetricSums] = field(default_factory=lambda: defaultdict(MetricSums))
    tally: Tally = field(default_factory=Tally)

    @property
    def ranking(self) -> ScoreHistogram:
        return self.overall.ranking

    def add(self, table: pa.Table, model: Classifier) -> None:
        label = model.spec.label
        labels, codes = read_labels_of(contiguous(table[label]), label, model.classes)
        if unlabelled := (codes < 0).sum():
            self.tally.add("rows_without_label", "", unlabelled)
            self.tally.add("rows_read", "", unlabelled)
            table, codes = table.filter(codes >= 0), codes[codes >= 0]
        if not len(table):
            return
        truth, start = model.classes.indices_of(labels)[codes], 0
        weights = read_weights(contiguous(table[self.weight]), self.weight) if self.weight else np.ones(len(table))
        self.tally.add("rows_with_unknown_label", "", (truth < 0).sum())
        for posterior in model.posteriors(table, self.tally):
            here = slice(start, start := start + len(posterior.predicted))
            rows = Rows(posterior, labels, codes[here].astype(np.int64), truth[here], weights[here])
            with np.errstate(over="ignore", invalid="ignore"):  # `to_report` refuses weights that overflow
                self.overall.add(rows, model.classes, self.positive)
                if self.by:
                    self._add_segments(rows, contiguous(table[self.by][here]), model.classes)
        if (truth < 0).any():
            check_class_count(len({label for label, _ in self.overall.confusion}), model.spec)

    def __add__(self, other: "Evaluation") -> "Evaluation":
        total = Evaluation(self.positive, self.weight, self.by, tally=Tally.merge([self.tally, other.tally]))
        for part in (self, other):
            total.overall += part.overall
            for value, sums in part.segments.items():
                total.segments[value] += sums
        return total

    def to_report(self, model: Classifier, wanted_precision: float = WANTED_PRECISION) -> dict[str, Any]:
        if not self.tally.rows("rows_read"):
            raise NoRows()
        if not self.overall.confusion:
            needed = f"a label in column {model.spec.label!r}" + " and a weight above 0" * bool(self.weight)
            raise InputError(f"no row has {needed}; evaluate on labelled rows")
        if not self.overall.bins[0].sum() < 1e300:
            raise InputError(f"the weights in column {self.weight!r} are too large to add up; scale them down")
        report = {
            **scoring_facts(self.tally),
            **self.tally.to_report(["rows_without_label", "rows_with_unknown_label"], []),
            **({"weight": self.weight} if self.weight else {}),
            **self.overall.figures(model, self.positive, wanted_precision),
            **self.overall.curves(),
        }
        if self.by:
            self._check_segment_count(len(self.segments))
            null = "(null)" if "null" in self.segments else "null"
            named = {null if value is None else value: sums for value, sums in self.segments.items()}
            report["by"] = self.by
            report["segments"] = {n: named[n].figures(model, self.positive, wanted_precision) for n in sorted(named)}
        return report

    def _add_segments(self, rows: Rows, column: pa.Array, classes: Classes) -> None:
        texts, codes, _ = categories(column)
        values, order = [*texts.to_pylist(), None], np.argsort(codes, kind="stable")
        self._check_segment_count(len(texts))
        for members in np.split(order, run_starts(codes[order])[1:]):
            self.segments[values[codes[members[0]]]].add(rows.take(members), classes, self.positive)
        self._check_segment_count(len(self.segments))

    def _check_segment_count(self, count: int) -> None:
        if count > MOST_SEGMENTS:
            raise InputError(
                f"column {self.by!r} has more than {MOST_SEGMENTS:,} values, which is too many segments; "
                "evaluate by a coarser column"
            )


def extra_column_specs(spec: Spec, weight: str | None, by: str | None) -> list[Spec]:
    """Specs that read the weights and the segments. They are apart from `spec`, as either may be a feature too."""
    columns = {"gaussian": weight, "categorical": by}
    return [Spec(label=f"not {name}", derive=spec.derive, **{role: [name]}) for role, name in columns.items() if name]
