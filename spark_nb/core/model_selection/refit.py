"""Fits a model's calibration and weights again, on new labelled rows."""

from dataclasses import replace

import numpy as np

from spark_nb.core.aggregation.sufficient_stats import CLASSES, SufficientStats
from spark_nb.core.evaluation.thresholds import fit_threshold_to_scores
from spark_nb.core.ids import now
from spark_nb.core.model.calibration import Calibration
from spark_nb.core.model.carry_over import DECISIONS
from spark_nb.core.model.decision import positive_class
from spark_nb.core.model.staleness import class_rows, what_holds
from spark_nb.core.model.state import ModelState
from spark_nb.core.model_selection.comparison import Judge
from spark_nb.core.model_selection.fitting import fit_weights, weighted_scores
from spark_nb.core.model_selection.folds import HELD_OUT_ROWS, Folds, OutOfFoldScores, fresh_fold, make_folds
from spark_nb.core.model_selection.sample import TuningSample
from spark_nb.core.model_selection.search import most_held_out_rows, weighted_tables
from spark_nb.core.spec import Spec
from spark_nb.core.weighting import ALL

_LEAST_ROWS = 100  # the effective number, once the rows are reweighted to the model's mix of classes
_LEAST_COVER = 0.98  # the share of the model's rows whose classes must be among the new rows


def refit(state: ModelState, sample: TuningSample, counted: bool) -> ModelState | None:
    """None if the rows cannot stand for the model's: if they are too few, or lack some of its classes.

    Rows that the model has `counted` are held out a fold at a time.
    """
    spec, stats, old = state.spec, state.pruned_stats, state.metadata.calibration or Calibration()
    plain = spec.replace(**dict.fromkeys(DECISIONS))
    if not (folds := _folds_of(sample, plain, stats, counted)):
        return None
    judge = Judge(folds, old.metric, positive_class(spec, stats.classes))
    # What is safe of the old fit may rest on many more rows than these, so it stays unless they show a better one.
    kept, held = what_holds(old, class_rows(stats)), folds.score(plain)
    chosen = judge.calibrate(judge.candidate(plain, Calibration(), held))
    incumbent = judge.candidate(plain, kept, held.under(kept, judge.classes))
    if tables := old.tables or weighted_tables(spec.replace(calibrate=True), ()):
        switches = spec.model_type == "complement" or (spec.text and tables == ALL)
        weighable = plain.replace(model_type="multinomial") if switches else plain
        components = folds.score_components(weighable, tables)
        weighted = judge.candidate(weighable, *fit_weights(components, judge.classes, around=old))
        chosen = weighted if judge.beats(weighted, chosen) else chosen
        if kept.weights:
            incumbent = judge.candidate(plain, kept, weighted_scores(components, kept, judge.classes))
    if kept.applied and kept.held_out_rows > folds.row_count and not judge.beats(chosen, incumbent, clearly=True):
        chosen = incumbent._replace(calibration=replace(kept, fitted=now(), updates_since=0, note=""))
    calibration = replace(chosen.calibration, tables=tables, metric=old.metric, class_rows=class_rows(stats))
    spec = with_fitted_threshold(spec.replace(calibrate=True, model_type=chosen.spec.model_type), chosen.held, sample)
    return replace(state, spec=spec, metadata=replace(state.metadata, calibration=calibration))


def refit_threshold(state: ModelState, sample: TuningSample, counted: bool) -> ModelState | None:
    """As `refit`, for a model that has a target precision and no calibration."""
    plain = state.spec.replace(**dict.fromkeys(DECISIONS))
    if not (folds := _folds_of(sample, plain, state.pruned_stats, counted)):
        return None
    return state.with_decision_rule(with_fitted_threshold(state.spec, folds.score(plain), sample))


def _folds_of(sample: TuningSample, spec: Spec, stats: SufficientStats, counted: bool) -> Folds | None:
    rows = stats.statistics[CLASSES].aligned(stats.classes.texts).class_weights
    shares, sizes = rows / rows.sum(), np.bincount(sample.truth, sample.copies, len(rows))
    if shares[sizes > 0].sum() < _LEAST_COVER or (shares[sizes > 0] ** 2 / sizes[sizes > 0]).sum() * _LEAST_ROWS > 1:
        return None
    most = min(HELD_OUT_ROWS, most_held_out_rows(spec, len(rows)))
    return Folds(make_folds(sample, spec, stats, most) if counted else [fresh_fold(sample, stats, most)], shares)


def with_fitted_threshold(spec: Spec, held: OutOfFoldScores, sample: TuningSample) -> Spec:
    """The threshold of `targetPrecision`, fitted to the held-out scores under the priors that the model will use."""
    if not spec.target_precision:
        return spec
    held = _under_priors(held, spec, sample)
    return fit_threshold_to_scores(spec, sample.classes, held.scores, held.truth, held.weights)


def _under_priors(held: OutOfFoldScores, spec: Spec, sample: TuningSample) -> OutOfFoldScores:
    if not spec.priors:
        return held
    trained = np.bincount(held.truth, held.weights, len(sample.classes))
    wanted = sample.classes.arrange(spec.priors, "priors") if isinstance(spec.priors, dict) else 1.0
    with np.errstate(divide="ignore"):
        return held._replace(scores=held.scores + np.log(wanted / np.where(trained > 0, trained, 1)))
