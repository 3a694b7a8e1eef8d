"""What the store needs of a file system, and the local one. The Spark layer adds Hadoop's."""

import ctypes
import errno
import fcntl
import os
import secrets
import shutil
from collections.abc import Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Protocol
from urllib.parse import urlsplit

from spark_nb.errors import InputError


class Files(Protocol):
    def for_spark(self, path: str) -> str:
        """The path as Spark's writers take it."""

    def exists(self, path: str) -> bool: ...

    def is_folder(self, path: str) -> bool: ...

    def names(self, folder: str) -> list[str]:
        """Sorted. A folder that does not exist has none."""

    def read(self, path: str) -> bytes:
        """Raises FileNotFoundError for a file that does not exist."""

    def write(self, path: str, data: bytes) -> None:
        """Create or replace a file, and any folders above it. No reader sees a part of it."""

    def create(self, path: str, data: bytes) -> bool:
        """Like `write`, but only if the file does not exist. Of several writers at once, one succeeds."""

    def delete(self, path: str) -> None:
        """Remove a file or a whole folder, if it exists."""

    def delete_if_empty(self, folder: str) -> None: ...

    def move(self, source: str, target: str) -> None:
        """Rename to a path that does not exist. Atomic, except on object stores."""

    def swap_in(self, source: str, target: str) -> bool:
        """Put one folder in another's place in one atomic step. False if the storage has no such step."""

    def lease(self, marker: str) -> AbstractContextManager[None]:
        """Create a marker that says "in progress" while the context is open."""

    def expired(self, marker: str) -> bool:
        """Whether the process behind a lease is gone."""


def scheme_of(path: str) -> str:
    head, colon, rest = path.partition(":")
    return head.lower() if colon and rest.startswith("/") and head.replace("-", "").isalnum() else ""


def local_path(path: str | os.PathLike[str]) -> str:
    """An absolute path with its links resolved, for a path or a file: URI."""
    path = os.fspath(path)
    if scheme_of(path) not in ("", "file"):
        raise InputError(f"{path} is not on a local disk; copy it to one, or open it through Spark")
    if scheme_of(path):  # as in Hadoop, the rest of the URI is taken letter for letter
        path = path[len("file:") :]
        path = path.removeprefix("//" + urlsplit(path).netloc)
    return os.path.realpath(os.path.expanduser(path))


class LocalFiles:
    def for_spark(self, path: str) -> str:
        return f"file://{path}"

    def exists(self, path: str) -> bool:
        return os.path.exists(path)

    def is_folder(self, path: str) -> bool:
        return os.path.isdir(path)

    def names(self, folder: str) -> list[str]:
        try:
            return sorted(os.listdir(folder))
        except (FileNotFoundError, NotADirectoryError):
            return []

    def read(self, path: str) -> bytes:
        return Path(path).read_bytes()

    def write(self, path: str, data: bytes) -> None:
        with _draft(path, data) as draft:
            os.replace(draft, path)

    def create(self, path: str, data: bytes) -> bool:
        with _draft(path, data) as draft, suppress(FileExistsError):
            os.link(draft, path)
            return True
        return False

    def delete(self, path: str) -> None:
        # A folder is renamed first, so that no other process can pick it up half deleted.
        doomed = os.path.join(os.path.dirname(path), f".{os.path.basename(path)}.deleted")
        shutil.rmtree(doomed, ignore_errors=True)  # what a killed process left
        with suppress(FileNotFoundError):
            if not os.path.isdir(path) or os.path.islink(path):
                return os.unlink(path)
            os.rename(path, doomed)
            shutil.rmtree(doomed, ignore_errors=True)

    def delete_if_empty(self, folder: str) -> None:
        with suppress(OSError):
            os.rmdir(folder)

    def move(self, source: str, target: str) -> None:
        os.makedirs(os.path.dirname(target), exist_ok=True)
        os.rename(source, target)

    def swap_in(self, source: str, target: str) -> bool:
        for file in Path(source).iterdir():  # Spark does not, and a power cut must not leave empty files
            _flush(file)
        if not os.path.exists(target):
            self.move(source, target)
            return True
        libc = ctypes.CDLL(None, use_errno=True)
        if not hasattr(libc, "renameat2"):
            return False
        at_working_folder, exchange = -100, 2  # AT_FDCWD and RENAME_EXCHANGE, from Linux's headers
        old, new = os.fsencode(target), os.fsencode(source)
        if libc.renameat2(at_working_folder, new, at_working_folder, old, exchange) == 0:
            return True
        if (code := ctypes.get_errno()) in (errno.EINVAL, errno.ENOSYS, errno.ENOTSUP):
            return False
        raise OSError(code, os.strerror(code), target)

    @contextmanager
    def lease(self, marker: str) -> Iterator[None]:
        while True:  # until it is locked the draft passes for an expired marker, which anyone may remove
            with _draft(marker, b"", Path(marker).suffix) as draft, ExitStack() as stack:
                try:
                    fcntl.flock(stack.enter_context(open(draft, "r+b")), fcntl.LOCK_EX)  # held until the process ends
                    os.rename(draft, marker)
                except FileNotFoundError:
                    continue
                yield
                return

    def expired(self, marker: str) -> bool:
        with suppress(OSError), open(marker, "r+b") as file:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
            return True
        return False


def _flush(path: str | Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


@contextmanager
def _draft(path: str, data: bytes, suffix: str = ".tmp") -> Iterator[str]:
    draft = Path(path).with_name(f".{secrets.token_hex(8)}{suffix}")
    draft.parent.mkdir(parents=True, exist_ok=True)
    try:
        with draft.open("wb") as file:
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        yield str(draft)
    finally:
        draft.unlink(missing_ok=True)
