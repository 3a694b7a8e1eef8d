"""A model folder: immutable versions, and a log whose last entry points to the current one.

An entry is created only if its number is free. So of two writers at once, one always learns of the other.
"""

import json
import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import asdict, dataclass
from typing import Any

from spark_nb.core.aggregation.sufficient_stats import SufficientStats
from spark_nb.core.ids import now
from spark_nb.core.model.state import ModelState
from spark_nb.core.spec import MB
from spark_nb.errors import InputError, nearest
from spark_nb.store import format
from spark_nb.store.filesystem import Files
from spark_nb.store.format import MANIFEST, PRUNED, STATISTICS, Block, Manifest

_ENTRY = re.compile(r"\d{10}\.json")
_WRITING = ".writing"
ML_METADATA = "metadata"  # what pyspark.ml's Pipeline looks for in a stage's folder


class ConcurrentWriteError(RuntimeError):
    """Another writer moved the pointer first."""


@dataclass(frozen=True)
class Entry:
    model_id: str
    manifest: str  # its SHA-256
    action: str
    time: str
    format: int = format.FORMAT


class Version:
    def __init__(self, store: "Store", entry: Entry) -> None:
        self.store, self.entry = store, entry
        self.folder = store.folder_of(entry.model_id)
        if not store.files.exists(self.folder):
            raise InputError(f"version {entry.model_id} of the model at {store.root} was deleted; choose another")
        self.manifest = Manifest.parse(self._verified(MANIFEST, entry.manifest), self.folder)

    def blocks(self, folder: str) -> Iterator[Block]:
        for name in self.manifest.files_in(folder):
            for block in format.from_parquet(self._verified(name, self.manifest.files[name])):
                format.check_kind(block, self.folder)
                yield block

    @property
    def has_unpruned(self) -> bool:
        """Whether it has the unpruned statistics."""
        return bool(self.manifest.files_in(STATISTICS))

    def stats(self, folder: str) -> SufficientStats:
        return SufficientStats.of_blocks(
            self.manifest.label_type, ((block.key, block.block) for block in self.blocks(folder))
        )

    def state(self, *, to_score: bool = False) -> ModelState:
        """With the unpruned statistics, unless they are not needed or are past the size limit."""
        manifest, spec = self.manifest, self.manifest.spec
        fits = 0 < manifest.statistics_bytes <= spec.max_table_mb * MB
        complete = not manifest.files_in(PRUNED) or (fits and not to_score)
        summary = self.stats(STATISTICS if complete else PRUNED)
        return ModelState(spec, summary, manifest.metadata, complete, manifest.model_id)

    def damaged(self, name: str, fault: str) -> InputError:
        return InputError(
            f"version {self.entry.model_id} of the model at {self.store.root} is damaged: {name} {fault}; "
            "restore the file, roll back, or train again"
        )

    def _verified(self, name: str, checksum: str) -> bytes:
        try:
            data = self.store.files.read(f"{self.folder}/{name}")
        except FileNotFoundError:
            raise self.damaged(name, "is missing") from None
        if name == MANIFEST:
            format.check_format(_parsed(data), self.folder)
        if format.checksum(data) != checksum:
            raise self.damaged(name, "does not match its checksum")
        return data


class Store:
    def __init__(self, files: Files, root: str) -> None:
        self.files, self.root = files, root.rstrip("/")

    def folder_of(self, model_id: str) -> str:
        return f"{self.root}/versions/{model_id}"

    def head(self) -> int:
        """The number of the last log entry, or 0."""
        return max(self._numbers(), default=0)

    def history(self) -> list[Entry]:
        """Every move of the pointer, oldest first."""
        return [self.entry(number) for number in self._numbers()]

    def entry(self, number: int) -> Entry:
        path = self._entry_path(number)
        document = _parsed(self.files.read(path))
        format.check_format(document, path)
        try:
            return Entry(**document)
        except TypeError:
            raise InputError(f"the model's pointer {path} is damaged; restore it, or delete it to go back") from None

    def open(self, model_id: str | None = None) -> Version:
        """The current version, or the one with this id."""
        if not (numbers := self._numbers()):
            raise InputError(f"there is no model at {self.root}; check the path, or run train first")
        known = []
        for number in reversed(numbers):
            entry = self.entry(number)
            if model_id in (None, entry.model_id):
                return Version(self, entry)
            known.append(entry.model_id)
        raise InputError(f"the model at {self.root} has no version {model_id!r}; {nearest(str(model_id), known)}")

    def check_writable(self) -> None:
        """Refuse a path that holds something other than a model."""
        ours = ("log", "versions", ML_METADATA)
        others = [name for name in self.files.names(self.root) if name not in ours and name[0] != "."]
        if others or (self.files.exists(self.root) and not self.files.is_folder(self.root)):
            raise InputError(f"{self.root} exists and is not a model folder; give the model a path of its own")

    def add(self, state: ModelState, action: str, after: int | None = None) -> None:
        """Write and publish a version from statistics that this process holds."""
        with self.drafting(state.model_id):
            files, size = {}, 0
            if state.has_unpruned:
                files = self.write_blocks(state.model_id, STATISTICS, format.blocks_of(state.stats))
                size = state.stats.table_bytes
            self.finish(state, action, files, size, after)

    @contextmanager
    def drafting(self, model_id: str) -> Iterator[None]:
        """While this is open, the version's folder is ours. It is removed again unless it was published."""
        self.check_writable()
        self._sweep()
        marker = self.folder_of(model_id) + _WRITING
        with self.files.lease(marker):
            try:
                yield
            except BaseException:
                self._discard(model_id)
                raise
            self.files.delete(marker)

    def write_blocks(self, model_id: str, folder: str, blocks: Iterable[Block]) -> dict[str, str]:
        checksums = {}
        for number, data in enumerate(format.to_parquet(blocks)):
            name = f"{folder}/part-{number:05}.parquet"
            self.files.write(f"{self.folder_of(model_id)}/{name}", data)
            checksums[name] = format.checksum(data)
        return checksums

    def finish(self, state: ModelState, action: str, files: dict[str, str], size: int, after: int | None) -> None:
        """Publish a draft whose unpruned statistics are written. `after` is as in `point_to`."""
        model_id = state.model_id
        if state.spec.prunes:
            files = files | self.write_blocks(model_id, PRUNED, format.blocks_of(state.pruned_stats))
        manifest = Manifest.of(state, action, files, size).to_bytes()
        self.files.write(f"{self.folder_of(model_id)}/{MANIFEST}", manifest)
        self.point_to(model_id, format.checksum(manifest), action, after)

    def point_to(self, model_id: str, manifest: str, action: str, after: int | None = None) -> None:
        """Make a version current. With `after`, only if that is still the last entry's number."""
        entry = Entry(model_id, manifest, action, now())
        data = json.dumps(asdict(entry), indent=1).encode()
        while not self.files.create(self._entry_path(1 + (self.head() if after is None else after)), data):
            if after is not None:
                raise ConcurrentWriteError(f"another writer changed the model at {self.root} meanwhile; run this again")

    def retire(self, action: str, keep: int) -> None:
        """Delete the versions that an unbroken run of this action made, but for the last `keep`."""
        for number in reversed(self._numbers()):
            entry, keep = self.entry(number), keep - 1
            if entry.action != action or not self.files.exists(self.folder_of(entry.model_id)):
                return
            if keep < 0:
                self.files.delete(self.folder_of(entry.model_id))

    def _numbers(self) -> list[int]:
        return [int(name[:10]) for name in self.files.names(f"{self.root}/log") if _ENTRY.fullmatch(name)]

    def _entry_path(self, number: int) -> str:
        return f"{self.root}/log/{number:010}.json"

    def _sweep(self) -> None:
        """Remove what killed writers left."""
        for name in self.files.names(f"{self.root}/versions"):
            if name.endswith(_WRITING) and self.files.expired(f"{self.root}/versions/{name}"):
                self._discard(name.removesuffix(_WRITING))

    def _discard(self, model_id: str) -> None:
        with suppress(InputError):  # where the log is unreadable, nothing is known to be safe to delete
            if not any(self.entry(number).model_id == model_id for number in reversed(self._numbers())):
                self.files.delete(self.folder_of(model_id))
            self.files.delete(self.folder_of(model_id) + _WRITING)


def _parsed(data: bytes) -> Any:
    try:
        return json.loads(data)
    except ValueError:
        return None
