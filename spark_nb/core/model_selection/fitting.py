"""Fits a temperature, or a weight for each component, and class offsets, by minimising the held-out log loss."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
from scipy.linalg import solve_triangular
from scipy.optimize import minimize

from spark_nb.core.arrays import Flags, Floats
from spark_nb.core.model.calibration import Calibration, column_key
from spark_nb.core.model_selection.folds import ComponentScores, OutOfFoldScores

_NOISE = 1e-4  # the share of labels taken to be random, so that a few absurd scores cannot decide the fit
_LOWEST = -1e12  # stands for log 0
# The spreads of Gaussian priors, which matter only for few rows.
_LOG_T_SPREAD, _POWER_SPREAD, _OFFSET_SPREAD, _WEIGHT_SPREAD = 3.0, 0.5, 1.0, 0.5
_ROWS_FOR_INFLUENCE = 5000
_SPLITS, _LARGE = 5, 1 << 22  # for cross-fitting. Past that many scores, two splits are enough

Scoring = Callable[[Floats], tuple[Floats, Callable[[Floats], Floats]]]


class Fit(NamedTuple):
    calibration: Calibration
    held: OutOfFoldScores  # cross-fitted: no row had a say in the numbers that score it


def fit_temperature(held: OutOfFoldScores, classes: Sequence[str], with_offsets: bool) -> Calibration:
    """Without offsets, the predicted class never changes."""
    held = held.take(_usable(held))
    if not len(held.truth):
        return Calibration()
    relative = np.maximum(held.scores - held.scores.max(axis=1, keepdims=True), _LOWEST)
    typical = np.average(np.log(held.lengths), weights=held.weights)
    log_length = np.log(held.lengths) - typical  # centred, so that T and g do not pull against each other
    spreads = np.array([_LOG_T_SPREAD, _POWER_SPREAD, *[_OFFSET_SPREAD] * (len(classes) * with_offsets)])

    def scoring(x: Floats) -> tuple[Floats, Callable[[Floats], Floats]]:
        scaled = relative * np.exp(-x[0] - x[1] * log_length)[:, None]

        def gradient(slopes: Floats) -> Floats:
            by_scale = -np.einsum("rk,rk->r", slopes, scaled)
            return np.array([by_scale.sum(), by_scale @ log_length, *(slopes.sum(axis=0) if with_offsets else ())])

        return scaled + (x[2:] if with_offsets else 0), gradient

    loss = _penalised_loss(scoring, held, spreads, np.zeros(len(spreads)))
    starts = (np.pad([log_t], (0, len(spreads) - 1)) for log_t in (-3.0, -1.0, 1.0, 3.0, 5.0))
    bounds = [(-8, 16), (-1, 2), *[(-20, 20)] * (len(spreads) - 2)]
    x = _minimise(loss, min(starts, key=lambda x: loss(x)[0]), bounds)
    offsets = dict(zip(classes, x[2:].tolist(), strict=False))
    return Calibration(float(np.exp(x[0] - x[1] * typical)), float(x[1]), offsets)


def fit_with_offsets(held: OutOfFoldScores, classes: Sequence[str]) -> Fit:
    scores = held.scores.copy()
    for rows in _splits(held.scores):
        scores[rows] = held.take(rows).under(fit_temperature(held.take(~rows), classes, True), classes).scores
    return Fit(fit_temperature(held, classes, True), held._replace(scores=scores))


def fit_weights(components: ComponentScores, classes: Sequence[str], around: Calibration | None = None) -> Fit:
    """The penalty pulls the weights toward those of `around`, or else toward 0. The problem is all but convex."""
    prior, features = components.prior, components.scores
    count, usable = features.shape[2], _usable(prior)
    deviations = np.sqrt(np.einsum("rkc,rkc->c", features, features, dtype=np.float64) / features[..., 0].size)
    spreads = _WEIGHT_SPREAD / np.where(components.standardised & (deviations > 0), deviations, 1)
    spreads = np.append(spreads, np.full(len(classes), _OFFSET_SPREAD))
    centre = np.pad(weight_vector(components, around or Calibration()), (0, len(classes)))

    def solve(weights: Floats, start: Floats) -> Floats:
        """L-BFGS, in coordinates in which the components, which are strongly correlated, are not."""
        rows = prior._replace(weights=weights)
        whiten, by_offset = _preconditioner(features, _scores(components, start), weights, spreads)

        def scoring(x: Floats) -> tuple[Floats, Callable[[Floats], Floats]]:
            def gradient(slopes: Floats) -> Floats:
                return np.append(slopes.astype(np.float32).ravel() @ features.reshape(-1, count), slopes.sum(axis=0))

            return _scores(components, x), gradient

        loss = _penalised_loss(scoring, rows, spreads, centre)

        def moved(step: Floats) -> Floats:
            return start + np.append(whiten @ step[:count], by_offset * step[count:])

        def whitened(step: Floats) -> tuple[float, Floats]:
            value, slope = loss(moved(step))
            return value, np.append(slope[:count] @ whiten, by_offset * slope[count:])

        return moved(_minimise(whitened, np.zeros(len(start)), None))

    weights, scores = prior.weights * usable, prior.scores.copy()
    best = solve(weights, centre)
    for rows in _splits(features):
        scores[rows] = _scores(components, solve(weights * ~rows, best))[rows]
    named: dict[str, dict[str, float]] = {}
    for (key, name), weight in zip(components.names, best.tolist(), strict=False):
        named.setdefault(key, {})[name] = weight
    offsets = dict(zip(classes, best[count:].tolist(), strict=True))
    fitted = Calibration(offsets=offsets, weights=named, influence=_influence(components, best))
    return Fit(fitted, prior._replace(scores=scores))


def _influence(components: ComponentScores, weights: Floats) -> dict[str, float]:
    """For each column, the root mean square of what it adds to the log-odds of one class against another."""
    columns: dict[str, list[int]] = {}
    for index, (key, name) in enumerate(components.names):
        columns.setdefault(column_key(key, name), []).append(index)
    scores, classes = components.scores[:_ROWS_FOR_INFLUENCE], components.scores.shape[1]
    pairwise = 2 * classes / max(classes - 1, 1)  # the mean squared difference, over the variance
    return {
        name: float(np.sqrt(pairwise * np.mean((scores[..., own] @ weights[own]) ** 2)))
        for name, own in columns.items()
    }


def weight_vector(components: ComponentScores, calibration: Calibration) -> Floats:
    return np.array([calibration.weights.get(key, {}).get(name, 0.0) for key, name in components.names])


def weighted_scores(components: ComponentScores, calibration: Calibration, classes: Sequence[str]) -> OutOfFoldScores:
    x = np.append(weight_vector(components, calibration), calibration.offsets_of(classes))
    return components.prior._replace(scores=_scores(components, x))


def _scores(components: ComponentScores, x: Floats) -> Floats:
    """`x` is the weights and then the offsets. A row with no evidence gets the prior."""
    prior, features, count = components.prior, components.scores, components.scores.shape[2]
    sums = (features.reshape(-1, count) @ x[:count].astype(np.float32)).reshape(prior.scores.shape) + x[count:]
    return prior.scores + sums * (prior.lengths[:, None] > 0)


def _penalised_loss(
    scoring: Scoring, held: OutOfFoldScores, spreads: Floats, centre: Floats
) -> Callable[[Floats], tuple[float, Floats]]:
    """The mean log loss and its gradient. `scoring` gives the scores, and how their slopes carry back."""
    rows, total = np.arange(len(held.truth)), held.weights.sum() or 1.0

    def loss(x: Floats) -> tuple[float, Floats]:
        scores, gradient = scoring(x)
        p = _softmax(scores)
        right = (1 - _NOISE) * p[rows, held.truth]
        noisy = right + _NOISE / p.shape[1]
        p[rows, held.truth] -= 1
        p *= (held.weights * right / noisy)[:, None]  # now the loss's derivative by each score
        value = (((x - centre) / spreads) ** 2).sum() / 2 - held.weights @ np.log(noisy)
        return value / total, (gradient(p) + (x - centre) / spreads**2) / total

    return loss


def _minimise(loss: Callable[[Floats], tuple[float, Floats]], start: Floats, bounds: object) -> Floats:
    options = {"maxiter": 100, "ftol": 1e-7, "maxcor": 30}
    return minimize(loss, start, jac=True, method="L-BFGS-B", bounds=bounds, options=options).x


def _preconditioner(features: Floats, scores: Floats, weights: Floats, spreads: Floats) -> tuple[Floats, Floats]:
    """The inverse square root of the loss's curvature: a matrix for the weights, and a diagonal for the offsets."""
    count, total, p = features.shape[2], weights.sum() or 1.0, _softmax(scores)
    curvature = np.diag(spreads[:count] ** -2.0)
    step = max(1, (1 << 20) // features[0].size)
    for start in range(0, len(features), step):
        rows = slice(start, start + step)
        centred = features[rows] - np.einsum("rk,rkc->rc", p[rows], features[rows])[:, None]
        centred *= np.sqrt(p[rows] * weights[rows, None])[:, :, None]
        curvature += centred.reshape(-1, count).T @ centred.reshape(-1, count)
    curvature[np.diag_indices(count)] *= 1 + 1e-9
    whiten = solve_triangular(np.linalg.cholesky(curvature / total).T, np.eye(count))
    return whiten, ((weights @ (p * (1 - p)) + spreads[count:] ** -2.0) / total) ** -0.5


def _softmax(scores: Floats) -> Floats:
    p = np.exp(scores - scores.max(axis=1, keepdims=True))
    p /= p.sum(axis=1, keepdims=True)
    return p


def _usable(held: OutOfFoldScores) -> Flags:
    """The rows that have evidence, and whose class the other folds know."""
    return (held.lengths > 0) & np.isfinite(held.scores[np.arange(len(held.truth)), held.truth])


def _splits(scores: Floats) -> list[Flags]:
    """Consecutive blocks of rows. They follow the folds, and so each has its share of a repeated row's copies."""
    count = _SPLITS if scores.size <= _LARGE else 2
    return [np.arange(len(scores)) * count // len(scores) == split for split in range(count)]
