"""What the store needs of a file system, and the local one. The Spark layer adds Hadoop's."""

import ctypes
import errno
import os
import secrets
import shutil
import socket
import stat
import tempfile
import time
from collections.abc import Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, suppress
from pathlib import Path
from typing import BinaryIO, Protocol
from urllib.parse import urlsplit

from spark_nb.errors import InputError
from spark_nb.store.lock import locked

LEASE_SECONDS = 24 * 3600  # where nothing tells whether a writer lives, its draft is spared this long
_UNSUPPORTED = (errno.EINVAL, errno.ENOSYS, errno.ENOTSUP, errno.EOPNOTSUPP)
_ABSENT = (errno.ENOENT, errno.ENOTDIR, errno.ENAMETOOLONG, errno.ELOOP)


class Files(Protocol):
    """Any method raises PermissionError where access is denied."""

    def for_spark(self, path: str) -> str:
        """The path as Spark's writers take it."""

    def exists(self, path: str) -> bool: ...

    def is_folder(self, path: str) -> bool: ...

    def names(self, folder: str) -> list[str]:
        """Sorted. A folder that does not exist has none."""

    def read(self, path: str) -> bytes:
        """Raises FileNotFoundError for a file that does not exist."""

    def open(self, path: str) -> BinaryIO:
        """Like `read`, for reading only a part of a large file."""

    def modified(self, folder: str) -> dict[str, float]:
        """When each entry of a folder was last written, in seconds since 1970 by the storage's own clock."""

    def check_writable(self, path: str) -> None:
        """Raise OSError if `write` would fail. Any file at that path stays as it is."""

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
    is_scheme = len(head) > 1 and head.replace("-", "").isalnum()  # one letter is a Windows drive
    return head.lower() if colon and rest.startswith("/") and is_scheme else ""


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
        return bool(_mode(path))

    def is_folder(self, path: str) -> bool:
        return stat.S_ISDIR(_mode(path))

    def names(self, folder: str) -> list[str]:
        try:
            return sorted(os.listdir(folder))
        except (FileNotFoundError, NotADirectoryError):
            return []

    def read(self, path: str) -> bytes:
        return Path(path).read_bytes()

    def open(self, path: str) -> BinaryIO:
        return open(path, "rb")

    def modified(self, folder: str) -> dict[str, float]:
        times = {}
        for name in self.names(folder):
            with suppress(FileNotFoundError):
                times[name] = os.stat(f"{folder}/{name}").st_mtime
        return times

    def check_writable(self, path: str) -> None:
        with suppress(FileNotFoundError):
            if not (stat.S_ISREG(os.stat(path).st_mode) and os.access(path, os.W_OK)):
                raise PermissionError(errno.EACCES, "it is read-only, or not a regular file", path)
        with tempfile.NamedTemporaryFile(prefix=".", dir=next(filter(_mode, Path(path).parents))):
            pass

    def write(self, path: str, data: bytes) -> None:
        with _draft(path, data) as draft:
            os.replace(draft, path)

    def create(self, path: str, data: bytes) -> bool:
        with _draft(path, data) as draft:
            try:
                os.link(draft, path)
                return True
            except FileExistsError:
                return False
            except OSError as error:  # a mounted bucket has no hard links, and each kind says so in its own way
                if error.errno not in (*_UNSUPPORTED, errno.EPERM, errno.EACCES, errno.EMLINK, errno.EXDEV):
                    raise
            with locked(self, os.path.dirname(path), lambda lock: _touch(Path(lock))) as check_held:
                if free := not self.exists(path):
                    check_held()
                    os.rename(draft, path)
                return free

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
        if not self.exists(target):
            self.move(source, target)
            return True
        libc = ctypes.CDLL(None, use_errno=True)
        if not hasattr(libc, "renameat2"):
            return False
        at_working_folder, exchange = -100, 2  # AT_FDCWD and RENAME_EXCHANGE, from Linux's headers
        old, new = os.fsencode(target), os.fsencode(source)
        if libc.renameat2(at_working_folder, new, at_working_folder, old, exchange) == 0:
            return True
        if (code := ctypes.get_errno()) in _UNSUPPORTED:
            return False
        raise OSError(code, os.strerror(code), target)

    @contextmanager
    def lease(self, marker: str) -> Iterator[None]:
        while True:  # until it is locked the draft passes for an expired marker, which anyone may remove
            with _draft(marker, socket.gethostname().encode(), Path(marker).suffix) as draft, ExitStack() as stack:
                try:
                    _flock(stack.enter_context(open(draft, "r+b")), wait=True)  # held until the process ends
                    os.rename(draft, marker)
                except FileNotFoundError:
                    continue
                yield
                return

    def expired(self, marker: str) -> bool:
        with suppress(OSError), open(marker, "r+b") as file:
            # A mounted bucket keeps its locks on each machine, so they tell nothing of another machine's writer.
            if _flock(file, wait=False) and file.read() in (b"", socket.gethostname().encode()):
                return True
            return time.time() - os.stat(marker).st_mtime > LEASE_SECONDS
        return False


def _mode(path: str | Path) -> int:
    """0 where there is nothing. `os.path.exists` would say that too of a path that is denied, or of a failing disk."""
    try:
        return os.stat(path).st_mode
    except OSError as error:
        if error.errno not in _ABSENT:
            raise
        return 0


def _flock(file: BinaryIO, wait: bool) -> bool:
    """Lock a file. False if the platform or the mount has no locks, and BlockingIOError if another has this one."""
    try:
        import fcntl  # Windows lacks it

        fcntl.flock(file, fcntl.LOCK_EX | (0 if wait else fcntl.LOCK_NB))
    except BlockingIOError:
        raise
    except (ImportError, OSError):
        return False
    return True


def _touch(path: Path) -> None:
    path.parent.mkdir(exist_ok=True)
    path.touch()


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
