"""How candidates are judged against each other, on the same held-out rows."""

from collections.abc import Iterable
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from spark_nb.core.arrays import Floats
from spark_nb.core.evaluation.formulas import LOWER_IS_BETTER, RANKING, compute_metric, log_losses, posterior_of
from spark_nb.core.inspection.wording import counted
from spark_nb.core.model.calibration import Calibration
from spark_nb.core.model_selection.fitting import fit_temperature, fit_with_offsets
from spark_nb.core.model_selection.folds import Folds, OutOfFoldScores
from spark_nb.core.settings import named
from spark_nb.core.spec import Spec
from spark_nb.errors import InputError

_SCORES_FOR_A_QUICK_FIT = 1 << 17
_CHANCE_GAIN = 0.5  # in log-likelihood: what fitting a temperature gains on average where none is needed
_BLOCKS = 10  # of rows, over which the standard error of a metric is taken
_NO_ROWS = OutOfFoldScores(np.zeros((0, 0)), np.zeros(0), np.zeros(0, int), np.zeros(0))


class Candidate(NamedTuple):
    spec: Spec
    calibration: Calibration
    held: OutOfFoldScores  # as it scores rows that had no say in its counts or in its fitted numbers
    score: float  # the metric

    @property
    def description(self) -> str:
        if not self.calibration.weights:
            return "calibrated" if self.calibration.applied else "plain"
        return f"weighted, {counted(pairs, 'pair')}" if (pairs := len(self.spec.interactions)) else "weighted"


class Judge:
    def __init__(self, folds: Folds, metric: str, positive: int = 1) -> None:
        self.classes, self.metric, self._positive, self._rows = folds.classes.texts, metric, positive, folds.row_count
        if metric in RANKING and len(self.classes) != 2:
            raise InputError(
                f"{named('tune_metric')} {metric} needs two classes, and the rows have {len(self.classes)}; "
                "use log_loss or macro_f1"
            )
        with np.errstate(divide="ignore"):
            prior = np.log(np.bincount(folds.truth, folds.weights, len(self.classes)))
        self.baseline = compute_metric(
            metric, np.tile(prior, (len(folds.truth), 1)), folds.truth, folds.weights, positive
        )

    def candidate(self, spec: Spec, calibration: Calibration, held: OutOfFoldScores) -> Candidate:
        return Candidate(spec, replace(calibration, held_out_rows=self._rows), held, self._measure(held))

    def rank(self, folds: Folds, specs: Iterable[Spec]) -> list[Candidate]:
        """Plain models, best first. Only the best keeps its held-out scores."""
        ranked: list[Candidate] = []
        for spec in specs:
            candidate = self.candidate(spec, Calibration(), held := folds.score(spec))
            if self.metric == "log_loss":  # uncalibrated, it would measure overconfidence alone
                few = held.take(slice(1 + _SCORES_FOR_A_QUICK_FIT // len(self.classes)))
                quick = held.under(fit_temperature(few, self.classes, with_offsets=False), self.classes)
                candidate = candidate._replace(score=min(candidate.score, self._measure(quick)))
            best, *others = self.sort([*ranked, candidate])
            ranked = [best, *(other._replace(held=_NO_ROWS) for other in others)]
        return ranked

    def sort(self, candidates: Iterable[Candidate]) -> list[Candidate]:
        return sorted(candidates, key=lambda candidate: round(-self._merit(candidate.score), 12))

    def calibrate(self, plain: Candidate) -> Candidate:
        """The plain model with the fullest calibration that lowers its log loss and does its metric no harm.

        Offsets move decisions, so they must not lower the metric at all. If nothing helps, the model stays as it is.
        """
        best = self.candidate(plain.spec, Calibration(), plain.held)
        temperature = fit_temperature(plain.held, self.classes, with_offsets=False)
        scaled = self.candidate(plain.spec, temperature, plain.held.under(temperature, self.classes))
        gain, error = self._gain(scaled, best)
        if self._loss_gain(scaled, best)[0] * plain.held.weights.sum() > _CHANCE_GAIN and gain >= -error - 1e-12:
            best = scaled
        shifted = self.candidate(plain.spec, *fit_with_offsets(plain.held, self.classes))
        gain, error = self._loss_gain(shifted, best)
        return shifted if gain > error and self._gain(shifted, best)[0] >= -1e-12 else best

    def beats(self, challenger: Candidate, incumbent: Candidate, clearly: bool = False) -> bool:
        """Whether it is better by more than chance, in the metric or in log loss, and not clearly worse in the metric.

        Log loss has a say because it is far less noisy than a count of right answers.
        """
        (gain, error), (loss_gain, loss_error) = (
            self._gain(challenger, incumbent),
            self._loss_gain(challenger, incumbent),
        )
        if clearly:
            return gain > 2 * error or (loss_gain > 2 * loss_error and gain >= -error)
        return gain > 2 * error or (loss_gain > loss_error and gain >= -2 * error)

    def _measure(self, held: OutOfFoldScores) -> float:
        return compute_metric(self.metric, held.scores, held.truth, held.weights, self._positive)

    def _merit(self, score: float) -> float:
        return -score if self.metric in LOWER_IS_BETTER else score

    def _gain(self, one: Candidate, other: Candidate) -> tuple[float, float]:
        """In the metric, with its standard error."""
        if self.metric == "log_loss":
            return self._loss_gain(one, other)
        if self.metric == "accuracy":
            right = [(held.scores.argmax(axis=1) == held.truth) * 1.0 for held in (one.held, other.held)]
            return _mean_and_error(right[0] - right[1], one.held.weights)
        others = (np.arange(len(one.held.truth)) % _BLOCKS != block for block in range(_BLOCKS))
        gains = [self._measure(one.held.take(rows)) - self._measure(other.held.take(rows)) for rows in others]
        return one.score - other.score, float(np.std(gains) * np.sqrt(_BLOCKS - 1))  # the jackknife

    def _loss_gain(self, one: Candidate, other: Candidate) -> tuple[float, float]:
        rows, truth = np.arange(len(one.held.truth)), one.held.truth
        ours, theirs = (
            log_losses(posterior_of(held.scores).probability[rows, truth]) for held in (one.held, other.held)
        )
        return _mean_and_error(theirs - ours, one.held.weights)


def _mean_and_error(values: Floats, weights: Floats) -> tuple[float, float]:
    mean = float(np.average(values, weights=weights))
    return mean, float(np.sqrt(weights @ (values - mean) ** 2) / weights.sum())
