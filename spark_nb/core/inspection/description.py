"""A model as plain data, for `inspect`, the report and notebooks."""

from typing import Any

import numpy as np

from spark_nb.core.inspection.top_features import column_weights, histograms, numeric_columns, top_features
from spark_nb.core.model.state import ModelState


def describe_state(state: ModelState, features: int) -> dict[str, Any]:
    """All that can be said without the model's folder, with this many top features for each class."""
    model = state.classifier
    sizes = {part.encoder.group.key: part.encoder.size for part in model.groups}
    classes = model.classes.values, model.class_weights.tolist(), np.exp(model.log_prior).tolist()
    return {
        "model_id": state.model_id,
        "settings": {name: list(v) if isinstance(v, tuple) else v for name, v in state.spec.to_dict().items()},
        "columns": [
            {"column": name, "family": group.family, "terms": sizes[group.key] or None}
            for group in sorted(state.spec.groups, key=lambda group: group.kind.pairs)
            for name in ([" × ".join(group.columns)] if group.kind.pairs else group.columns)
        ],
        "classes": [
            {"label": label, "rows": rows, "prior": prior, "features": top}
            for label, rows, prior, top in zip(*classes, top_features(state, features), strict=True)
        ],
        "numeric_columns": numeric_columns(state),
        "histograms": histograms(state),
        "column_weights": column_weights(state),
        "training": state.stats.facts,
        **state.metadata.to_report(),
    }
