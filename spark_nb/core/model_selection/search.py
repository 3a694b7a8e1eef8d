"""Which settings to try, how well each does on held-out rows, and the calibration of the best."""

import os
from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from itertools import product
from typing import Any, NamedTuple

import numpy as np

from spark_nb.core.evaluation.metrics import LEAST_PROBABILITY
from spark_nb.core.model import calibration
from spark_nb.core.model.calibration import Calibration, OutOfFoldScores
from spark_nb.core.model.posterior import FLOOR
from spark_nb.core.model_selection.folds import Fold, TuningSample, make_folds
from spark_nb.core.spec import MB, Spec
from spark_nb.errors import InputError

# Of candidates that do equally well, the earlier wins. tfidf is left out, because it cannot be updated.
GRID: dict[str, Sequence[Any]] = {
    "ngrams": (1, 2),
    "term_weight": ("count", "binary", "lognorm"),
    "model_type": ("multinomial", "complement", "bernoulli"),
    "smoothing": (1.0, 0.3, 0.1, 0.03, 0.01, 0.003),
    "var_smoothing": (1e-9, 1e-5, 1e-3, 1e-2, 0.1, 1.0),
}
_VOCABULARY_GROWTH = 0.85  # Heaps' exponent, set high: new pairs of words come almost as fast as rows
_FLOORS_BESIDE_TEXT = (1e-9, 1e-3, 0.1)
_SCORES_FOR_A_QUICK_FIT = 1 << 17


class CandidateResult(NamedTuple):
    spec: Spec
    score: float  # the metric
    held: OutOfFoldScores | None  # kept only for the best
    table_bytes: int


def candidate_specs(spec: Spec, fixed: Collection[str]) -> list[Spec]:
    """Every combination in which each setting takes effect. They decide by the training prior alone."""
    grid: dict[str, Sequence[Any]] = {**GRID, "var_smoothing": _FLOORS_BESIDE_TEXT} if spec.text else GRID
    free = [name for name in grid if spec.tune and name not in fixed]
    found = []
    for values in product(*(grid[name] for name in free)):
        with suppress(InputError):
            candidate = spec.replace(priors=None, thresholds=None, **dict(zip(free, values, strict=True)))
            twin = (candidate.model_type, candidate.term_weight) == ("bernoulli", "binary") and "term_weight" in free
            found += [] if twin else [candidate]
    return found


def counted_alike(specs: Iterable[Spec]) -> list[list[Spec]]:
    """Groups of candidates that one set of pruned statistics serves."""
    groups = defaultdict(list)
    for spec in specs:
        shares_counts = spec.term_weight == "binary" and not spec.vocab_size
        groups[spec.ngrams, "count" if shares_counts else spec.term_weight].append(spec)
    return list(groups.values())


def cross_validate(sample: TuningSample, specs: Iterable[Spec], folds: Sequence[int]) -> list[CandidateResult]:
    """Best first."""

    def search(group: list[Spec]) -> list[CandidateResult]:
        return compare_candidates(list(make_folds(sample, group[0], folds)), group, sample.classes.texts)

    with ThreadPoolExecutor(min(4, os.cpu_count() or 1)) as pool:  # NumPy and SciPy let other threads run
        return _ranked([result for results in pool.map(search, counted_alike(specs)) for result in results])


def compare_candidates(folds: Sequence[Fold], specs: Iterable[Spec], classes: Sequence[str]) -> list[CandidateResult]:
    """Best first."""
    results: list[CandidateResult] = []
    size = folds[0].table_bytes
    for spec in specs:
        held = OutOfFoldScores(*map(np.concatenate, zip(*(trial.scored(spec) for trial in folds), strict=True)))
        judged = held
        if spec.tune_metric == "log_loss":  # uncalibrated, it would measure overconfidence alone
            few = held.take(slice(None, None, 1 + held.scores.size // _SCORES_FOR_A_QUICK_FIT))
            judged = held.under(calibration.fit_calibration(few, classes, with_offsets=False), classes)
        results = _ranked([*results, CandidateResult(spec, score_metric(judged, spec.tune_metric), held, size)])
    return results


def fitting_when_grown(results: Sequence[CandidateResult], share: float) -> list[CandidateResult]:
    """Those that were trained on this share of the rows, and whose table of all rows would be within the limit."""
    growth = share**-_VOCABULARY_GROWTH
    return [r for r in results if r.spec.vocab_size or r.table_bytes * growth <= r.spec.max_table_mb * MB]


def choose_calibration(held: OutOfFoldScores, classes: Sequence[str], metric: str) -> Calibration:
    """Offsets move decisions, so they are used only where the held-out rows show no harm."""
    full = calibration.fit_calibration(held, classes, with_offsets=True)
    if metric == "log_loss" or score_metric(held.under(full, classes), metric) >= score_metric(held, metric):
        return full
    return calibration.fit_calibration(held, classes, with_offsets=False)


def score_metric(held: OutOfFoldScores, metric: str) -> float:
    scores, _, truth, weights = held
    predicted, count = scores.argmax(axis=1), scores.shape[1]
    if metric == "accuracy":
        return float(np.average(predicted == truth, weights=weights))
    if metric == "macro_f1":
        sizes = np.bincount(truth, weights, count) + np.bincount(predicted, weights, count)
        hits = np.bincount(truth, weights * (predicted == truth), count)
        return float(np.mean(2 * hits[sizes > 0] / sizes[sizes > 0]))
    odds = np.exp(scores - np.maximum(scores.max(axis=1, keepdims=True), FLOOR))
    of_truth = odds[np.arange(len(truth)), truth] / np.maximum(odds.sum(axis=1), 1)
    return float(-np.average(np.log(np.maximum(of_truth, LEAST_PROBABILITY)), weights=weights))


def leaderboard(results: Iterable[CandidateResult], varied: Collection[str], trained_on: str) -> list[dict[str, Any]]:
    return [
        {name: getattr(spec, name) for name in varied}
        | {"metric": spec.tune_metric, "score": score, "trained_on": trained_on}
        for spec, score, *_ in results
    ]


def _ranked(results: list[CandidateResult]) -> list[CandidateResult]:
    best, *others = sorted(results, key=lambda r: round(r.score if r.spec.tune_metric == "log_loss" else -r.score, 12))
    return [best, *(result._replace(held=None) for result in others)]
