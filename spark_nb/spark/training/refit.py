"""Keeps a model's calibration, weights and threshold sound: after an update, or on request with fresh labelled rows."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace

from pyspark.sql import DataFrame

from spark_nb.core.model.calibration import Calibration
from spark_nb.core.model.staleness import ClassRows, aged, class_rows, what_holds, why_stale
from spark_nb.core.model.state import ModelState
from spark_nb.core.model_selection.refit import refit, refit_threshold
from spark_nb.core.model_selection.sample import TuningSample
from spark_nb.errors import InputError
from spark_nb.spark.errors import input_errors
from spark_nb.spark.training.held_out import draw_sample

Refit = Callable[[ModelState, TuningSample, bool], ModelState | None]


def refresh_calibration(
    state: ModelState, new_rows: DataFrame, rows_before: ClassRows, decay: float = 1.0
) -> ModelState:
    """`state` already holds `new_rows`, at their full weight. They are scanned only if its calibration is stale."""
    if not state.metadata.calibration:
        return _refresh_threshold(state, new_rows, rows_before, decay)
    calibration, rows = aged(state.metadata.calibration, rows_before, decay), class_rows(state.stats)
    if not (reason := why_stale(calibration, rows)):
        return _with(state, calibration)
    try:
        fresh, obstacle = _refit_on(_with(state, calibration), new_rows, counted=True), "too few of some class"
    except InputError as error:  # such as a fold column that the new rows lack. They are learned all the same
        fresh, obstacle = None, str(error).partition(";")[0]
    if not (fresh and fresh.metadata.calibration):
        return _with(state, what_holds(calibration, rows, f", and the new rows allow no new fit ({obstacle})"))
    note = f"The calibration was fitted again on folds of the new rows, as {reason}."
    return _with(fresh, replace(fresh.metadata.calibration, note=note))


def recalibrate(state: ModelState, rows: DataFrame) -> ModelState:
    """Fits the calibration, and the weights of a tuned model, on rows that the model has not counted."""
    if fresh := _refit_on(state, rows, counted=False):
        return fresh
    raise InputError(
        "the rows are too few to calibrate on, or lack some of the model's classes; give at least 100 labelled rows, "
        "with every class among them"
    )


def _refresh_threshold(state: ModelState, new_rows: DataFrame, rows_before: ClassRows, decay: float) -> ModelState:
    """The threshold of a target precision is fitted again after an update that would make a calibration stale."""
    before = aged(Calibration(), rows_before, decay)
    if state.spec.target_precision and why_stale(before, class_rows(state.stats)):
        with suppress(InputError):  # the rows are learned all the same, and the caller warns of the old threshold
            return _refit_on(state, new_rows, counted=True, fit=refit_threshold) or state
    return state


def _refit_on(state: ModelState, frame: DataFrame, counted: bool, fit: Refit = refit) -> ModelState | None:
    spec = state.spec
    with input_errors():
        sample, whole_units = draw_sample(frame, spec if counted else spec.replace(fold_col=None), state.stats.classes)
    return fit(state, sample, counted) if sample and len(sample.truth) and whole_units else None


def _with(state: ModelState, calibration: Calibration) -> ModelState:
    return replace(state, metadata=replace(state.metadata, calibration=calibration))
