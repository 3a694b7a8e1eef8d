"""Reads a model from object storage through pyarrow's file systems, with no JVM."""

import posixpath
from typing import Any
from urllib.parse import urlsplit

import pyarrow as pa

from spark_nb.errors import InputError

_ARROW_SCHEMES = {"s3": "s3", "s3a": "s3", "s3n": "s3", "gs": "gs", "gcs": "gs", "abfs": "abfs", "abfss": "abfss"}


class RemoteFiles:
    """The reading half of `Files`. Its paths start with `prefix`, which stands for `base` in the file system."""

    def __init__(self, filesystem: Any, prefix: str = "", base: str = "") -> None:
        self._filesystem, self._prefix, self._base = filesystem, prefix, base

    @classmethod
    def of_uri(cls, uri: str) -> tuple["RemoteFiles", str]:
        """The files, and the URI without its secrets and options, which is their path and safe to show."""
        from pyarrow.fs import FileSystem

        parts = urlsplit(uri, allow_fragments=False)
        user = f"{parts.username}@" if parts.username and parts.scheme.startswith("abfs") else ""  # the container
        prefix = f"{parts.scheme}://{user}{parts.netloc.rpartition('@')[2]}"
        if parts.scheme not in _ARROW_SCHEMES:
            raise InputError(
                f"a model at {parts.scheme}:// cannot be opened without Spark; use a local path or an s3://, gs:// or "
                "abfs:// URI, or pass a pyarrow file system as filesystem="
            )
        try:  # The bucket alone goes to pyarrow, because Hadoop takes the rest of a URI letter for letter.
            bucket = f"{_ARROW_SCHEMES[parts.scheme]}://{parts.netloc}/" + f"?{parts.query}" * bool(parts.query)
            filesystem, base = FileSystem.from_uri(bucket)
        except (pa.ArrowException, OSError) as error:
            cause = str(error).replace(bucket, prefix).replace(parts.netloc, prefix.partition("://")[2])
            raise InputError(f"pyarrow cannot open {prefix}: {cause}; check the URI, or upgrade pyarrow") from None
        return cls(filesystem, prefix, base.rstrip("/")), prefix + parts.path.rstrip("/")

    def exists(self, path: str) -> bool:
        return self._type(path) != "NotFound"

    def is_folder(self, path: str) -> bool:
        return self._type(path) == "Directory"

    def names(self, folder: str) -> list[str]:
        from pyarrow.fs import FileSelector

        if not self.is_folder(folder):
            return []
        found = self._filesystem.get_file_info(FileSelector(self._own(folder), allow_not_found=True))
        return sorted(posixpath.basename(info.path.rstrip("/")) for info in found)

    def read(self, path: str) -> bytes:
        with self._filesystem.open_input_stream(self._own(path), compression=None) as stream:
            return stream.read()

    def _type(self, path: str) -> str:
        return self._filesystem.get_file_info(self._own(path)).type.name

    def _own(self, path: str) -> str:
        return self._base + path.removeprefix(self._prefix)
