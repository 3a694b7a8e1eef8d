"""A version in plain data, for `inspect` and `report`."""

from typing import Any

import numpy as np

from spark_nb.core import telling
from spark_nb.core.knowledge import Knowledge
from spark_nb.core.spec import SETTINGS
from spark_nb.store.versions import Version


def describe(version: Version, knowledge: Knowledge, features: int) -> dict[str, Any]:
    manifest, history = version.manifest, version.store.history()
    tops, priors = telling.telling_features(knowledge, features), np.exp(knowledge.model.log_prior).tolist()
    sizes = {part.cells.context.group.key: part.cells.size for part in knowledge.model.parts}
    return {
        "model_id": manifest.model_id,
        "created": manifest.created,
        "settings": manifest.settings,
        "columns": [
            {"column": name, "family": group.family, "terms": sizes[group.key] or None}
            for group in knowledge.spec.groups
            for name in group.columns
        ],
        "classes": [
            {**entry, "prior": prior, "features": top}
            for entry, prior, top in zip(manifest.classes, priors, tops, strict=True)
        ],
        "numeric_columns": telling.numeric_columns(knowledge),
        "batches": manifest.batches,
        "training": manifest.facts,
        **knowledge.lineage.facts,
        "current": history[-1].model_id,
        "history": [{"model_id": entry.model_id, "action": entry.action, "time": entry.time} for entry in history],
    }


def chosen_settings(facts: dict[str, Any]) -> dict[str, str]:
    """The label, and the settings that are not at their defaults, less the lists of columns."""
    columns = ("text", "categorical", "gaussian", "poisson", "features")
    return {
        name.replace("_", "-"): ", ".join(map(str, value)) if isinstance(value, list) else str(value)
        for name, value in facts["settings"].items()
        if name == "label" or (name not in columns and value not in (SETTINGS[name].default, []))
    }
