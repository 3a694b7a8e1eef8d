"""Hadoop's file systems, reached through the driver's JVM, and so with the credentials that Spark has."""

import os
import posixpath
import random
import re
import secrets
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from py4j.protocol import Py4JJavaError
from pyspark.sql import SparkSession

from spark_nb.errors import InputError
from spark_nb.spark import compat
from spark_nb.store.filesystem import Files, LocalFiles, local_path, scheme_of

_LEASE_SECONDS = 24 * 3600  # remote storage cannot tell whether a writer lives, so its draft is spared this long
_LOCK_SECONDS = 120  # a lock is held for three or four requests; one this old belongs to a dead process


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


class HadoopFiles:
    def __init__(self, jvm: Any, conf: Any, path: str) -> None:
        self._path, self._copy, self._conf = jvm.org.apache.hadoop.fs.Path, jvm.org.apache.hadoop.fs.FileUtil.copy, conf
        try:
            self._system = self._path(path).getFileSystem(conf)
        except Py4JJavaError as error:
            if not any(sign in str(error) for sign in ("ClassNotFound", "UnsupportedFileSystem")):
                raise
            raise InputError(
                f"Spark has no connector for {scheme_of(path)}: paths; add its jars (s3a: needs hadoop-aws)"
            ) from None

    def qualified(self, path: str) -> str:
        return self._system.makeQualified(self._path(path)).toString().rstrip("/")

    def for_spark(self, path: str) -> str:
        return path

    def exists(self, path: str) -> bool:
        return self._system.exists(self._path(path))

    def is_folder(self, path: str) -> bool:
        return self._system.isDirectory(self._path(path))

    def names(self, folder: str) -> list[str]:
        if not self.is_folder(folder):
            return []
        return sorted(status.getPath().getName() for status in self._system.listStatus(self._path(folder)))

    def read(self, path: str) -> bytes:
        if not self.exists(path):
            raise FileNotFoundError(path)
        with tempfile.TemporaryDirectory() as folder:  # Py4J moves bytes far more slowly than a file does
            self._system.copyToLocalFile(False, self._path(path), self._path(f"file://{folder}/copy"), True)
            return Path(folder, "copy").read_bytes()

    def write(self, path: str, data: bytes) -> None:
        if self._system.getScheme() in ("s3", "s3a"):  # an object appears whole or not at all
            return self._upload(path, data)
        with self._draft(path, data) as draft:
            self._system.delete(self._path(path), False)
            self.move(draft, path)

    def create(self, path: str, data: bytes) -> bool:
        if self._system.getScheme() == "hdfs":  # its rename is atomic, and refuses an existing target
            with self._draft(path, data) as draft:
                if self._system.rename(self._path(draft), self._path(path)):
                    return True
            if not self.exists(path):
                raise OSError(f"could not create {path}")
            return False
        with self._locked(posixpath.dirname(path)):
            if free := not self.exists(path):
                self.write(path, data)
            return free

    def delete(self, path: str) -> None:
        if not self._system.delete(self._path(path), True) and self.exists(path):
            raise OSError(f"could not delete {path}")

    def delete_if_empty(self, folder: str) -> None:
        try:
            self._system.delete(self._path(folder), False)
        except Py4JJavaError:
            if not self.names(folder):
                raise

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
        return any(time.time() - changed > _LEASE_SECONDS for changed in self._changed(marker).values())

    def _upload(self, path: str, data: bytes) -> None:
        with tempfile.NamedTemporaryFile() as file:
            Path(file.name).write_bytes(data)
            # S3A's copyFromLocalFile uses another client than Spark's writes do, which some S3 servers trip up.
            source = self._path(f"file://{file.name}")
            self._copy(
                source.getFileSystem(self._conf), source, self._system, self._path(path), False, True, self._conf
            )

    def _changed(self, path: str) -> dict[str, float]:
        """When a file, or each file in a folder, was written, by the storage's own clock."""
        try:
            statuses = self._system.listStatus(self._path(path))
        except Py4JJavaError:
            if self.exists(path):
                raise
            return {}
        return {status.getPath().getName(): status.getModificationTime() / 1000 for status in statuses}

    @contextmanager
    def _draft(self, path: str, data: bytes) -> Iterator[str]:
        draft = f"{posixpath.dirname(path)}/.{secrets.token_hex(8)}.tmp"
        try:
            self._upload(draft, data)
            yield draft
        finally:
            self.delete(draft)

    @contextmanager
    def _locked(self, folder: str) -> Iterator[None]:
        """Mutual exclusion on any store with consistent listings: announce, look, and go on only if alone."""
        locks = f"{folder}/.locks"
        while True:
            mine = secrets.token_hex(8)
            self._upload(f"{locks}/{mine}", b"")
            try:
                others = self._changed(locks)
                now = others.pop(mine)
                if all(now - changed > _LOCK_SECONDS for changed in others.values()):
                    for dead in others:
                        self.delete(f"{locks}/{dead}")
                    yield
                    return
            finally:
                self.delete(f"{locks}/{mine}")
            time.sleep(random.uniform(0.1, 2))
