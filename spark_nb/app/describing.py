"""A version in plain data and in words, for summaries, `inspect` and `report`."""

from typing import Any

import numpy as np

from spark_nb.app import console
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


def calibration_line(facts: dict[str, Any]) -> dict[str, str]:
    if not (fit := facts.get("calibration")):
        return {}
    age = f"fitted {fit['age_days']:g} days and {fit['updates_since']} updates ago"
    return {"calibration": f"T {fit['temperature']:.3g}, g {fit['length_power']:.2f}; {age}"}


def show_leaderboard(board: list[dict[str, Any]], most: int) -> None:
    if board:
        names = [name for name in board[0] if name not in ("metric", "score", "trained_on")]
        rows = [[*(str(entry[name]) for name in names), entry["trained_on"], entry["score"]] for entry in board]
        header = [*(name.replace("_", "-") for name in names), "trained on", f"held-out {board[0]['metric']}"]
        console.table(header, rows, most)
