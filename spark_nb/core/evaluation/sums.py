"""The sums that the figures of `evaluate` are computed from. They add up across batches and partitions."""

from dataclasses import dataclass, field, fields
from typing import Any, NamedTuple

import numpy as np

from spark_nb.core.arrays import Floats, Ints
from spark_nb.core.columns.labels import Classes
from spark_nb.core.evaluation import thresholds
from spark_nb.core.evaluation.curves import ScoreHistogram
from spark_nb.core.evaluation.formulas import ClassTotals, log_losses, ranking_of
from spark_nb.core.model.classifier import Classifier
from spark_nb.core.model.posterior import Posterior

BINS = 15
TOP_K = (2, 3, 5, 10)
_CONFIDENCE_BITS = 10


class Rows(NamedTuple):
    """Scored rows that have a label."""

    posterior: Posterior
    labels: list[str]  # the distinct true labels, some of which the model may lack
    codes: Ints  # each row's index in `labels`
    truth: Ints  # each row's class, or -1
    weights: Floats

    def take(self, rows: Ints) -> "Rows":
        return Rows(self.posterior.take(rows), self.labels, self.codes[rows], self.truth[rows], self.weights[rows])


class Confusion(dict[tuple[str, str], float]):
    """The weight of the rows, by true and predicted label."""

    def __missing__(self, pair: tuple[str, str]) -> float:
        return 0.0

    def __iadd__(self, other: "Confusion") -> "Confusion":
        for pair, weight in other.items():
            self[pair] += weight
        return self


@dataclass
class MetricSums:
    """All that the figures of a set of rows are computed from."""

    rows: int = 0
    confusion: Confusion = field(default_factory=Confusion)
    loss: float = 0.0
    squared_error: float = 0.0
    bins: Floats = field(default_factory=lambda: np.zeros((3, BINS)))  # weight, Σ top probability, and weight right
    top_k: Floats = field(default_factory=lambda: np.zeros(len(TOP_K)))
    abstained_rows: int = 0
    covered: Floats = field(default_factory=lambda: np.zeros(2))  # the weight that gets a label, and the right one
    ranking: ScoreHistogram = field(default_factory=ScoreHistogram)  # of the positive class
    confidence: ScoreHistogram = field(default_factory=ScoreHistogram)  # of the prediction being right

    def add(self, rows: Rows, classes: Classes, positive: int) -> None:
        posterior, labels, codes, truth, weights = rows
        probability, index, size = posterior.probability, np.arange(len(truth)), len(classes)
        self.rows += len(truth)
        pairs, inverse = np.unique(codes * size + posterior.predicted, return_inverse=True)
        for pair, weight in zip(pairs.tolist(), np.bincount(inverse, weights).tolist(), strict=True):
            if weight:
                self.confusion[labels[pair // size], classes.texts[pair % size]] += weight

        of_truth = np.where(truth >= 0, probability[index, truth], 0)
        self.loss += float(weights @ log_losses(of_truth))
        self.squared_error += weights @ (np.einsum("rk,rk->r", probability, probability) - 2 * of_truth + 1)
        likeliest = posterior.predicted if posterior.rule.picks_likeliest else probability.argmax(axis=1)
        top = probability[index, likeliest]
        bins = np.clip(np.ceil(top * BINS).astype(int) - 1, 0, BINS - 1)
        self.bins += [np.bincount(bins, weights * values, BINS) for values in (1, top, likeliest == truth)]
        if size == 2:
            self.ranking += ranking_of(posterior, truth, weights, positive)
        else:
            self.top_k += (weights * (truth >= 0)) @ (_ranks(posterior.relative, truth)[:, None] < TOP_K)

        right, confidence = posterior.predicted == truth, posterior.confidence
        with np.errstate(divide="ignore"):
            log_odds = np.log(confidence) - np.log1p(-confidence)
        self.confidence += ScoreHistogram.of(log_odds, right, weights, _CONFIDENCE_BITS)
        if (abstained := posterior.abstained) is not None:
            self.abstained_rows += int(abstained.sum())
            self.covered += weights @ ~abstained, weights @ (right & ~abstained)

    def __iadd__(self, other: "MetricSums") -> "MetricSums":
        for part in fields(self):
            total = getattr(self, part.name)
            total += getattr(other, part.name)
            setattr(self, part.name, total)
        return self

    def figures(self, model: Classifier, positive: int, wanted: float) -> dict[str, Any]:
        if not self.confusion:
            return {"rows_evaluated": self.rows}
        classes, total = model.classes, self.bins[0].sum()
        figures = {
            "rows_evaluated": self.rows,
            **self._class_figures(classes),
            "log_loss": float(self.loss / total),
            "ece": float(np.abs(self.bins[1] - self.bins[2]).sum() / total),
            "brier": float(self.squared_error / total / (2 if len(classes) == 2 else 1)),  # as in scikit-learn
            **{
                f"top_{k}_accuracy": float(n / total)
                for k, n in zip(TOP_K, self.top_k, strict=True)
                if k < len(classes)
            },
            **thresholds.coverage_figures(self.confidence, wanted),
        }
        if model.spec.min_confidence is not None:
            covered, right = self.covered.tolist()
            figures |= {"min_confidence": model.spec.min_confidence, "rows_below_min_confidence": self.abstained_rows}
            figures |= {"coverage": float(covered / total), "covered_accuracy": right / (covered or 1)}
        if (ranking := self.ranking).has_both:
            figures |= {"positive": classes.values[positive], "positive_share": float(ranking.positives.sum() / total)}
            figures |= {"roc_auc": ranking.roc_auc, "average_precision": ranking.average_precision}
            figures |= thresholds.threshold_figures(ranking, classes, positive, wanted)
        return figures

    def curves(self) -> dict[str, Any]:
        curves = {
            "reliability": [
                {"up_to": (index + 1) / BINS, "rows": _count(n), "confidence": top / n, "accuracy": right / n}
                for index, (n, top, right) in enumerate(self.bins.T.tolist())
                if n
            ],
            "accuracy_coverage": list(map(thresholds.coverage_point, self.confidence.curve("coverage"))),
        }
        if self.ranking.has_both:
            curves["precision_recall"] = list(map(thresholds.precision_point, self.ranking.curve("recall")))
            curves["positive_reliability"] = [row | {"rows": _count(row["rows"])} for row in self.ranking.reliability()]
        return curves

    def _class_figures(self, classes: Classes) -> dict[str, Any]:
        unknown = sorted({truth for truth, _ in self.confusion} - set(classes.texts))
        labels, order = [*classes.values, *unknown], {text: k for k, text in enumerate([*classes.texts, *unknown])}
        cells = sorted((order[truth], order[guess], weight) for (truth, guess), weight in self.confusion.items())
        truths, guesses, weights = map(np.array, zip(*cells, strict=True))
        totals = ClassTotals.of(truths, guesses, weights, len(labels))
        columns = (column.tolist() for column in (*totals[:2], totals.precision, totals.recall, totals.f1))
        return {
            "accuracy": totals.accuracy,
            "baseline_accuracy": totals.baseline_accuracy,
            "baseline_label": labels[totals.actual.argmax()],
            "macro_f1": totals.macro_f1,
            "per_class": [
                {"label": label, "rows": _count(actual), "precision": precision, "recall": recall, "f1": f1}
                for label, actual, predicted, precision, recall, f1 in zip(labels, *columns, strict=True)
                if actual or predicted
            ],
            "confusion": [{"label": labels[t], "predicted": labels[p], "rows": _count(n)} for t, p, n in cells],
        }


def _ranks(scores: Floats, truth: Ints) -> Ints:
    """How many classes come before each row's true one. Ties go to the first class, as in `probabilities`."""
    own = scores[np.arange(len(truth)), truth][:, None]
    ranks, level = (scores > own).sum(axis=1), scores == own
    if np.count_nonzero(level) > len(truth):
        ranks += (level & (np.arange(scores.shape[1]) < truth[:, None])).sum(axis=1)
    return ranks


def _count(weight: float) -> float:
    return int(weight) if weight.is_integer() and weight < 2**53 else weight
