"""Judges a new version, the challenger, on validation rows."""

from collections.abc import Sequence
from typing import Any

from pyspark.sql import DataFrame

from spark_nb.core.evaluation.gate import Limit, VersionRefused, figures_to_store
from spark_nb.core.evaluation.thresholds import fit_threshold
from spark_nb.core.model.state import ModelState
from spark_nb.errors import InputError
from spark_nb.spark.scoring.evaluate import evaluate_models


def validate(
    state: ModelState, rows: DataFrame, limits: Sequence[Limit], current: ModelState | None, positive: Any = None
) -> tuple[ModelState, dict[str, Any]]:
    """The challenger with its figures and any fitted threshold, and the report. Raises if it breaks a limit.

    The current version is evaluated in the same scan. Only a target precision takes one more.
    """
    if state.spec.target_precision:
        state = _with_fitted_threshold(state, rows)
    models = [one.classifier for one in (state, current) if one]
    evaluations = evaluate_models(models, rows, positive)
    figures, *others = (evaluation.to_report(model) for evaluation, model in zip(evaluations, models, strict=True))
    before = {"model_id": current.model_id, **figures_to_store(others[0])} if current else None
    report = {"validation": figures} | ({"current_validation": before} if before else {})
    if breaches := [breach for limit in limits if (breach := limit.find_breach(figures, before))]:
        raise VersionRefused(", and ".join(breaches), report | {"breaches": breaches})
    return state.with_records(validation=figures_to_store(figures)), report


def _with_fitted_threshold(state: ModelState, rows: DataFrame) -> ModelState:
    (evaluation,) = evaluate_models([model := state.classifier], rows)
    evaluation.to_report(model)  # refuses rows that have no labels
    try:
        return state.with_decision_rule(fit_threshold(state.spec, model.classes, evaluation.overall.ranking))
    except InputError as error:
        raise VersionRefused(f"the new model misses its target ({error})") from None
