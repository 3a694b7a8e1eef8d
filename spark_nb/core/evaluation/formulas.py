"""The formula of each metric, which tuning and evaluation share."""

from typing import NamedTuple

import numpy as np

from spark_nb.core.arrays import Floats, Ints
from spark_nb.core.evaluation.curves import ScoreHistogram
from spark_nb.core.model.posterior import Posterior
from spark_nb.core.stats.moments import ratio

_LEAST_PROBABILITY = 1e-15  # as in MLlib, so that one confident mistake cannot make the log loss infinite
LOWER_IS_BETTER = ("log_loss", "brier", "ece")
RANKING = ("roc_auc", "average_precision")


class ClassTotals(NamedTuple):
    """For each class, the weight of the rows that have it, that are predicted to, and both."""

    actual: Floats
    predicted: Floats
    hits: Floats

    @classmethod
    def of(cls, truth: Ints, predicted: Ints, weights: Floats, classes: int) -> "ClassTotals":
        parts = (truth, weights), (predicted, weights), (truth, weights * (truth == predicted))
        return cls(*(np.bincount(indices, amounts, classes).astype(float) for indices, amounts in parts))

    @property
    def accuracy(self) -> float:
        return float(self.hits.sum() / self.actual.sum())

    @property
    def baseline_accuracy(self) -> float:
        """The accuracy of always predicting the largest class."""
        return float(self.actual.max() / self.actual.sum())

    @property
    def precision(self) -> Floats:
        return ratio(self.hits, self.predicted)

    @property
    def recall(self) -> Floats:
        return ratio(self.hits, self.actual)

    @property
    def f1(self) -> Floats:
        return ratio(self.hits, (self.actual + self.predicted) / 2)

    @property
    def macro_f1(self) -> float:
        """The mean over the classes that occur or are predicted, as in scikit-learn."""
        return float(self.f1[self.actual + self.predicted > 0].mean())


def log_losses(probability_of_truth: Floats) -> Floats:
    return -np.log(np.maximum(probability_of_truth, _LEAST_PROBABILITY))


def ranking_of(posterior: Posterior, truth: Ints, weights: Floats, positive: int) -> ScoreHistogram:
    """The log-odds of the positive class, of two."""
    log_odds = posterior.relative[:, positive] - posterior.relative[:, 1 - positive]
    return ScoreHistogram.of(log_odds, truth == positive, weights)


def posterior_of(scores: Floats) -> Posterior:
    """The posterior of rows × classes of log scores, which are left as they are."""
    return Posterior(np.array(scores, np.float64, order="K"), np.zeros(scores.shape[1]), None, np.ones(len(scores)))


def compute_metric(metric: str, scores: Floats, truth: Ints, weights: Floats, positive: int = 1) -> float:
    """A figure of `evaluate`, by its name there, from rows × classes of log scores."""
    if metric in ("accuracy", "macro_f1", "baseline_accuracy"):
        return float(getattr(ClassTotals.of(truth, scores.argmax(axis=1), weights, scores.shape[1]), metric))
    posterior = posterior_of(scores)
    if metric == "log_loss":
        return float(np.average(log_losses(posterior.probability[np.arange(len(truth)), truth]), weights=weights))
    ranking = ranking_of(posterior, truth, weights, positive)
    return float(getattr(ranking, metric)) if ranking.has_both else 0.0
