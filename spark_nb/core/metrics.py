"""Evaluation from small summaries that add up, so that no row is ever collected."""

from collections import Counter
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pyarrow as pa

from spark_nb.core.arrays import Floats, Ints, whole
from spark_nb.core.labels import check_class_count, read_labels
from spark_nb.core.model import Model, scoring_facts
from spark_nb.core.posterior import Posterior
from spark_nb.core.stats import Tally
from spark_nb.errors import InputError, NoRows

BINS = 15
_LEAST_PROBABILITY = 1e-15  # as in MLlib, so that one confident mistake cannot make the log loss infinite


@dataclass
class Evaluation:
    confusion: Counter[tuple[str, str]] = field(default_factory=Counter)  # by true and predicted label
    loss: float = 0.0
    excess: Floats = field(default_factory=lambda: np.zeros(BINS))  # by bin: Σ top probability − Σ right
    tally: Tally = field(default_factory=Tally)

    def add(self, table: pa.Table, model: Model) -> None:
        label = model.spec.label
        labels, codes = read_labels(whole(table[label]), label)
        if unlabelled := (codes < 0).sum():
            self.tally.note("rows_without_label", "", unlabelled)
            self.tally.note("rows_read", "", unlabelled)
            table, codes = table.filter(codes >= 0), codes[codes >= 0]
        place = {text: k for k, text in enumerate(model.classes.texts)}
        places, start = np.array([place.get(text, -1) for text in labels], np.int64), 0
        for posterior in model.posteriors(table, self.tally):
            truth = codes[start : start + len(posterior.predicted)].astype(np.int64)
            start += len(truth)
            self._add_probabilities(posterior, places[truth])
            pairs, counts = np.unique(truth * len(place) + posterior.predicted, return_counts=True)
            for pair, count in zip(pairs.tolist(), counts.tolist(), strict=True):
                self.confusion[labels[pair // len(place)], model.classes.texts[pair % len(place)]] += count
        if (places < 0).any():
            check_class_count(len({label for label, _ in self.confusion}), model.spec)

    def _add_probabilities(self, posterior: Posterior, truth: Ints) -> None:
        probability, rows = posterior.probability, np.arange(len(truth))
        self.tally.note("rows_with_unknown_label", "", (truth < 0).sum())
        of_truth = np.where(truth >= 0, probability[rows, truth], 0)
        self.loss -= np.log(np.maximum(of_truth, _LEAST_PROBABILITY)).sum()
        likeliest = probability.argmax(axis=1)
        top = probability[rows, likeliest]
        bins = np.clip(np.ceil(top * BINS).astype(int) - 1, 0, BINS - 1)
        self.excess += np.bincount(bins, top - (likeliest == truth), BINS)

    def __add__(self, other: "Evaluation") -> "Evaluation":
        tally = Tally.merge([self.tally, other.tally])
        return Evaluation(self.confusion + other.confusion, self.loss + other.loss, self.excess + other.excess, tally)

    def facts(self, model: Model) -> dict[str, Any]:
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
        rows = actual.total()
        return {
            **scoring_facts(self.tally),
            **self.tally.facts(["rows_without_label", "rows_with_unknown_label"], []),
            "rows_evaluated": rows,
            "accuracy": sum(self.confusion[text, text] for text in actual) / rows,
            "macro_f1": float(np.mean([figures["f1"] for figures in per_class])),
            "log_loss": float(self.loss / rows),
            "ece": float(np.abs(self.excess).sum() / rows),
            "per_class": per_class,
            "confusion": [
                {"label": value.get(truth, truth), "predicted": value[guess], "rows": self.confusion[truth, guess]}
                for truth, guess in pairs
            ],
        }
