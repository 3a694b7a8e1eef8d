"""The rows that a model gets wrong with the most confidence."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import pyarrow as pa

from spark_nb.core.arrays import contiguous
from spark_nb.core.columns.labels import read_labels_of
from spark_nb.core.inspection.explanation import explain_rows
from spark_nb.core.model.classifier import Classifier
from spark_nb.core.stats import Tally

MISCLASSIFIED_ROWS = 6
_FEATURES = 8
_SHOWN_CHARACTERS = 1500


def find_misclassified(table: pa.Table, model: Classifier) -> list[dict[str, Any]]:
    labels, codes = read_labels_of(contiguous(table[model.spec.label]), model.spec.label, model.classes)
    truth = np.append(model.classes.indices_of(labels), -1)[codes]
    scored = [
        (p.predicted, -p.relative[np.arange(len(p.predicted)), p.runner_up]) for p in model.posteriors(table, Tally())
    ]
    predicted, margin = map(np.concatenate, zip(*scored, strict=True))
    wrong = np.flatnonzero((truth >= 0) & (truth != predicted))
    found = []
    for row in wrong[np.argsort(-margin[wrong], kind="stable")[:MISCLASSIFIED_ROWS]]:
        (posterior,) = explain_rows(model, table.slice(row, 1), Tally(), _FEATURES)
        assert posterior.explanation is not None
        classes = {"label": truth[row], "predicted": predicted[row], "runner_up": posterior.runner_up[0]}
        found.append(
            {name: model.classes.texts[k] for name, k in classes.items()}
            | {"log_odds": float(margin[row]), "confidence": float(posterior.confidence[0])}
            | {"explanation": [entry | {"is_new": _is_new(entry, model)} for entry in posterior.explanation[0].as_py()]}
            | {"row": {name: _shown(table[name][row]) for name in model.spec.feature_columns}}
        )
    return found


def most_confident(lists: Iterable[list[dict[str, Any]]]) -> list[dict[str, Any]]:
    distinct = {(mistake["label"], str(mistake["row"])): mistake for found in lists for mistake in found}
    return sorted(distinct.values(), key=lambda mistake: (-mistake["log_odds"], str(mistake["row"])))[
        :MISCLASSIFIED_ROWS
    ]


def _is_new(entry: dict[str, Any], model: Classifier) -> bool:
    """Whether the feature's name is known only from this row, as that of a word scored by its subwords is."""
    return any(
        encoder.group.columns[0] == entry["column"] and encoder.is_new(entry["feature"]) for encoder, _ in model.groups
    )


def _shown(cell: pa.Scalar) -> str:
    if not cell.is_valid:
        return ""
    text = cell.as_buffer().to_pybytes().decode(errors="replace") if hasattr(cell, "as_buffer") else str(cell.as_py())
    return text[:_SHOWN_CHARACTERS] + "…" * (len(text) > _SHOWN_CHARACTERS)
