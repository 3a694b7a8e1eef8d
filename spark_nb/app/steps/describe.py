"""A version in plain data and in words, for summaries, `inspect` and `report`."""

from typing import Any

from spark_nb.app import console
from spark_nb.core.inspection.description import describe_state
from spark_nb.core.inspection.wording import calibration_line as calibration_line
from spark_nb.core.inspection.wording import chosen_settings as chosen_settings
from spark_nb.core.model.state import ModelState
from spark_nb.store.versions import Version


def describe(version: Version, state: ModelState, features: int) -> dict[str, Any]:
    manifest, history = version.manifest, version.store.history()
    return {
        **describe_state(state, features),
        "created": manifest.created,
        "batches": manifest.batches,
        "current": history[-1].model_id,
        "history": [{"model_id": entry.model_id, "action": entry.action, "time": entry.time} for entry in history],
    }


def show_leaderboard(board: list[dict[str, Any]], most: int) -> None:
    if board:
        names = [name for name in board[0] if name not in ("metric", "score", "trained_on")]
        rows = [[*(str(entry[name]) for name in names), entry["trained_on"], entry["score"]] for entry in board]
        header = [*(name.replace("_", "-") for name in names), "trained on", f"held-out {board[0]['metric']}"]
        console.table(header, rows, most)
