"""Replaces a folder of output so that a crash at any point leaves the old result or the new one, whole.

A run writes into a hidden folder beside the target. Where the storage can swap two folders atomically, that
is all. Elsewhere the run first records a plan, the list of its files: from then on the new result counts,
and whichever run comes next finishes putting it in place. Where the target's parent may not be written, as with
credentials for one prefix, the hidden folder lies inside the target, and the files move one by one.
"""

import errno
import json
import os
import posixpath
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from spark_nb.core.ids import new_id
from spark_nb.errors import InputError
from spark_nb.store.filesystem import Files, LocalFiles
from spark_nb.store.log import ConcurrentWriteError

SUCCESS = "_SUCCESS"
WORK = ".spark_nb"  # the name of a work folder ends with this
_OWNER, _PLAN, _NEW = "owner", "plan.json", "new"


class Replacement:
    """One run's claim on a target. What it writes to `folder`, a flat one, takes the target's place on `publish`."""

    def __init__(self, files: Files, target: str, run: str) -> None:
        self._files, self._target, self.run = files, target, run
        self.folder = f"{run}/{_NEW}"

    def check_owner(self) -> None:
        if not self._files.exists(f"{self.run}/{_OWNER}"):
            raise ConcurrentWriteError(f"a later run is writing {self._target}, so this one has stopped")

    def publish(self) -> None:
        files, run, target = self._files, self.run, self._target
        inside = run.startswith(f"{target}/")
        self.check_owner()
        if not inside and files.swap_in(self.folder, target):
            return
        files.delete(f"{self.folder}/{SUCCESS}")
        plan = [name for name in files.names(self.folder) if not name.startswith(".")]
        files.write(f"{run}/{_PLAN}", json.dumps(plan).encode())
        try:
            self.check_owner()
        except ConcurrentWriteError:
            files.delete(f"{run}/{_PLAN}")
            raise
        files.delete(f"{target}/{SUCCESS}")
        if inside:
            return _carry_out(files, run, target, plan)
        files.delete(target)
        files.move(self.folder, target)
        _conclude(files, run, target)


@contextmanager
def claim(files: Files, target: str) -> Iterator[Replacement]:
    """Become the one run that may replace the target. Unless it is published, nothing is left behind."""
    new_folders = _absent(files, [target, *parents(target)])
    run = _start_run(files, target)
    work = posixpath.dirname(run)
    try:
        repair(files, target, spare=run)
        yield Replacement(files, target, run)
    finally:
        if not files.exists(f"{run}/{_PLAN}"):
            files.delete(run)
            for folder in (work, *new_folders):
                if work.startswith(f"{folder}/") or folder == work:
                    with suppress(PermissionError):
                        files.delete_if_empty(folder)


def repair(files: Files, target: str, spare: str = "") -> None:
    """Finish or remove the work of earlier runs. One that is still alive then fails, and publishes nothing."""
    for run in _runs(files, target):
        if run != spare:
            # It writes its plan and then looks for this file; we do the opposite. So one sees the other.
            files.delete(f"{run}/{_OWNER}")
            with suppress(FileNotFoundError):
                _carry_out(files, run, target, json.loads(files.read(f"{run}/{_PLAN}")))
            files.delete(run)


def is_interrupted(files: Files, target: str) -> bool:
    """Whether the target is half replaced, so that reading it now would miss rows."""
    return any(files.exists(f"{run}/{_PLAN}") for run in _runs(files, target))


def parents(path: str) -> Iterator[str]:
    """From the nearest up, stopping short of the root of the disk or bucket."""
    while posixpath.basename(path := posixpath.dirname(path)) and "/" in path.split("://")[-1]:
        yield path


def _work_folders(files: Files, target: str) -> list[str]:
    """Beside the target, and else inside it. A bucket has no parent, and a mount point cannot be renamed."""
    parent, name = posixpath.split(target)
    beside = posixpath.join(parent, f".{name.replace('=', '%3D')}{WORK}")  # so it cannot pass for a partition
    is_root = os.path.ismount(target) if isinstance(files, LocalFiles) else "/" not in target.split("://")[-1]
    return [beside] * (not is_root) + [f"{target}/{WORK}"]


def _start_run(files: Files, target: str) -> str:
    for work in _work_folders(files, target):
        run = f"{work}/{new_id()}"
        try:
            files.write(f"{run}/{_OWNER}", b"")
            return run
        except OSError as error:
            if error.errno not in (errno.EACCES, errno.EPERM, errno.EROFS, errno.ENOTDIR):
                raise
            cause = error.strerror
    raise InputError(f"cannot write to {target}: {cause}; check the permissions, or choose another path")


def _runs(files: Files, target: str) -> list[str]:
    runs = []
    for work in _work_folders(files, target):
        with suppress(PermissionError):
            runs += [f"{work}/{name}" for name in files.names(work)]
    return runs


def _absent(files: Files, folders: list[str]) -> list[str]:
    """The first of these folders, up to one that exists or that we may not look at."""
    absent = []
    with suppress(PermissionError):
        for folder in folders:
            if files.exists(folder):
                break
            absent.append(folder)
    return absent


def _carry_out(files: Files, run: str, target: str, plan: list[str]) -> None:
    """Safe to repeat from any point, because it never deletes the only copy of a planned file."""
    waiting, placed = set(files.names(f"{run}/{_NEW}")), set(files.names(target)) - {WORK}
    if set(plan) <= waiting | placed:
        for name in sorted(placed - (set(plan) - waiting)):  # _SUCCESS sorts before the data files
            files.delete(f"{target}/{name}")
        for name in sorted(waiting & set(plan)):
            files.move(f"{run}/{_NEW}/{name}", f"{target}/{name}")
        _conclude(files, run, target)


def _conclude(files: Files, run: str, target: str) -> None:
    files.write(f"{target}/{SUCCESS}", b"")
    files.delete(f"{run}/{_PLAN}")
