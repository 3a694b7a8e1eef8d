"""Joint log scores to probabilities and decisions."""

import numpy as np
import pyarrow as pa

from spark_nb.core.arrays import Flags, Floats, Ints
from spark_nb.core.conversions import to_arrow
from spark_nb.core.model.decision import TIE, DecisionRule

FLOOR = -1e300  # stands for log 0 where a finite number is needed


class Posterior:
    def __init__(self, joint: Floats, log_prior: Floats, rule: DecisionRule | None, lengths: Floats) -> None:
        """Takes over `joint`, and overwrites it."""
        top = np.maximum.reduce(joint, axis=1, keepdims=True)
        self.possible = np.isfinite(top[:, 0])
        if np.count_nonzero(self.possible) < len(top):  # for one row, far quicker than `all`
            joint[~self.possible], top[~self.possible] = log_prior, log_prior.max()
        joint -= top
        self.relative, self.lengths = joint, lengths
        self.rule = rule or DecisionRule()
        self.explanation: pa.Array | None = None
        self._probability: Floats | None = None
        self._predicted: Ints | None = None

    def take(self, rows: Ints) -> "Posterior":
        return Posterior(self.relative[rows], np.zeros(self.relative.shape[1]), self.rule, self.lengths[rows])

    @property
    def probability(self) -> Floats:
        if self._probability is None:
            self._probability = odds = np.exp(self.relative)
            odds /= np.add.reduce(odds, axis=1, keepdims=True)
        return self._probability

    @property
    def predicted(self) -> Ints:
        """The class that the decision rule picks, whatever its confidence."""
        if self._predicted is None and self.rule.picks_likeliest:  # this needs no exponentials
            self._predicted = _first_true(self.relative >= -TIE)
        elif self._predicted is None:
            self._predicted = self.rule.predict(self.probability)
        return self._predicted

    @property
    def abstained(self) -> Flags | None:
        """Which rows are below the minimum confidence, and so get no label. None if there is no minimum."""
        return None if self.rule.min_confidence is None else self.rule.abstains(self.confidence)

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
        """Rows × count: the classes in falling order, and their probabilities. Ties go to the first class.

        The predicted class is always among them: where thresholds pick a less likely one, it takes the last place.
        """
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
        if count < scores.shape[1]:
            left_out = (classes != self.predicted[:, None]).all(axis=1)
            classes[left_out, -1] = self.predicted[left_out]
        return classes, np.take_along_axis(self.probability, classes, axis=1)

    def take_predicted(self, by_class: pa.Array) -> pa.Array:
        """For each row, the value of its predicted class, or null below the minimum confidence."""
        return by_class.take(to_arrow(self.predicted, null=self.abstained))

    def probability_map(self, labels: pa.Array, count: int) -> pa.Array:
        """For each row, a map from label to probability: of the `likeliest` classes, or of all if `count` is 0."""
        classes, probabilities = self.likeliest(min(count or len(labels), len(labels)))
        items = labels.take(to_arrow(classes.ravel())), to_arrow(probabilities.ravel())
        return pa.MapArray.from_arrays(row_offsets(probabilities), *items)


def _first_true(flags: Flags) -> Ints:
    """For each row, which must have one. `argmax` is ten times as slow where the columns are contiguous."""
    if flags.flags.c_contiguous:
        return flags.argmax(axis=1)
    width = flags.shape[1]
    falling = np.arange(width, 0, -1, dtype=np.min_scalar_type(width))
    return width - (flags * falling).max(axis=1).astype(np.int64)


def row_offsets(matrix: Floats) -> pa.Array:
    """Where each row starts in the flattened matrix, as an Arrow list needs it."""
    return to_arrow(np.arange(0, matrix.size + 1, matrix.shape[1], dtype=np.int32))
