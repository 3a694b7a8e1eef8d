"""A model's log: numbered entries, of which the last names the current version.

An entry is created only if its number is free. So of two writers at once, one always learns of the other.
"""

import json
import re
from collections.abc import Iterator
from dataclasses import asdict, dataclass
from typing import Any

from spark_nb.errors import InputError
from spark_nb.store import format
from spark_nb.store.filesystem import Files

_ENTRY = re.compile(r"\d{10}\.json")
_LISTED = 256  # a shorter log is listed, and a longer one is searched
_GAPS = (2, 3, 16, 256)  # how far past the apparent end to look, in case entries were deleted by hand


class ConcurrentWriteError(RuntimeError):
    """Another writer changed the model first."""


@dataclass(frozen=True)
class Entry:
    model_id: str
    manifest: str  # its SHA-256
    action: str
    time: str
    validation: dict[str, float] | None = None  # the main figures, which outlive the version here
    format: int = format.FORMAT

    @classmethod
    def read(cls, files: Files, path: str) -> "Entry":
        document: Any = format.parse_json(files.read(path))
        format.check_format(document, path)
        try:
            entry = cls(**{name: value for name, value in document.items() if name in cls.__annotations__})
        except (TypeError, AttributeError):
            raise InputError(f"the model's pointer {path} is damaged; restore it, or delete it to go back") from None
        format.check_known(document, cls, path)
        return entry

    def to_bytes(self) -> bytes:
        return json.dumps({name: value for name, value in asdict(self).items() if value is not None}).encode()


def is_entry_path(files: Files, path: str) -> bool:
    """Whether some model would take a file at this path for an entry of its log."""
    model, found, name = path.rpartition("/log/")
    return bool(found and _ENTRY.fullmatch(name)) and files.is_folder(f"{model}/versions")


class Log:
    def __init__(self, files: Files, folder: str) -> None:
        self._files, self._folder = files, folder

    def head(self) -> int:
        """The number of the last entry, or 0. Entries are consecutive, so this takes O(log n) requests."""
        if not self._has(low := _LISTED):
            return max(self._numbers(), default=0)
        while True:
            step = low
            while self._has(low + step):
                low, step = low + step, 2 * step
            while step > 1:  # `low` is there, and `low + step` is not
                half = step // 2
                low, step = (low + half, step - half) if self._has(low + half) else (low, half)
            if not (gap := next((gap for gap in _GAPS if self._has(low + gap)), 0)):
                return low
            low += gap

    def newest_first(self, since: int = 0) -> Iterator[Entry]:
        """The entries with a number above `since`. Each is read only when it is asked for."""
        for number in range(self.head(), since, -1):
            try:
                yield Entry.read(self._files, self._path(number))
            except FileNotFoundError:
                older = (known for known in reversed(self._numbers()) if since < known < number)
                yield from (Entry.read(self._files, self._path(known)) for known in older)
                return

    def append(self, entry: Entry, after: int | None = None) -> bool:
        """With `after`, the entry is added only if that is still the last entry's number."""
        while not self._files.create(self._path(1 + (self.head() if after is None else after)), entry.to_bytes()):
            if after is not None:
                return False
        return True

    def _has(self, number: int) -> bool:
        return self._files.exists(self._path(number))

    def _numbers(self) -> list[int]:
        return [int(name[:10]) for name in self._files.names(self._folder) if _ENTRY.fullmatch(name)]

    def _path(self, number: int) -> str:
        return f"{self._folder}/{number:010}.json"
