"""Ranking figures and thresholds, from a histogram of log-odds that adds up across partitions."""

import math
from collections.abc import Iterable
from decimal import ROUND_FLOOR, Context
from typing import Any, NamedTuple

import numpy as np

from spark_nb.core.arrays import Flags, Floats, run_starts

_LIMIT = 2.0**40
_CURVE_POINTS = 200
_MARGIN = 1e-9  # how far a threshold stays from every row, in log-odds, so that rounding moves no row across it
_ROUNDING = 1e-14  # the same as a share of the probability, which matters close to 1
_SMALLEST = 1e-300
_LOW_EDGES = np.array([1e-4, 3e-4, 0.001, 0.003, 0.01, 0.03, 0.1, 0.2, 0.3, 0.4])
_RELIABILITY_EDGES = np.array([*_LOW_EDGES, 0.5, *(1 - _LOW_EDGES[::-1]), 1.0])


class Cut(NamedTuple):
    """A split of the rows at some log-odds, with the figures of the rows above it."""

    below: float  # the highest log-odds of a row under the cut
    above: float  # the lowest log-odds of a row over it
    precision: float
    recall: float
    coverage: float

    @property
    def probability(self) -> float | None:
        """A short decimal that, as a threshold, makes exactly this split. None where probabilities round to 0 or 1."""
        low = float(sigmoid(self.below + _MARGIN)) * (1 + _ROUNDING)
        high = float(sigmoid(self.above - _MARGIN)) * (1 - _ROUNDING)
        if self.below == -math.inf and high < _SMALLEST:
            return 0.0
        return _short_decimal(max(low, _SMALLEST), high)

    @property
    def odds_against(self) -> float | None:
        """The other class's threshold that makes this split beside a threshold of 1. It works close to certainty."""
        if self.below < 0:
            return None
        return _short_decimal(max(math.exp(_MARGIN - self.above), _SMALLEST), math.exp(-_MARGIN - self.below))


class ScoreHistogram(NamedTuple):
    """Each array has an entry for each bin that holds a row, in rising order."""

    edges: Floats = np.zeros(0)
    lowest: Floats = np.zeros(0)  # the log-odds of the bin's lowest row
    highest: Floats = np.zeros(0)
    positives: Floats = np.zeros(0)
    negatives: Floats = np.zeros(0)

    @classmethod
    def of(cls, log_odds: Floats, positive: Flags, weights: Floats | None = None, bits: int = 12) -> "ScoreHistogram":
        """A bin is 2^-bits of its log-odds wide, so confident rows stay apart where probabilities round to 1."""
        weights = np.ones(len(log_odds)) if weights is None else weights
        counted = weights > 0
        log_odds, positive, weights = np.clip(log_odds[counted], -_LIMIT, _LIMIT), positive[counted], weights[counted]
        width = np.ldexp(1.0, np.maximum(np.frexp(log_odds)[1], -3) - 1 - bits)
        edges = np.floor(log_odds / width) * width
        return cls(edges, log_odds, log_odds, weights * positive, weights * ~positive)._binned("quicksort")

    def __add__(self, other: Any) -> "ScoreHistogram":
        return ScoreHistogram(*map(np.concatenate, zip(self, other, strict=True)))._binned("stable")

    @property
    def has_both(self) -> bool:
        return bool(self.positives.any() and self.negatives.any())

    @property
    def roc_auc(self) -> float:
        """Rows in one bin count as tied."""
        positives, negatives = self.positives / self.positives.sum(), self.negatives / self.negatives.sum()
        return float(positives @ (negatives.cumsum() - negatives / 2))

    @property
    def average_precision(self) -> float:
        return float(self.positives / self.positives.sum() @ self._figures()[0])

    def cuts_reaching(self, precision: float, most: str = "recall") -> Iterable[Cut]:
        """The cuts with at least this precision, those with the most "recall" or "coverage" first."""
        reaching = self._figures()[0] >= precision * (1 - 1e-12)
        return self._cuts(np.flatnonzero(reaching & (self.positives > 0) if most == "recall" else reaching))

    def curve(self, along: str) -> list[Cut]:
        """Cuts that a probability can make, evenly spaced in "recall" or "coverage", the fewest rows first."""
        _, recall, coverage = self._figures()
        rising = (recall if along == "recall" else coverage)[::-1]
        chosen = np.searchsorted(rising, np.linspace(0, rising[-1], _CURVE_POINTS + 1).clip(_SMALLEST))
        cuts = [cut for cut in self._cuts(len(rising) - 1 - np.unique(chosen)) if cut.probability is not None]
        return cuts or list(self._cuts([0]))

    def reliability(self) -> list[dict[str, float]]:
        """Stated probability against the share of positives, in bins that narrow towards 0 and 1."""
        probability, rows = sigmoid((self.lowest + self.highest) / 2), self.positives + self.negatives
        bins, size = np.searchsorted(_RELIABILITY_EDGES, probability), len(_RELIABILITY_EDGES)
        sums = (np.bincount(bins, values, size).tolist() for values in (rows, rows * probability, self.positives))
        return [
            {"up_to": round(edge, 4), "rows": total, "probability": stated / total, "share": found / total}
            for edge, total, stated, found in zip(_RELIABILITY_EDGES.tolist(), *sums, strict=True)
            if total
        ]

    def _figures(self) -> tuple[Floats, Floats, Floats]:
        """The precision, recall and coverage of the cut under each bin."""
        hits, rows = (values[::-1].cumsum()[::-1] for values in (self.positives, self.positives + self.negatives))
        return hits / rows, hits / (hits[0] or 1), rows / rows[0]

    def _cuts(self, bins: Iterable[int]) -> Iterable[Cut]:
        columns = np.append(-np.inf, self.highest[:-1]), self.lowest, *self._figures()
        return (Cut(*(float(column[index]) for column in columns)) for index in bins)

    def _binned(self, sort: Any) -> "ScoreHistogram":
        if not len(self.edges):
            return self
        order = np.argsort(self.edges, kind=sort)
        starts, combiners = run_starts(self.edges[order]), (np.minimum, np.minimum, np.maximum, np.add, np.add)
        return ScoreHistogram(*(how.reduceat(part[order], starts) for how, part in zip(combiners, self, strict=True)))


def sigmoid(log_odds: Any) -> Any:
    return np.exp(-np.logaddexp(0, -log_odds))


def _short_decimal(low: float, high: float) -> float | None:
    """`high` rounded down to six significant digits, or to as many more as keep it above `low`."""
    if high <= low:
        return None
    rounded = (float(Context(digits, ROUND_FLOOR).create_decimal(high)) for digits in range(6, 18))
    return next((number for number in rounded if number > low), None)
