"""How the scored rows differ from the training rows. It is all counted while scoring."""

from typing import Any

import numpy as np
import pyarrow as pa

from spark_nb.core.arrays import contiguous
from spark_nb.core.columns.numbers import doubles
from spark_nb.core.kinds.base import beside_training
from spark_nb.core.model.classifier import Classifier, contexts
from spark_nb.core.model.posterior import Posterior
from spark_nb.core.model.state import ModelState
from spark_nb.core.stats import Tally


def tally_cells(table: pa.Table, model: Classifier, tally: Tally) -> None:
    for name, kind in {name: group.kind for group in model.spec.groups for name in group.columns}.items():
        column = contiguous(table[name])
        if kind.numeric or pa.types.is_floating(column.type):
            values = doubles(column)
            finite = np.isfinite(values)
            tally.add("filled_rows", name, np.count_nonzero(finite))
            with np.errstate(over="ignore", invalid="ignore"):
                tally.add("sum", name, values.sum() if finite.all() else values[finite].sum())
        else:
            tally.add("filled_rows", name, len(column) - column.null_count)


def tally_predictions(posterior: Posterior, tally: Tally) -> None:
    for index, count in zip(*np.unique(posterior.predicted, return_counts=True), strict=True):
        tally.add("predicted", str(index), count)
    if (abstained := posterior.abstained) is not None:
        tally.add("rows_below_min_confidence", "", abstained.sum())


def drift_report(state: ModelState, tally: Tally) -> dict[str, Any]:
    """Each figure of the scored rows, beside its value in training."""
    model, rows = state.classifier, tally.rows("rows_read")
    if not rows:
        return {}
    total = model.class_weights.sum()
    drift: dict[str, Any] = {"missing": {}, "unseen": {}, "means": {}}
    for statistic, context in contexts(state.spec, state.pruned_stats):
        group = context.group
        for name, weight in zip(group.columns, group.kind.present_weight(statistic, group), strict=True):
            missing = 1 - tally.of("filled_rows", name) / rows
            drift["missing"][name] = beside_training(missing, max(1 - weight / total, 0))
        for section, name, figures in group.kind.drift(statistic, context, tally):
            drift[section][name] = figures
    drift["classes"] = [
        {
            "label": label,
            **beside_training(tally.of("predicted", str(index)) / rows, model.class_weights[index] / total),
        }
        for index, label in enumerate(model.classes.values)
    ]
    return drift
