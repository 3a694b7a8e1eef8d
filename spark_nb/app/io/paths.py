"""Paths on some file system: whether two overlap, and whether one belongs to a lake table."""

import re
from collections.abc import Mapping
from fnmatch import fnmatchcase
from typing import NamedTuple

from spark_nb.errors import InputError
from spark_nb.store.filesystem import Files
from spark_nb.store.output_commit import parents

TABLE = "table:"


class Location(NamedTuple):
    files: Files
    path: str

    @property
    def is_glob(self) -> bool:
        return bool(re.search(r"[*?\[{]", self.path)) and not self.files.exists(self.path)

    def names(self) -> list[str]:
        """What is in the folder, less what Spark's readers pass over."""
        return [name for name in self.files.names(self.path) if name[0] != "." and (name[0] != "_" or "=" in name)]

    def first_file(self) -> str:
        """The path itself, or some data file below it. Empty if there is none."""
        if not self.files.is_folder(self.path):
            return self.path
        inner = (self._replace(path=f"{self.path}/{name}") for name in self.names())
        return next(filter(None, (location.first_file() for location in inner)), "")

    def lake_table(self) -> tuple[str, str] | None:
        """The format and the root of the table that this path is, or lies in."""
        for folder in (self.path, *parents(self.path)):
            for kind, marker in (("delta", "_delta_log"), ("hudi", ".hoodie")):
                if self.files.exists(f"{folder}/{marker}"):
                    return kind, folder
            if any(
                ".metadata.json" in name for name in self.files.names(f"{folder}/metadata") if name[0] in "v0123456789"
            ):
                return "iceberg", folder
        return None


def overlap(written: str, other: str) -> bool:
    """Whether one path is the other or lies in it. `other` may be a glob."""
    pairs = zip(written.rstrip("/").split("/"), other.rstrip("/").split("/"), strict=False)
    return all(name == pattern or _matches(name, pattern) for name, pattern in pairs)


def _matches(name: str, pattern: str) -> bool:
    if choice := re.search(r"\{([^{}]*)\}", pattern):
        before, after = pattern[: choice.start()], pattern[choice.end() :]
        return any(_matches(name, before + option + after) for option in choice[1].split(","))
    return fnmatchcase(name, pattern)


def check_apart(option: str, written: str, others: Mapping[str, str]) -> None:
    for name, other in others.items():
        if overlap(written, other):
            raise InputError(f"{option} {written} overlaps {name} {other}; give it a place of its own")
