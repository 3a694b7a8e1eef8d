"""Lists a model's versions over time, and makes one current: a staged one by promotion, an earlier one by rollback."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from typing import Any

from spark_nb.core.ids import now
from spark_nb.core.model.batches import list_some, missing_from
from spark_nb.core.model.metadata import warn
from spark_nb.errors import InputError
from spark_nb.store.format import FORMAT
from spark_nb.store.log import Entry
from spark_nb.store.versions import Store

ROLLBACK, PROMOTE = "rollback", "promote"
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


def promote(store: Store, model_id: str) -> dict[str, Any]:
    """Warns if the current version has learned batches since this one was staged."""
    before = None
    with suppress(InputError):  # there is no current version, or it is damaged
        before = store.open().manifest
    facts = _make_current(store, model_id, PROMOTE, store.head())
    manifest, lacking = store.open(model_id).manifest, []
    if before and before.created >= manifest.created and before.model_id != model_id:
        lacking = missing_from(manifest.batches, before.batches, made_up=before.action != "train")
    if lacking:
        warn(f"this version lacks batch {list_some(lacking)}, which the one before it held; update with them again")
    return facts | {"batches_lacking": lacking}


def roll_back(store: Store, model_id: str | None = None) -> dict[str, Any]:
    """Go to this version, or else to the nearest earlier one that pruning has left."""
    head = store.head()
    if model_id is None and (current := store.current()):
        earlier = predecessors(store)
        if not (model_id := next(earlier, None)):
            raise InputError(f"version {current.model_id} is the model's first; name another with --model-version")
        if not store.has(model_id) and not (model_id := next(filter(store.has, earlier), None)):
            raise InputError(f"the versions before {current.model_id} were deleted; keep more, or train again")
    return _make_current(store, model_id, ROLLBACK, head)


def predecessors(store: Store) -> Iterator[str]:
    """The version that the current one replaced, then the one that it replaced, and so on.

    A rollback does not count as replacing, so each rollback goes further back.
    """
    entries = store.log.newest_first()
    entry, seen = next(entries, None), set()
    while entry:
        seen.add(model_id := entry.model_id)
        if entry.action == ROLLBACK:
            next((older for older in entries if older.model_id == model_id and older.action != ROLLBACK), None)
        if (entry := next(entries, None)) and entry.model_id not in seen:
            yield entry.model_id


def _make_current(store: Store, model_id: str | None, action: str, head: int) -> dict[str, Any]:
    with store.holding(model_id) as version:
        version.state(to_score=True)  # never point to a damaged version
        entry, previous = version.entry, store.current()
        if not previous or previous.model_id != entry.model_id:
            staged = entry in store.staged()
            store.point_to(replace(entry, action=PROMOTE if staged else action, time=now(), format=FORMAT), head)
        store.unstage(entry.model_id)
    return {"model_id": entry.model_id, "previous": previous and previous.model_id}
