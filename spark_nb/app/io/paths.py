"""Paths on some file system: whether two overlap, and whether one belongs to a lake table."""

import os
import posixpath
import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from functools import cache
from typing import NamedTuple

from spark_nb.app.io.output_commit import parents
from spark_nb.errors import InputError
from spark_nb.store.filesystem import Files, local_path, scheme_of
from spark_nb.uris import overlap

TABLE = "table:"


class Location(NamedTuple):
    files: Files
    path: str

    @property
    def is_glob(self) -> bool:
        return bool(re.search(r"[*?\[{]", self.path)) and not self.files.exists(self.path)

    def names(self) -> list[str]:
        """What is in the folder, less what Spark's readers pass over."""
        return [name for name in self.files.names(self.path) if not is_hidden(name)]

    def first_file(self) -> str:
        """The path itself, or some data file below it. Empty if there is none."""
        if not self.files.is_folder(self.path):
            return self.path
        inner = (self._replace(path=f"{self.path}/{name}") for name in self.names())
        return next(filter(None, (location.first_file() for location in inner)), "")

    def lake_table(self) -> tuple[str, str] | None:
        """The format and the root of the table that this path is, or lies in."""
        for folder in (self.path, *parents(self.path)):
            with suppress(PermissionError):  # credentials may cover only a prefix
                for kind, marker in (("delta", "_delta_log"), ("hudi", ".hoodie")):
                    if self.files.exists(f"{folder}/{marker}"):
                        return kind, folder
                if any(re.match(r"[v\d].*\.metadata\.json", name) for name in self.files.names(f"{folder}/metadata")):
                    return "iceberg", folder
        return None


def is_hidden(name: str) -> bool:
    """Whether Spark's readers pass over a file or folder of this name."""
    return name[0] == "." or (name[0] == "_" and "=" not in name)


def real_paths(uris: Iterable[str]) -> Iterator[str]:
    """Each URI in the form of a `Location`'s path, with local links resolved. No remote storage is asked."""
    real_folder = cache(local_path)
    for uri in uris:
        if scheme_of(uri) in ("", "file"):
            folder, name = posixpath.split(uri.rstrip("/"))
            path = posixpath.join(real_folder(folder if scheme_of(folder) or not scheme_of(uri) else "/"), name)
            yield os.path.realpath(path) if os.path.islink(path) else path
        else:
            yield uri.rstrip("/")


def check_apart(option: str, written: str, others: Mapping[str, str]) -> None:
    for name, other in others.items():
        if overlap(written, other):
            raise InputError(f"{option} {written} overlaps {name} {other}; give it a path of its own")
