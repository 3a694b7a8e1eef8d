"""Evaluation from small summaries that add up, so that no row is ever collected."""

from collections import Counter
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pyarrow as pa

from spark_nb.core.arrays import Floats, Ints, contiguous
from spark_nb.core.columns.labels import check_class_count, read_labels_of
from spark_nb.core.evaluation.curves import ScoreHistogram
from spark_nb.core.model.classifier import Classifier, scoring_facts
from spark_nb.core.model.posterior import Posterior
from spark_nb.core.stats import Tally
from spark_nb.errors import InputError, NoRows

BINS = 15
WANTED_PRECISION = 0.95
LEAST_PROBABILITY = 1e-15  # as in MLlib, so that one confident mistake cannot make the log loss infinite


@dataclass
class Evaluation:
    positive: int = 1  # of two classes, the one that is ranked first
    confusion: Counter[tuple[str, str]] = field(default_factory=Counter)  # by true and predicted label
    loss: float = 0.0
    squared_error: float = 0.0
    bins: Floats = field(default_factory=lambda: np.zeros((3, BINS)))  # rows, Σ top probability, and rows right
    ranking: ScoreHistogram = field(default_factory=ScoreHistogram)
    tally: Tally = field(default_factory=Tally)

    def add(self, table: pa.Table, model: Classifier) -> None:
        label = model.spec.label
        labels, codes = read_labels_of(contiguous(table[label]), label, model.classes)
        if unlabelled := (codes < 0).sum():
            self.tally.add("rows_without_label", "", unlabelled)
            self.tally.add("rows_read", "", unlabelled)
            table, codes = table.filter(codes >= 0), codes[codes >= 0]
        indices, size, start = model.classes.indices_of(labels), len(model.classes), 0
        for posterior in model.posteriors(table, self.tally):
            truth = codes[start : start + len(posterior.predicted)].astype(np.int64)
            start += len(truth)
            self._add_probabilities(posterior, indices[truth])
            pairs, counts = np.unique(truth * size + posterior.predicted, return_counts=True)
            for pair, count in zip(pairs.tolist(), counts.tolist(), strict=True):
                self.confusion[labels[pair // size], model.classes.texts[pair % size]] += count
        if (indices < 0).any():
            check_class_count(len({label for label, _ in self.confusion}), model.spec)

    def _add_probabilities(self, posterior: Posterior, truth: Ints) -> None:
        probability, rows = posterior.probability, np.arange(len(truth))
        self.tally.add("rows_with_unknown_label", "", (truth < 0).sum())
        of_truth = np.where(truth >= 0, probability[rows, truth], 0)
        self.loss -= np.log(np.maximum(of_truth, LEAST_PROBABILITY)).sum()
        likeliest = probability.argmax(axis=1)
        top = probability[rows, likeliest]
        bins = np.clip(np.ceil(top * BINS).astype(int) - 1, 0, BINS - 1)
        self.bins += [np.bincount(bins, weights, BINS) for weights in (None, top, likeliest == truth)]
        self.squared_error += (probability**2).sum() - 2 * of_truth.sum() + len(truth)
        if probability.shape[1] == 2:
            log_odds = posterior.relative[:, self.positive] - posterior.relative[:, 1 - self.positive]
            self.ranking = self.ranking.plus(ScoreHistogram.of(log_odds, truth == self.positive))

    def __add__(self, other: "Evaluation") -> "Evaluation":
        sums = {
            name: getattr(self, name) + getattr(other, name) for name in ("confusion", "loss", "squared_error", "bins")
        }
        ranking, tally = self.ranking.plus(other.ranking), Tally.merge([self.tally, other.tally])
        return Evaluation(self.positive, ranking=ranking, tally=tally, **sums)

    def to_report(self, model: Classifier, wanted_precision: float = WANTED_PRECISION) -> dict[str, Any]:
        """The report. Macro-F1 averages over the labels that occur or are predicted, as scikit-learn does."""
        if not self.tally.rows("rows_read"):
            raise NoRows()
        if not self.confusion:
            raise InputError(f"no row has a label in column {model.spec.label!r}; evaluate on labelled rows")
        classes = model.classes
        actual: Counter[str] = Counter()
        predicted: Counter[str] = Counter()
        for (truth, guess), count in self.confusion.items():
            actual[truth] += count
            predicted[guess] += count
        value = dict(zip(classes.texts, classes.values, strict=True))
        order = {text: k for k, text in enumerate([*value, *sorted(actual.keys() - value.keys())])}
        per_class = [
            {
                "label": value.get(text, text),
                "rows": actual[text],
                "precision": self.confusion[text, text] / max(predicted[text], 1),
                "recall": self.confusion[text, text] / max(actual[text], 1),
                "f1": 2 * self.confusion[text, text] / (actual[text] + predicted[text]),
            }
            for text in order
            if actual[text] or predicted[text]
        ]
        pairs = sorted(self.confusion, key=lambda pair: (order[pair[0]], order[pair[1]]))
        rows, ranked = actual.total(), self.ranking.to_report(wanted_precision)
        return {
            **scoring_facts(self.tally),
            **self.tally.to_report(["rows_without_label", "rows_with_unknown_label"], []),
            "rows_evaluated": rows,
            "accuracy": sum(self.confusion[text, text] for text in actual) / rows,
            "macro_f1": float(np.mean([figures["f1"] for figures in per_class])),
            "log_loss": float(self.loss / rows),
            "ece": float(np.abs(self.bins[1] - self.bins[2]).sum() / rows),
            "brier": float(self.squared_error / rows / (2 if len(classes) == 2 else 1)),  # as in scikit-learn
            **({"positive": classes.values[self.positive], **ranked} if ranked else {}),
            "reliability": [
                {"up_to": (index + 1) / BINS, "rows": int(n), "confidence": top / n, "accuracy": right / n}
                for index, (n, top, right) in enumerate(self.bins.T.tolist())
                if n
            ],
            "per_class": per_class,
            "confusion": [
                {"label": value.get(truth, truth), "predicted": value[guess], "rows": self.confusion[truth, guess]}
                for truth, guess in pairs
            ],
        }
