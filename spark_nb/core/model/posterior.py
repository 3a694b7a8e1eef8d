"""Joint log scores to probabilities and decisions."""

import numpy as np
import pyarrow as pa

from spark_nb.core.arrays import Floats, Ints

TIE = 1e-11  # probabilities this close, relatively, differ only by the order in which their terms were summed
FLOOR = -1e300  # stands for log 0 where a finite number is needed


class Posterior:
    def __init__(self, joint: Floats, log_prior: Floats, thresholds: Floats | None, lengths: Floats) -> None:
        """Takes over `joint`, and overwrites it."""
        top = np.maximum.reduce(joint, axis=1, keepdims=True)
        self.possible = np.isfinite(top[:, 0])
        if not self.possible.all():
            joint[~self.possible], top[~self.possible] = log_prior, log_prior.max()
        joint -= top
        self.relative, self.lengths, self._thresholds = joint, lengths, thresholds
        self.explanation: pa.Array | None = None
        self._probability: Floats | None = None
        self._predicted: Ints | None = None

    @property
    def probability(self) -> Floats:
        if self._probability is None:
            self._probability = odds = np.exp(self.relative)
            odds /= np.add.reduce(odds, axis=1, keepdims=True)
        return self._probability

    @property
    def predicted(self) -> Ints:
        if self._predicted is None and self._thresholds is not None:
            merit = self._scaled(self._thresholds)
            self._predicted = (merit >= merit.max(axis=1, keepdims=True) * (1 - TIE)).argmax(axis=1)
        elif self._predicted is None:
            self._predicted = (self.relative >= -TIE).argmax(axis=1)
        return self._predicted

    @property
    def runner_up(self) -> Ints:
        """The likeliest class beside the predicted one, or that one if it is the only class."""
        others = np.maximum(self.relative, FLOOR)
        others[np.arange(len(others)), self.predicted] = -np.inf
        return others.argmax(axis=1)

    @property
    def confidence(self) -> Floats:
        """The probability of the predicted class."""
        return self.probability[np.arange(len(self.predicted)), self.predicted]

    @property
    def raw(self) -> Floats:
        """Log scores whose softmax is the probability, comparable between rows.

        The likeliest class has 0. With two classes they are ∓ half the log-odds instead, because Spark's
        binary evaluator ranks rows by the second score alone.
        """
        raw = np.maximum(self.relative, FLOOR)
        return raw - raw.mean(axis=1, keepdims=True) if raw.shape[1] == 2 else raw

    def likeliest(self, count: int) -> tuple[Ints, Floats]:
        """Rows × count: the classes in falling order, and their probabilities. Ties go to the first class."""
        scores = np.ascontiguousarray(self.relative)
        if scores.shape[1] <= 4 * count:
            classes = np.argsort(-scores, axis=1, kind="stable")[:, :count]
        else:
            bar = np.partition(scores, -count, axis=1)[:, [-count]]
            above, level = scores > bar, scores == bar
            level &= level.cumsum(axis=1, dtype=np.int32) <= count - above.sum(axis=1, keepdims=True)
            chosen = np.nonzero(above | level)[1].reshape(-1, count)
            order = np.argsort(-np.take_along_axis(scores, chosen, axis=1), axis=1, kind="stable")
            classes = np.take_along_axis(chosen, order, axis=1)
        return classes, np.take_along_axis(self.probability, classes, axis=1)

    def _scaled(self, thresholds: Floats) -> Floats:
        with np.errstate(divide="ignore", invalid="ignore", over="ignore"):
            return np.where(self.probability > 0, self.probability / thresholds, 0)
