"""Hadoop's file systems, reached through the driver's JVM, and so with the credentials that Spark has."""

import errno
import io
import os
import posixpath
import re
import secrets
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import wraps
from pathlib import Path
from typing import Any, BinaryIO, ParamSpec, TypeVar

from pyspark.sql import SparkSession

from spark_nb.errors import InputError
from spark_nb.spark import compat
from spark_nb.store.filesystem import LEASE_SECONDS, Files, LocalFiles, local_path, scheme_of
from spark_nb.store.lock import locked

_CONDITIONAL_CREATE = "fs.option.create.conditional.overwrite"  # S3's If-None-Match, from Hadoop 3.4.2 on
_DENIED = re.compile(r"AccessDeniedException|AccessControlException|\b403 Forbidden")
_Arguments = ParamSpec("_Arguments")
_Result = TypeVar("_Result")


def resolve(spark: SparkSession, path: str | os.PathLike[str]) -> tuple[Files, str]:
    """A path's file system and its full name there. A bare path means what it means to Spark."""
    path = os.fspath(path)
    hadoop = compat.hadoop(spark)
    if (scheme_of(path) or (scheme_of(hadoop[1].get("fs.defaultFS")) if hadoop else "")) in ("", "file"):
        return LocalFiles(), local_path(path)
    if not hadoop:
        raise InputError(f"a Spark Connect client cannot reach {path}; use a mounted path, or for data a table:NAME")
    files = HadoopFiles(*hadoop, path)
    return files, files.qualified(path)


def literal(path: str) -> str:
    """A path for Spark's readers, which would take some of its characters for a glob."""
    return re.sub(r"([\\*?\[\]{}])", r"\\\1", path)


def executors_reach(spark: SparkSession, files: Files) -> bool:
    """On a cluster, a local path names another disk on each machine."""
    return not isinstance(files, LocalFiles) or compat.on_one_machine(spark)


def _with_os_errors(method: Callable[_Arguments, _Result]) -> Callable[_Arguments, _Result]:
    """Raise the JVM's exceptions for a denied or absent path as Python's own."""

    @wraps(method)
    def call(*args: _Arguments.args, **kwargs: _Arguments.kwargs) -> _Result:
        try:
            return method(*args, **kwargs)
        except Exception as error:
            if not (cause := getattr(error, "java_exception", None)):
                raise
            if _DENIED.search(text := cause.toString()):
                raise PermissionError(errno.EACCES, text.splitlines()[0]) from None
            if text.startswith("java.io.FileNotFoundException"):
                raise FileNotFoundError(errno.ENOENT, text.splitlines()[0]) from None
            raise

    return call


class HadoopFiles:
    def __init__(self, jvm: Any, conf: Any, path: str) -> None:
        self._path, self._copy, self._conf = jvm.org.apache.hadoop.fs.Path, jvm.org.apache.hadoop.fs.FileUtil.copy, conf
        try:
            self._system = self._path(path).getFileSystem(conf)
        except Exception as error:
            if not any(sign in str(error) for sign in ("ClassNotFound", "UnsupportedFileSystem")):
                raise
            raise InputError(
                f"Spark has no connector for {scheme_of(path)}: paths; add its jars (s3a: needs hadoop-aws)"
            ) from None

    def qualified(self, path: str) -> str:
        return self._system.makeQualified(self._path(path)).toString().rstrip("/")

    def for_spark(self, path: str) -> str:
        return path

    @_with_os_errors
    def exists(self, path: str) -> bool:
        return self._system.exists(self._path(path))

    @_with_os_errors
    def is_folder(self, path: str) -> bool:
        return self._system.isDirectory(self._path(path))

    def names(self, folder: str) -> list[str]:
        return sorted(status.getPath().getName() for status in self._list(folder)) if self.is_folder(folder) else []

    @_with_os_errors
    def read(self, path: str) -> bytes:
        if not self.exists(path):
            raise FileNotFoundError(path)
        with tempfile.TemporaryDirectory() as folder:  # Py4J moves bytes far more slowly than a file does
            self._system.copyToLocalFile(False, self._path(path), self._path(f"file://{folder}/copy"), True)
            return Path(folder, "copy").read_bytes()

    @_with_os_errors
    def open(self, path: str) -> BinaryIO:
        size = self._system.getFileStatus(self._path(path)).getLen()
        return io.BufferedReader(_HadoopStream(self._system.open(self._path(path)), size), 1 << 16)

    def modified(self, folder: str) -> dict[str, float]:
        return {status.getPath().getName(): status.getModificationTime() / 1000 for status in self._list(folder)}

    def check_writable(self, path: str) -> None:
        with self._draft(path, b""):
            pass

    def write(self, path: str, data: bytes) -> None:
        if self._system.getScheme() in ("s3", "s3a"):  # an object appears whole or not at all
            return self._upload(path, data)
        with self._draft(path, data) as draft:
            self._system.delete(self._path(path), False)
            self.move(draft, path)

    @_with_os_errors
    def create(self, path: str, data: bytes) -> bool:
        if self._system.getScheme() == "hdfs":  # its rename is atomic, and refuses an existing target
            with self._draft(path, data) as draft:
                if self._system.rename(self._path(draft), self._path(path)):
                    return True
            if not self.exists(path):
                raise OSError(f"could not create {path}")
            return False
        with locked(self, posixpath.dirname(path), lambda lock: self._upload(lock, b"")) as check_held:
            if self.exists(path):
                return False
            check_held()
            if (created := self._create_conditionally(path, data)) is not None:
                return created
            self.write(path, data)
            check_held()
            return True

    @_with_os_errors
    def delete(self, path: str) -> None:
        if not self._system.delete(self._path(path), True) and self.exists(path):
            raise OSError(f"could not delete {path}")

    @_with_os_errors
    def delete_if_empty(self, folder: str) -> None:
        try:
            self._system.delete(self._path(folder), False)
        except Exception:
            if not self.names(folder):
                raise

    @_with_os_errors
    def move(self, source: str, target: str) -> None:
        self._system.mkdirs(self._path(target).getParent())
        # Onto an existing folder, Hadoop would move the source inside it. And it reports failure as False.
        if self.exists(target) or not self._system.rename(self._path(source), self._path(target)):
            raise OSError(f"could not rename {source} to {target}")

    def swap_in(self, source: str, target: str) -> bool:
        return False

    @contextmanager
    def lease(self, marker: str) -> Iterator[None]:
        self._upload(marker, b"")
        yield

    def expired(self, marker: str) -> bool:
        return any(time.time() - changed > LEASE_SECONDS for changed in self.modified(marker).values())

    def _list(self, path: str) -> list[Any]:
        with suppress(FileNotFoundError):
            return list(_with_os_errors(self._system.listStatus)(self._path(path)))
        return []

    @_with_os_errors
    def _upload(self, path: str, data: bytes) -> None:
        with tempfile.NamedTemporaryFile() as file:
            Path(file.name).write_bytes(data)
            # S3A's copyFromLocalFile uses another client than Spark's writes do, which some S3 servers trip up.
            source = self._path(f"file://{file.name}")
            self._copy(
                source.getFileSystem(self._conf), source, self._system, self._path(path), False, True, self._conf
            )

    def _create_conditionally(self, path: str, data: bytes) -> bool | None:
        """Have the server refuse an existing file, however late the request arrives. None if it cannot."""
        if not self._system.hasPathCapability(self._path(path), _CONDITIONAL_CREATE):
            return None
        try:
            stream = self._system.createFile(self._path(path)).must(_CONDITIONAL_CREATE, True).build()
            stream.write(data)
            stream.close()
        except Exception as error:
            if self.exists(path):
                return self.read(path) == data  # a request that is retried can be refused for its own first try
            if "Status Code: 501" not in str(error):
                raise
            return None
        return True

    @contextmanager
    def _draft(self, path: str, data: bytes) -> Iterator[str]:
        draft = f"{posixpath.dirname(path)}/.{secrets.token_hex(8)}.tmp"
        try:
            self._upload(draft, data)
            yield draft
        finally:
            self.delete(draft)


class _HadoopStream(io.RawIOBase):
    def __init__(self, stream: Any, size: int) -> None:
        self._stream, self._size, self._position = stream, size, 0

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        self._position = offset + (0, self._position, self._size)[whence]
        return self._position

    @_with_os_errors
    def readinto(self, buffer: Any) -> int:
        if (count := min(len(buffer), self._size - self._position)) <= 0:
            return 0
        self._stream.seek(self._position)
        buffer[:count] = self._stream.readNBytes(count)
        self._position += count
        return count

    def close(self) -> None:
        if not self.closed:
            self._stream.close()
        super().close()
