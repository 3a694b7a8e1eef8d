"""Thresholds that reach a wanted precision: those that `evaluate` reports, and the one that training fits."""

import json
import shlex
from typing import Any

from spark_nb.core.arrays import Floats, Ints
from spark_nb.core.columns.labels import Classes
from spark_nb.core.evaluation.curves import Cut, ScoreHistogram
from spark_nb.core.evaluation.formulas import posterior_of, ranking_of
from spark_nb.core.model.decision import positive_class, target_class
from spark_nb.core.model.metadata import warn
from spark_nb.core.settings import named
from spark_nb.core.spec import Spec
from spark_nb.errors import InputError

_FEW_ROWS = 20


def fit_threshold(spec: Spec, classes: Classes, ranking: ScoreHistogram, rows: str = "validation") -> Spec:
    """`spec` with the lowest threshold at which its target precision is reached. `ranking` is of the target class."""
    if not spec.target_precision:
        return spec
    positive = positive_class(spec, classes)
    (wanted,), label = spec.target_precision.values(), classes.texts[positive]
    if not ranking.has_both:
        raise InputError(f"{named('target_precision')} needs {rows} rows of both classes; give it more rows")
    for cut in ranking.cuts_reaching(wanted):
        if thresholds := _thresholds(cut, classes, positive):
            if (found := cut.recall * ranking.positives.sum()) < _FEW_ROWS:
                warn(
                    f"the threshold for {label!r} rests on only {found:.3g} {rows} rows, so its precision is uncertain"
                )
            return spec.replace(thresholds=thresholds)
    best = max(cut.precision for cut in ranking.curve("recall"))
    raise InputError(
        f"no threshold gives {label!r} a precision of {wanted:g} on the {rows} rows, where the best is about "
        f"{best:.3f}; lower {named('target_precision')}, or improve the model"
    )


def fit_threshold_to_scores(spec: Spec, classes: Classes, scores: Floats, truth: Ints, weights: Floats) -> Spec:
    """As `fit_threshold`, from held-out log scores under the final calibration and priors."""
    if (positive := target_class(spec, classes)) is None:
        return spec
    return fit_threshold(spec, classes, ranking_of(posterior_of(scores), truth, weights, positive), "held-out")


def warn_if_threshold_is_old(before: Spec, after: Spec) -> None:
    """For an update or a merge, which changes the probabilities that the threshold was fitted to."""
    if after.target_precision and after.thresholds == before.thresholds:
        warn(
            f"the threshold for {named('target_precision')} was fitted to an earlier version; "
            "validation rows (--validate-on, or validate_on in ModelStore.publish) fit it again"
        )


def threshold_figures(ranking: ScoreHistogram, classes: Classes, positive: int, wanted: float) -> dict[str, Any]:
    """`threshold` is a probability. `odds_threshold` appears where only rows that round to 1 reach the precision."""
    figures: dict[str, Any] = {"wanted_precision": wanted, "threshold": None}
    for cut in ranking.cuts_reaching(wanted):
        if thresholds := _thresholds(cut, classes, positive):
            key = "threshold" if len(thresholds) == 1 else "odds_threshold"
            return figures | {key: precision_point(cut) | {"thresholds": thresholds}}
    return figures


def thresholds_flag(thresholds: dict[str, float]) -> str:
    """The flag as a shell takes it. It has every digit, because a rounded threshold would select other rows."""
    value = ",".join(f"{label}={threshold!r}" for label, threshold in thresholds.items())
    if not all(label.isprintable() and label == label.strip() and not set(label) & set(",[{") for label in thresholds):
        value = json.dumps(thresholds)
    return "--thresholds" + ("=" if value.startswith("-") else " ") + shlex.quote(value)


def precision_point(cut: Cut) -> dict[str, Any]:
    return {"probability": cut.probability, "log_odds": cut.above, "precision": cut.precision, "recall": cut.recall}


def coverage_figures(confidence: ScoreHistogram, wanted: float) -> dict[str, Any]:
    """The largest share of the rows that a minimum confidence lets through at the wanted accuracy."""
    cut = next((cut for cut in confidence.cuts_reaching(wanted, "coverage") if cut.probability is not None), None)
    return {"wanted_accuracy": wanted, "confidence_threshold": cut and coverage_point(cut)}


def coverage_point(cut: Cut) -> dict[str, Any]:
    return {"min_confidence": cut.probability, "coverage": cut.coverage, "accuracy": cut.precision}


def _thresholds(cut: Cut, classes: Classes, positive: int) -> dict[str, float] | None:
    if (probability := cut.probability) is not None:
        return {classes.texts[positive]: probability}
    if (against := cut.odds_against) is not None:
        return {classes.texts[positive]: 1.0, classes.texts[1 - positive]: against}
    return None
