"""A version in plain data and in words, for summaries, `inspect` and `report`."""

from typing import Any

import numpy as np

from spark_nb.app import console
from spark_nb.core.inspection.top_features import numeric_columns, top_features
from spark_nb.core.model.state import ModelState
from spark_nb.core.settings import SETTINGS
from spark_nb.core.spec import KINDS
from spark_nb.store.versions import Version


def describe(version: Version, state: ModelState, features: int) -> dict[str, Any]:
    manifest, history = version.manifest, version.store.history()
    tops, priors = top_features(state, features), np.exp(state.classifier.log_prior).tolist()
    sizes = {part.encoder.group.key: part.encoder.size for part in state.classifier.groups}
    return {
        "model_id": manifest.model_id,
        "created": manifest.created,
        "settings": manifest.settings,
        "columns": [
            {"column": name, "family": group.family, "terms": sizes[group.key] or None}
            for group in state.spec.groups
            for name in group.columns
        ],
        "classes": [
            {**entry, "prior": prior, "features": top}
            for entry, prior, top in zip(manifest.classes, priors, tops, strict=True)
        ],
        "numeric_columns": numeric_columns(state),
        "batches": manifest.batches,
        "training": manifest.facts,
        **state.metadata.facts,
        "current": history[-1].model_id,
        "history": [{"model_id": entry.model_id, "action": entry.action, "time": entry.time} for entry in history],
    }


def chosen_settings(facts: dict[str, Any]) -> dict[str, str]:
    """The label, and the settings that are not at their defaults, less the lists of columns."""
    return {
        name.replace("_", "-"): ", ".join(map(str, value)) if isinstance(value, list) else str(value)
        for name, value in facts["settings"].items()
        if name == "label" or (name not in KINDS and value not in (SETTINGS[name].default, []))
        if name != "token_rule" or facts["settings"]["text"]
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
