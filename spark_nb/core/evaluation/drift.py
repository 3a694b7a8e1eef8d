"""How the scored rows differ from the training rows. It is all counted while scoring."""

from typing import Any

import numpy as np
import pyarrow as pa

from spark_nb.core.arrays import contiguous
from spark_nb.core.columns.numbers import doubles
from spark_nb.core.families.discrete import by_term
from spark_nb.core.families.gaussian import overall_variance
from spark_nb.core.model.classifier import Classifier
from spark_nb.core.model.posterior import Posterior
from spark_nb.core.model.state import ModelState
from spark_nb.core.stats import Counts, Tally
from spark_nb.core.stats.remainder import Remainder


def tally_cells(table: pa.Table, model: Classifier, tally: Tally) -> None:
    for group in model.spec.groups:
        for name in group.columns:
            column = contiguous(table[name])
            if group.kind == "number" or pa.types.is_floating(column.type):
                values = doubles(column)
                values = values[np.isfinite(values)]
                tally.add("filled_rows", name, len(values))
                tally.add("sum", name, values.sum())
            else:
                tally.add("filled_rows", name, len(column) - column.null_count)


def tally_predictions(posterior: Posterior, tally: Tally) -> None:
    for index, count in zip(*np.unique(posterior.predicted, return_counts=True), strict=True):
        tally.add("predicted", str(index), count)


def drift_report(state: ModelState, tally: Tally) -> dict[str, Any]:
    """Each figure of the scored rows, beside its value in training."""
    model, rows = state.classifier, tally.rows("rows_read")
    if not rows:
        return {}
    total = model.class_weights.sum()
    drift: dict[str, Any] = {"missing": {}, "unseen": {}, "means": {}}
    for group in model.spec.groups:
        statistic = state.pruned_stats.statistics[group.key]
        filled = (
            statistic.class_weights.sum(keepdims=True)
            if isinstance(statistic, Counts)
            else statistic.weight.sum(axis=0)
        )
        filled = [max(filled, default=0)] if group.kind == "vector" else filled
        for name, weight in zip(group.columns, filled, strict=True):
            drift["missing"][name] = _beside(1 - tally.of("filled_rows", name) / rows, max(1 - weight / total, 0))
        if read := tally.of("terms_read", name := group.columns[0]):
            unseen = tally.of("unseen_terms", name) + tally.of("unseen_categories", name)
            drift["unseen"][name] = _beside(
                unseen / read, _expected_unseen(statistic, state.pruned_stats.remainders.get(group.key))
            )
        if group.key == "gaussian":
            spreads = np.sqrt(overall_variance(statistic))
            for name, mean, spread in zip(group.columns, statistic.pooled()[1], spreads, strict=True):
                if count := tally.of("filled_rows", name):
                    now = tally.of("sum", name) / count
                    shift = float((now - mean) / spread) if spread else None  # in training standard deviations
                    drift["means"] |= {name: _beside(now, mean) | {"shift": shift}} if np.isfinite(now) else {}
    drift["classes"] = [
        {"label": label, **_beside(tally.of("predicted", str(index)) / rows, model.class_weights[index] / total)}
        for index, label in enumerate(model.classes.values)
    ]
    return drift


def _beside(now: float, training: float) -> dict[str, Any]:
    return {"now": float(now), "training": float(training)}


def _expected_unseen(counts: Counts, remainder: Remainder | None) -> float:
    """Good and Turing's estimate: the share of the terms that only one row held, and of those that were pruned."""
    sums = by_term(counts.matrix)
    total, lone = sums.real.sum() + counts.dropped, sums.real[sums.imag <= 1].sum() + counts.dropped
    if remainder:
        total, lone = total + remainder.entries()[3].sum(), lone + remainder.lone
    return lone / total if total else 0.0
