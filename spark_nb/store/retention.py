"""Deletes old versions. The log is never pruned, so it keeps the whole history and its validation figures."""

from collections.abc import Collection
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from itertools import islice
from typing import Any

from spark_nb.core.ids import ID
from spark_nb.errors import InputError
from spark_nb.store import format
from spark_nb.store.filesystem import LocalFiles
from spark_nb.store.format import MANIFEST
from spark_nb.store.history import predecessors
from spark_nb.store.versions import HELD, PRUNING, WRITING, Store

REMOTE_GRACE_HOURS = 6.0


@dataclass(frozen=True)
class Retention:
    keep: int | None  # how many versions stay, counting the current one and no staged one; None for all
    grace_hours: float | None = None  # how long a replaced version stays; by default only remote storage waits
    only: str | None = None  # delete only the versions that this action made
    discard: Collection[str] = ()  # staged versions to give up

    def __post_init__(self) -> None:
        if self.keep is not None and (not isinstance(self.keep, int) or self.keep < 1):
            raise InputError(f"keep_versions (--keep-versions) is {self.keep!r}, but must be a whole number, 1 or more")
        if self.grace_hours is not None and not 0 <= self.grace_hours <= 1e6:
            raise InputError(f"grace_hours (--grace-hours) is {self.grace_hours}, but must be from 0 to 1,000,000")


def prune(store: Store, retention: Retention, dry_run: bool = False) -> dict[str, Any]:
    """Returns the ids that were removed, and the reason why each of the others stays."""
    staged = [entry.model_id for entry in store.staged()]
    if not staged:
        store.open()  # a damaged current version may yet need an old one
    if unknown := set(retention.discard) - set(staged):
        raise InputError(f"version {min(unknown)!r} is not staged; inspect lists those that are")
    if not dry_run:
        store.sweep()
    removed, kept = _plan(store, retention)
    if dry_run:
        return {"removed": removed, "kept": kept}
    files, marked = store.files, {name.removesuffix(PRUNING) for name in store.names() if name.endswith(PRUNING)}
    for model_id in removed:
        files.write(store.folder_of(model_id) + PRUNING, b"")
    if removed:  # someone may have taken hold of one before it was marked
        marked |= set(removed)
        still, kept = _plan(store, retention)
        removed = sorted(marked.intersection(still))
    for model_id in retention.discard:
        store.unstage(model_id)
    for model_id in removed:
        files.delete(f"{store.folder_of(model_id)}/{MANIFEST}")
    _delete_unused_files(store)
    for model_id in marked:
        files.delete(store.folder_of(model_id) + PRUNING)
    return {"removed": removed, "kept": kept}


def _plan(store: Store, retention: Retention) -> tuple[list[str], dict[str, str]]:
    """A writer leaves its marker before it publishes, so the markers are read first and the log last."""
    names = store.names()
    busy = [name for name in names if name.endswith((WRITING, HELD)) and not store.files.expired(store.folder_of(name))]
    existing = {name for name in names if ID.fullmatch(name) and store.has(name)}
    reasons = {name.partition(".")[0]: "in use" for name in busy}
    staged = {entry.model_id for entry in store.staged()}
    reasons |= dict.fromkeys(staged - set(retention.discard), "staged")
    unpublished = {name.removesuffix(WRITING) for name in busy} - {entry.model_id for entry in store.history(1)}
    recent = _recent(store, existing - staged - unpublished, retention)
    reasons |= recent
    if retention.only:
        others = (name for name in existing - reasons.keys() if _read_manifest(store, name)["action"] != retention.only)
        reasons |= dict.fromkeys(others, f"not made by a {retention.only}")
    return sorted(existing - reasons.keys()), {name: reasons[name] for name in sorted(existing & reasons.keys())}


def _recent(store: Store, versions: set[str], retention: Retention) -> dict[str, str]:
    """Which of these versions stay, and why. The log is read only as far back as that takes."""
    keep, hours = retention.keep or len(versions), retention.grace_hours
    if hours is None:
        hours = 0 if isinstance(store.files, LocalFiles) else REMOTE_GRACE_HOURS
    reasons = {entry.model_id: "current" for entry in store.history(1)}
    if len(versions) <= keep:
        return dict.fromkeys(versions, "recent") | reasons
    if keep > 1:
        reasons |= {name: "recent" for name in islice(predecessors(store), 1) if name in versions}
    replaced = datetime.now(UTC)
    since = replaced - timedelta(hours=hours)
    for entry in store.log.newest_first():
        if len(reasons) >= keep and replaced <= since:
            break
        if entry.model_id in versions:
            reasons.setdefault(entry.model_id, "recent" if len(reasons) < keep else "a run may still be reading it")
        replaced = min(replaced, datetime.fromisoformat(entry.time))
    return reasons


def _delete_unused_files(store: Store) -> None:
    """Delete the folders that have no manifest, except for the statistics that a revision still shares."""
    files = store.files
    folders = (name for name in store.names() if ID.fullmatch(name))
    # A draft gets its manifest before it loses its marker, so these are asked for in that order.
    remains = [name for name in folders if not files.exists(store.folder_of(name) + WRITING) and not store.has(name)]
    if not remains:
        return
    manifests = (_read_manifest(store, name) for name in store.names() if ID.fullmatch(name))
    used = {(owner, folder) for manifest in manifests for folder, owner in manifest.get("shared", {}).items()}
    for name in remains:
        parts = files.names(store.folder_of(name))
        unused = [part for part in parts if (name, part) not in used]
        for path in [name] if unused == parts else [f"{name}/{part}" for part in unused]:
            files.delete(store.folder_of(path))


def _read_manifest(store: Store, model_id: str) -> dict[str, Any]:
    path = f"{store.folder_of(model_id)}/{MANIFEST}"
    try:
        document = format.parse_json(store.files.read(path))
    except FileNotFoundError:
        return {"action": None}
    if not isinstance(document, dict):
        raise InputError(f"{path} is damaged, so the files that it needs are unknown; restore it, or delete it")
    format.check_format(document, path)
    return document
