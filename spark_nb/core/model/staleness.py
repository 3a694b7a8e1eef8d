"""Whether fitted numbers still hold once a model has learned more rows, and what stays of them if they do not.

Class offsets mend the errors of the very counts that they were fitted to, and soon do harm. A temperature lasts longer,
as it never changes which class is predicted. So do weights, as the components are ratios to the classes' shares.
"""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from spark_nb.core.aggregation.sufficient_stats import CLASSES, SufficientStats
from spark_nb.core.model.calibration import Calibration
from spark_nb.core.settings import Role, settings_with
from spark_nb.core.spec import Spec

ClassRows = Mapping[str, float]  # the weight of a model's rows, by label

_GROWTH, _MOVE = 1.25, 0.02  # past either, a fit is stale. A move is the share of rows that would have to change class
_FAR_GROWTH, _FAR_MOVE = 4.0, 0.15  # past the first a temperature no longer holds, and past either weights do not
_SETTLED_ROWS = 2000  # a temperature or weights that were fitted on this many rows outlast any growth
_TUNED = ("model_type", "smoothing", "var_smoothing", "subwords", "interactions")
_REFIT = "revise --calibrate --input with fresh labelled rows makes a new fit"


def class_rows(stats: SufficientStats) -> dict[str, float]:
    counts = stats.statistics[CLASSES]
    return dict(zip(counts.classes, counts.class_weights.tolist(), strict=True))


def aged(calibration: Calibration, rows_before: ClassRows, decay: float = 1.0) -> Calibration:
    """As it enters an update or a merge. One of format 1 does not know its rows, unless nothing was added since."""
    rows = calibration.class_rows or (rows_before if calibration.updates_since <= 1 else {})
    return replace(calibration, class_rows={label: decay * weight for label, weight in rows.items()}, note="")


def why_stale(calibration: Calibration, rows: ClassRows) -> str | None:
    """The reason as a clause, or None while the fit holds."""
    if not calibration.class_rows:
        return "the model has changed since the fit"
    growth, move = _change(calibration, rows)
    if move > _MOVE:
        return "the mix of classes has moved since the fit"
    return f"the fit saw only {1 / growth:.0%} of the model's rows" if growth > _GROWTH else None


def what_holds(calibration: Calibration, rows: ClassRows, also: str = "") -> Calibration:
    """The part of a fit that is safe without held-out rows. `also` is a further reason, for the note."""
    if not (reason := why_stale(calibration, rows)):
        return calibration
    growth, move = _change(calibration, rows)
    if (calibration.weights and move > _FAR_MOVE) or (
        growth > _FAR_GROWTH and calibration.held_out_rows < _SETTLED_ROWS
    ):
        kept = replace(calibration, temperature=1.0, length_power=0.0, offsets={}, weights={}, influence={})
        dropped = "The fitted weights were" if calibration.weights else "The calibration was"
    elif calibration.weights and move <= _MOVE and growth <= _FAR_GROWTH:
        return calibration
    else:
        kept, dropped = replace(calibration, offsets={}), "The calibration's class offsets were"
    return kept if kept == calibration else replace(kept, note=f"{dropped} dropped, as {reason}{also}; {_REFIT}.")


def merge_calibrations(models: Sequence[tuple[Spec, Calibration | None, ClassRows]]) -> tuple[Spec, Calibration | None]:
    """The settings and the fit of the models' sum. They are the first model's, or a larger one's like it."""
    (spec, first, _), total = models[0], dict[str, float]()
    if not first or len(models) == 1:
        return spec, first
    for label, weight in (item for *_, rows in models for item in rows.items()):
        total[label] = total.get(label, 0.0) + weight
    fixed = [name for name in settings_with(Role.TABLE) if not (first.tables and name in _TUNED)]
    alike = [
        (other, fit, rows)
        for other, fit, rows in models
        if fit and fit.tables == first.tables and all(getattr(other, name) == getattr(spec, name) for name in fixed)
    ]
    donor, fit, rows = max(alike, key=lambda model: (bool(model[1].weights), sum(model[2].values())))
    spec = spec.replace(**{name: getattr(donor, name) for name in _TUNED})
    fit = what_holds(aged(replace(fit, updates_since=fit.updates_since + 1), rows), total)
    if partial := [pair for pair in spec.interactions if any(pair not in other.interactions for other, *_ in models)]:
        note = f"Only some of the models counted {len(partial)} of the tuned pairs, which rest on their rows alone."
        fit = replace(fit, note=f"{fit.note} {note}".strip())
    return spec, fit


def _change(calibration: Calibration, rows: ClassRows) -> tuple[float, float]:
    """By what factor the model has grown since the fit, and the total variation distance between the class mixes."""
    labels = sorted({*calibration.class_rows, *rows})
    then, now = (np.array([weights.get(label, 0.0) for label in labels]) for weights in (calibration.class_rows, rows))
    if not then.sum():  # nothing is known, so only the offsets are taken to be stale
        return _FAR_GROWTH, _FAR_MOVE
    return float(now.sum() / then.sum()), float(np.abs(now / now.sum() - then / then.sum()).sum() / 2)
