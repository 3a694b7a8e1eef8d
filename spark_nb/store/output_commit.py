"""Replaces a folder of output so that a crash at any point leaves the old result or the new one, whole.

A run writes into a hidden folder beside the target. Where the storage can swap two folders atomically, that
is all. Elsewhere the run first records a plan, the list of its files: from then on the new result counts,
and whichever run comes next finishes putting it in place.
"""

import json
import posixpath
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from spark_nb.core.ids import new_id
from spark_nb.store.filesystem import Files
from spark_nb.store.versions import ConcurrentWriteError

SUCCESS = "_SUCCESS"
_OWNER, _PLAN, _NEW = "owner", "plan.json", "new"


@contextmanager
def replace_folder(files: Files, target: str) -> Iterator[str]:
    """Gives a path to write a flat folder to, and publishes it unless the context raises."""
    run = f"{_work_folder(target)}/{new_id()}"
    new_parents = [path for path in parents(target) if not files.exists(path)]
    files.write(f"{run}/{_OWNER}", b"")
    try:
        repair(files, target, spare=run)
        yield f"{run}/{_NEW}"
        _publish(files, run, target)
    finally:
        if not files.exists(f"{run}/{_PLAN}"):
            files.delete(run)
            for folder in (_work_folder(target), *new_parents):
                files.delete_if_empty(folder)


def repair(files: Files, target: str, spare: str = "") -> None:
    """Finish or remove the work of earlier runs. One that is still alive then fails, and publishes nothing."""
    work = _work_folder(target)
    for run in (f"{work}/{name}" for name in files.names(work)):
        if run != spare:
            # It writes its plan and then looks for this file; we do the opposite. So one sees the other.
            files.delete(f"{run}/{_OWNER}")
            with suppress(FileNotFoundError):
                _carry_out(files, run, target, json.loads(files.read(f"{run}/{_PLAN}")))
            files.delete(run)


def is_interrupted(files: Files, target: str) -> bool:
    """Whether the target is half replaced, so that reading it now would miss rows."""
    work = _work_folder(target)
    return any(files.exists(f"{work}/{name}/{_PLAN}") for name in files.names(work))


def parents(path: str) -> Iterator[str]:
    """From the nearest up, stopping short of the root of the disk or bucket."""
    while posixpath.basename(path := posixpath.dirname(path)) and "/" in path.split("://")[-1]:
        yield path


def _work_folder(target: str) -> str:
    parent, name = posixpath.split(target)
    return posixpath.join(parent, f".{name.replace('=', '%3D')}.spark_nb")  # so it cannot pass for a partition


def _publish(files: Files, run: str, target: str) -> None:
    new = f"{run}/{_NEW}"
    _check_owner(files, run, target)
    if files.swap_in(new, target):
        return
    files.delete(f"{new}/{SUCCESS}")
    plan = [name for name in files.names(new) if not name.startswith(".")]
    files.write(f"{run}/{_PLAN}", json.dumps(plan).encode())
    try:
        _check_owner(files, run, target)
    except ConcurrentWriteError:
        files.delete(f"{run}/{_PLAN}")
        raise
    files.delete(f"{target}/{SUCCESS}")
    files.delete(target)
    files.move(new, target)
    _conclude(files, run, target)


def _carry_out(files: Files, run: str, target: str, plan: list[str]) -> None:
    """Safe to repeat from any point, because it never deletes the only copy of a planned file."""
    waiting, placed = set(files.names(f"{run}/{_NEW}")), set(files.names(target))
    if set(plan) <= waiting | placed:
        for name in sorted(placed - (set(plan) - waiting)):  # _SUCCESS sorts before the data files
            files.delete(f"{target}/{name}")
        for name in sorted(waiting & set(plan)):
            files.move(f"{run}/{_NEW}/{name}", f"{target}/{name}")
        _conclude(files, run, target)


def _conclude(files: Files, run: str, target: str) -> None:
    files.write(f"{target}/{SUCCESS}", b"")
    files.delete(f"{run}/{_PLAN}")


def _check_owner(files: Files, run: str, target: str) -> None:
    if not files.exists(f"{run}/{_OWNER}"):
        raise ConcurrentWriteError(f"a later run is writing {target}, so this one has stopped")
