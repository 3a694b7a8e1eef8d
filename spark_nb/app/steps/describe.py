"""A stored version as plain data, for `inspect` and `report`, and the leaderboard as a table."""

from typing import Any

from spark_nb.app import console
from spark_nb.core.inspection.description import describe_state
from spark_nb.core.inspection.wording import setting_text
from spark_nb.core.model.state import ModelState
from spark_nb.store.history import describe_history
from spark_nb.store.versions import Version


def describe(version: Version, state: ModelState, features: int) -> dict[str, Any]:
    manifest = version.manifest
    own = {"created": manifest.created, "batches": manifest.batches}
    return describe_state(state, features) | own | describe_history(version.store)


def show_leaderboard(board: list[dict[str, Any]], most: int) -> None:
    """The best candidates, and always the last row, which is the baseline."""
    if not board:
        return
    shown = board if len(board) <= most else [*board[: most - 1], board[-1]]
    rows = [[entry["score"], entry["trained_on"], _settings_of(entry)] for entry in shown]
    header = [f"held-out {board[0]['metric'].replace('_', ' ')}", "trained on", "candidate"]
    console.table(header, rows, fit=True)
    if len(board) > most:
        print(f"{len(board) - most:,} more candidates are left out here; --report has them all")


def _settings_of(entry: dict[str, Any]) -> str:
    settings = {name: value for name, value in entry.items() if name not in ("model", "metric", "score", "trained_on")}
    words = (f"{name.replace('_', '-')} {setting_text(v)}" for name, v in settings.items() if v is not None)
    return ", ".join(filter(None, [entry.get("model"), *words])) or "the default settings"
