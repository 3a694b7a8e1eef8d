"""Probabilities that can be trusted: score / (T · length^g) + an offset for each class, fitted on held-out rows."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Any, NamedTuple

import numpy as np

from spark_nb.core.arrays import Floats, Ints
from spark_nb.core.ids import now

_NOISE = 1e-4  # the share of labels taken to be random, so that a few absurd scores cannot decide the fit
_LOWEST = -1e12  # stands for log 0
_LOG_T_SPREAD, _POWER_SPREAD, _OFFSET_SPREAD = 3.0, 0.5, 1.0  # Gaussian priors, which matter only for few rows


@dataclass(frozen=True)
class Calibration:
    temperature: float
    length_power: float
    offsets: dict[str, float]  # by label. A class that came with a later update has none
    held_out_rows: int
    fitted: str = field(default_factory=now)
    updates_since: int = 0

    def scale(self, lengths: Floats) -> Floats:
        return np.maximum(lengths, 1) ** -self.length_power / self.temperature

    def offsets_of(self, classes: Sequence[str]) -> Floats:
        return np.array([self.offsets.get(label, 0.0) for label in classes])

    @property
    def facts(self) -> dict[str, Any]:
        days = (datetime.now(UTC) - datetime.fromisoformat(self.fitted)).total_seconds() / 86400
        return {name: value for name, value in vars(self).items() if name != "offsets"} | {"age_days": round(days, 1)}


class OutOfFoldScores(NamedTuple):
    """Rows as a model that never saw them scores them."""

    scores: Floats  # rows × classes
    lengths: Floats
    truth: Ints
    weights: Floats

    def take(self, rows: Any) -> "OutOfFoldScores":
        return OutOfFoldScores(self.scores[rows], self.lengths[rows], self.truth[rows], self.weights[rows])

    def under(self, calibration: Calibration, classes: Sequence[str]) -> "OutOfFoldScores":
        scores = self.scores * calibration.scale(self.lengths)[:, None] + calibration.offsets_of(classes)
        return self._replace(scores=np.where(self.lengths[:, None] > 0, scores, self.scores))


def fit_calibration(held: OutOfFoldScores, classes: Sequence[str], with_offsets: bool) -> Calibration:
    """Minimises the log loss. Without offsets, the predicted class never changes."""
    from scipy.optimize import minimize

    count = len(held.truth)
    held = held.take((held.lengths > 0) & np.isfinite(held.scores[np.arange(count), held.truth]))
    if not len(held.truth):
        return Calibration(1.0, 0.0, {}, count)
    relative = np.maximum(held.scores - held.scores.max(axis=1, keepdims=True), _LOWEST)
    rows, weights = np.arange(len(relative)), held.weights / held.weights.mean()
    typical = np.average(np.log(held.lengths), weights=weights)
    log_length = np.log(held.lengths) - typical  # centred, so that T and g do not pull against each other
    spreads = np.array([_LOG_T_SPREAD, _POWER_SPREAD, *[_OFFSET_SPREAD] * (len(classes) * with_offsets)])

    def loss(x: Floats) -> tuple[float, Floats]:
        scaled = relative * np.exp(-x[0] - x[1] * log_length)[:, None]
        p = np.exp(scaled + x[2:] if with_offsets else scaled)
        p /= p.sum(axis=1, keepdims=True)
        right = (1 - _NOISE) * p[rows, held.truth]
        noisy = right + _NOISE / len(classes)
        p[rows, held.truth] -= 1
        p *= (weights * right / noisy)[:, None]  # now the loss's derivative by each score
        by_scale = -np.einsum("rk,rk->r", p, scaled)
        slope = np.array([by_scale.sum(), by_scale @ log_length, *(p.sum(axis=0) if with_offsets else ())])
        value = ((x / spreads) ** 2).sum() / 2 - weights @ np.log(noisy)
        return value / len(rows), (slope + x / spreads**2) / len(rows)

    starts = (np.pad([log_t], (0, len(spreads) - 1)) for log_t in (-3.0, -1.0, 1.0, 3.0, 5.0))
    bounds = [(-8, 16), (-1, 2), *[(-20, 20)] * (len(spreads) - 2)]
    start = min(starts, key=lambda x: loss(x)[0])
    x = minimize(loss, start, jac=True, method="L-BFGS-B", bounds=bounds, options={"maxiter": 100}).x
    offsets = dict(zip(classes, x[2:].tolist(), strict=False))
    return Calibration(float(np.exp(x[0] - x[1] * typical)), float(x[1]), offsets, count)
