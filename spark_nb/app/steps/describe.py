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


def show_leaderboard(board: list[dict[str, Any]], most: int = 6) -> None:
    """The chosen candidate, how the next best differ from it, and always the last row, which is the baseline."""
    if not board:
        return
    chosen, *others = board if len(board) <= most else [*board[: most - 1], board[-1]]
    rows = [[chosen["score"], f"chosen: {_in_words(chosen, {})}"]]
    rows += [[entry["score"], _in_words(entry, chosen)] for entry in others]
    console.table([f"held-out {chosen['metric'].replace('_', ' ')}", "candidate"], rows, fit=True)
    if len(board) > most:
        print(f"... and {len(board) - most:,} more; --report has them all")


def _in_words(entry: dict[str, Any], chosen: dict[str, Any]) -> str:
    settings = {name: value for name, value in entry.items() if name not in ("model", "metric", "score", "trained_on")}
    differing = {name: value for name, value in settings.items() if value is not None and value != chosen.get(name)}
    words = [entry.get("model"), *(f"{name.replace('_', '-')} {setting_text(v)}" for name, v in differing.items())]
    sampled = entry["trained_on"] != chosen.get("trained_on", "all rows")
    return (", ".join(filter(None, words)) or "the defaults") + f" (trained on {entry['trained_on']})" * sampled
