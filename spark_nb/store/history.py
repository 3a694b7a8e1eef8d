"""A model's versions over time, with their validation figures, as plain data."""

from typing import Any

from spark_nb.store.log import Entry
from spark_nb.store.versions import Store

_MOST = 400  # more than a year of daily versions


def describe_history(store: Store) -> dict[str, Any]:
    """The current version's id, the latest changes of it, and the staged versions. Both lists are oldest first."""
    history, folders = store.history(_MOST), set(store.names())

    def describe(entry: Entry) -> dict[str, Any]:
        pruned = entry.model_id not in folders or not store.has(entry.model_id)
        return {name: getattr(entry, name) for name in ("model_id", "action", "time", "validation")} | {
            "pruned": pruned
        }

    current = history[-1].model_id if history else None
    return {"current": current, "history": list(map(describe, history)), "staged": list(map(describe, store.staged()))}
