"""How well the scores of a two-class model rank its rows, from a histogram that adds up."""

from typing import Any, NamedTuple

import numpy as np

from spark_nb.core.arrays import Flags, Floats

_BITS = 12  # a bin is 1/4096 of its log-odds wide, so confident rows stay apart where probabilities round to 1
_LIMIT = 2.0**40
_CURVE_POINTS = 200


class ScoreHistogram(NamedTuple):
    log_odds: Floats = np.zeros(0)  # the lower edge of each bin that holds a row, rising
    positives: Floats = np.zeros(0)
    negatives: Floats = np.zeros(0)

    @classmethod
    def of(cls, log_odds: Floats, positive: Flags) -> "ScoreHistogram":
        log_odds = np.clip(log_odds, -_LIMIT, _LIMIT)
        width = np.ldexp(1.0, np.maximum(np.frexp(log_odds)[1], -3) - 1 - _BITS)
        return cls(np.floor(log_odds / width) * width, positive * 1.0, ~positive * 1.0).plus(cls())

    def plus(self, other: "ScoreHistogram") -> "ScoreHistogram":
        edges, positives, negatives = map(np.concatenate, zip(self, other, strict=True))
        edges, bins = np.unique(edges, return_inverse=True)
        return ScoreHistogram(edges, *(np.bincount(bins, rows).astype(np.float64) for rows in (positives, negatives)))

    def to_report(self, wanted_precision: float) -> dict[str, Any]:
        """Rows in one bin count as tied. Nothing, unless both classes occur."""
        edges, positives, negatives = (values[::-1] for values in self)
        if not (positives.any() and negatives.any()):
            return {}
        hits, alarms = positives.cumsum(), negatives.cumsum()
        precision, recall = hits / (hits + alarms), hits / hits[-1]

        def point(at: int) -> dict[str, float]:
            figures = np.exp(-np.logaddexp(0, -edges[at])), edges[at], precision[at], recall[at]
            return dict(zip(("probability", "log_odds", "precision", "recall"), map(float, figures), strict=True))

        reaching = np.flatnonzero((precision >= wanted_precision) & (positives > 0))
        shown = np.unique(np.searchsorted(recall, np.linspace(0, 1, _CURVE_POINTS + 1)[1:]))
        return {
            "roc_auc": float(negatives @ (hits - positives / 2) / hits[-1] / alarms[-1]),
            "average_precision": float(positives @ precision / hits[-1]),
            "wanted_precision": wanted_precision,
            "threshold": point(reaching[-1]) if len(reaching) else None,
            "precision_recall": list(map(point, shown)),
        }
