"""How the scored rows differ from the training rows. It is all counted while scoring."""

from typing import Any

import numpy as np
import pyarrow as pa

from spark_nb.core.arrays import whole
from spark_nb.core.columns.numbers import doubles
from spark_nb.core.families.gaussian import overall_variance
from spark_nb.core.families.terms import by_term
from spark_nb.core.knowledge import Knowledge
from spark_nb.core.model import Model
from spark_nb.core.posterior import Posterior
from spark_nb.core.stats import Counts, Tally
from spark_nb.core.stats.omitted import Omitted


def note_cells(table: pa.Table, model: Model, tally: Tally) -> None:
    for group in model.spec.groups:
        for name in group.columns:
            column = whole(table[name])
            if group.kind == "number" or pa.types.is_floating(column.type):
                values = doubles(column)
                values = values[np.isfinite(values)]
                tally.note("filled_rows", name, len(values))
                tally.note("sum", name, values.sum())
            else:
                tally.note("filled_rows", name, len(column) - column.null_count)


def note_predictions(posterior: Posterior, tally: Tally) -> None:
    for place, count in zip(*np.unique(posterior.predicted, return_counts=True), strict=True):
        tally.note("predicted", str(place), count)


def compared(knowledge: Knowledge, tally: Tally) -> dict[str, Any]:
    """Each figure of the scored rows, beside its value in training."""
    model, rows = knowledge.model, tally.rows("rows_read")
    if not rows:
        return {}
    total = model.class_weights.sum()
    drift: dict[str, Any] = {"missing": {}, "unseen": {}, "means": {}}
    for group in model.spec.groups:
        statistic = knowledge.kept.statistics[group.key]
        filled = statistic.rows.sum(keepdims=True) if isinstance(statistic, Counts) else statistic.weight.sum(axis=0)
        filled = [max(filled, default=0)] if group.kind == "vector" else filled
        for name, weight in zip(group.columns, filled, strict=True):
            drift["missing"][name] = _beside(1 - tally.of("filled_rows", name) / rows, max(1 - weight / total, 0))
        if read := tally.of("terms_read", name := group.columns[0]):
            unseen = tally.of("unseen_terms", name) + tally.of("unseen_categories", name)
            drift["unseen"][name] = _beside(
                unseen / read, _expected_unseen(statistic, knowledge.kept.omitted.get(group.key))
            )
        if group.key == "gaussian":
            spreads = np.sqrt(overall_variance(statistic))
            for name, mean, spread in zip(group.columns, statistic.pooled()[1], spreads, strict=True):
                if count := tally.of("filled_rows", name):
                    now = tally.of("sum", name) / count
                    shift = float((now - mean) / spread) if spread else None  # in training standard deviations
                    drift["means"] |= {name: _beside(now, mean) | {"shift": shift}} if np.isfinite(now) else {}
    drift["classes"] = [
        {"label": label, **_beside(tally.of("predicted", str(place)) / rows, model.class_weights[place] / total)}
        for place, label in enumerate(model.classes.values)
    ]
    return drift


def _beside(now: float, training: float) -> dict[str, Any]:
    return {"now": float(now), "training": float(training)}


def _expected_unseen(counts: Counts, omitted: Omitted | None) -> float:
    """Good and Turing's estimate: the share of the terms that only one row held, and of those that were pruned."""
    sums = by_term(counts.cells)
    total, lone = sums.real.sum() + counts.dropped, sums.real[sums.imag <= 1].sum() + counts.dropped
    if omitted:
        total, lone = total + omitted.entries()[3].sum(), lone + omitted.lone
    return lone / total if total else 0.0
