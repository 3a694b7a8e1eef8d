"""A model folder: immutable versions, a log that names the current one, and a list of staged ones."""

import secrets
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from itertools import chain, islice

from spark_nb.core.aggregation.sufficient_stats import SufficientStats
from spark_nb.core.ids import ID, now
from spark_nb.core.model.state import ModelState
from spark_nb.core.spec import MB
from spark_nb.errors import InputError, nearest
from spark_nb.store import format
from spark_nb.store.block import Block
from spark_nb.store.filesystem import Files
from spark_nb.store.foreign import explain_missing_model
from spark_nb.store.format import MANIFEST, PRUNED, STATISTICS, Manifest, StoredFiles
from spark_nb.store.log import ConcurrentWriteError as ConcurrentWriteError
from spark_nb.store.log import Entry, Log

# The suffixes of the markers that stand beside a version's folder.
WRITING, HELD, PRUNING = ".writing", ".held", ".pruning"
ML_METADATA = "metadata"  # what pyspark.ml's Pipeline looks for in a stage's folder
_HEADLINE = ("rows_evaluated", "accuracy", "macro_f1", "log_loss", "roc_auc", "average_precision")


class Version:
    def __init__(self, store: "Store", entry: Entry) -> None:
        self.store, self.entry = store, entry
        self.folder = store.folder_of(entry.model_id)
        self.manifest = Manifest.parse(self._verified(MANIFEST, entry.manifest), self.folder)

    def path_of(self, name: str) -> str:
        """Where a file or subfolder is. A revision leaves unchanged statistics with the version that wrote them."""
        owner = self.entry.model_id if name == MANIFEST else self.manifest.owner_of(name.partition("/")[0])
        return f"{self.store.folder_of(owner)}/{name}"

    def blocks(self, folder: str) -> Iterator[Block]:
        for name in self.manifest.files_in(folder):
            for block in format.from_parquet(self._verified(name, self.manifest.files[name])):
                format.check_kind(block, self.folder)
                yield block

    @property
    def has_unpruned(self) -> bool:
        return bool(self.manifest.files_in(STATISTICS))

    def stats(self, folder: str) -> SufficientStats:
        return SufficientStats.of_blocks(
            self.manifest.label_type, ((block.key, block.block) for block in self.blocks(folder))
        )

    def state(self, *, to_score: bool = False) -> ModelState:
        """With the unpruned statistics, unless they are not needed or are past the size limit."""
        manifest, spec = self.manifest, self.manifest.spec
        fits = 0 < manifest.statistics_bytes <= spec.max_table_mb * MB
        unpruned = not manifest.files_in(PRUNED) or (fits and not to_score)
        stats = self.stats(STATISTICS if unpruned else PRUNED)
        return ModelState(spec, stats, manifest.metadata, unpruned, manifest.model_id)

    def damaged(self, name: str, fault: str) -> InputError:
        return InputError(
            f"version {self.entry.model_id} of the model at {self.store.root} is damaged: {name} {fault}; "
            "restore the file, roll back, or train again"
        )

    def _verified(self, name: str, checksum: str) -> bytes:
        try:
            data = self.store.files.read(self.path_of(name))
        except FileNotFoundError:
            raise self.damaged(name, "is missing") from None
        if name == MANIFEST:
            format.check_format(format.parse_json(data), self.folder)
        if format.checksum(data) != checksum:
            raise self.damaged(name, "does not match its checksum")
        return data


class Store:
    def __init__(self, files: Files, root: str) -> None:
        self.files, self.root = files, root.rstrip("/")
        self.log = Log(files, f"{self.root}/log")

    def folder_of(self, model_id: str) -> str:
        return f"{self.root}/versions/{model_id}"

    def names(self) -> list[str]:
        """The folders of the versions, and their markers."""
        return self.files.names(f"{self.root}/versions")

    def has(self, model_id: str) -> bool:
        """A version exists while its manifest does."""
        return self.files.exists(f"{self.folder_of(model_id)}/{MANIFEST}")

    def head(self) -> int:
        return self.log.head()

    def current(self) -> Entry | None:
        return next(self.log.newest_first(), None)

    def history(self, most: int | None = None) -> list[Entry]:
        """The last changes of the current version, oldest first."""
        return list(islice(self.log.newest_first(), most))[::-1]

    def staged(self) -> list[Entry]:
        """The versions that wait for promotion, oldest first."""
        entries = []
        for name in self.files.names(f"{self.root}/staged"):
            if name.endswith(".json"):
                with suppress(FileNotFoundError):  # it was promoted meanwhile
                    entries.append(Entry.read(self.files, f"{self.root}/staged/{name}"))
        current = self.current() if entries else None
        return [entry for entry in entries if not current or entry.model_id != current.model_id]

    def open(self, model_id: str | None = None) -> Version:
        """The current version, or the one with this id."""
        current = self.current()
        if current and model_id in (None, current.model_id):
            return Version(self, current)
        staged = self.staged()
        if not current and not staged:
            raise InputError(explain_missing_model(self.files, self.root))
        if model_id is None:
            raise InputError(f"the model at {self.root} has only staged versions; promote {staged[-1].model_id}")
        for entry in chain(staged, self.log.newest_first()) if self.has(model_id) else ():
            if entry.model_id == model_id:
                return Version(self, entry)
        if ID.fullmatch(model_id):
            raise InputError(
                f"the model at {self.root} has no version {model_id!r}, or it was deleted; inspect lists the others"
            )
        known = [name for name in reversed(self.names()) if ID.fullmatch(name)][:100]
        raise InputError(f"the model at {self.root} has no version {model_id!r}; {nearest(model_id, known)}")

    @contextmanager
    def holding(self, model_id: str | None = None) -> Iterator[Version]:
        """Open a version to build on it or to make it current. No one prunes it while the context is open.

        The holder and the pruner each leave a marker and then look for the other's, so at least one of them yields.
        """
        version = self.open(model_id)
        marker, model_id = f"{version.folder}.{secrets.token_hex(4)}{HELD}", version.entry.model_id
        with self.files.lease(marker):
            try:
                condemned = self.files.exists(version.folder + PRUNING) and self.current() != version.entry
                if condemned or not self.has(model_id):
                    raise ConcurrentWriteError(f"version {model_id} is being pruned; run prune to finish that first")
                yield version
            finally:
                self.files.delete(marker)

    def check_writable(self) -> None:
        """Refuse a path that holds something other than a model."""
        ours = ("log", "versions", "staged", ML_METADATA)
        others = [name for name in self.files.names(self.root) if name not in ours and name[0] != "."]
        if others or (self.files.exists(self.root) and not self.files.is_folder(self.root)):
            raise InputError(f"{self.root} exists and is not a model folder; give the model a path of its own")

    def add(
        self,
        state: ModelState,
        action: str,
        after: int | None = None,
        stage: bool = False,
        stored: StoredFiles | None = None,
    ) -> None:
        """Write and publish a version from statistics that this process holds, or that are `stored` already."""
        with self.drafting(state.model_id):
            if not stored and state.has_unpruned:
                checksums = self.write_blocks(state.model_id, STATISTICS, format.blocks_of(state.stats))
                stored = StoredFiles(checksums, state.stats.table_bytes, {})
            self.finish(state, action, stored or StoredFiles({}, 0, {}), after, stage)

    @contextmanager
    def drafting(self, model_id: str) -> Iterator[None]:
        """While this is open, the version's folder is ours. It is removed again unless it was published."""
        self.check_writable()
        self.sweep()
        marker, head = self.folder_of(model_id) + WRITING, self.head()
        with self.files.lease(marker):
            try:
                yield
            except BaseException:
                self._discard(model_id, head)
                raise
            self.files.delete(marker)

    def write_blocks(self, model_id: str, folder: str, blocks: Iterable[Block]) -> dict[str, str]:
        checksums = {}
        for number, data in enumerate(format.to_parquet(blocks)):
            name = f"{folder}/part-{number:05}.parquet"
            self.files.write(f"{self.folder_of(model_id)}/{name}", data)
            checksums[name] = format.checksum(data)
        return checksums

    def finish(self, state: ModelState, action: str, stored: StoredFiles, after: int | None, stage: bool) -> None:
        """Stage a draft whose unpruned statistics are written, or make it current as `point_to` does."""
        model_id, files, figures = state.model_id, stored.checksums, state.metadata.validation
        if state.spec.prunes and PRUNED not in stored.owners:
            files = files | self.write_blocks(model_id, PRUNED, format.blocks_of(state.pruned_stats))
        manifest = Manifest.of(state, action, files, stored.statistics_bytes, stored.owners).to_bytes()
        self.files.write(f"{self.folder_of(model_id)}/{MANIFEST}", manifest)
        headline = figures and {name: round(figures[name], 6) for name in _HEADLINE if name in figures}
        entry = Entry(model_id, format.checksum(manifest), action, now(), headline)
        if stage:
            self.files.write(self._staged_path(model_id), entry.to_bytes())
        else:
            self.point_to(entry, after)

    def point_to(self, entry: Entry, after: int | None = None) -> None:
        """Make a version current. With `after`, only if that is still the number of the log's last entry."""
        if self.files.names(f"{self.root}/staged") and (current := self.current()):
            self.unstage(current.model_id)  # a promotion that was killed may have left its mark
        if not self.log.append(entry, after):
            raise ConcurrentWriteError(f"another writer changed the model at {self.root} meanwhile; run this again")

    def unstage(self, model_id: str) -> None:
        self.files.delete(self._staged_path(model_id))

    def sweep(self) -> None:
        """Remove what killed writers left."""
        for name in self.names():
            if name.endswith(WRITING) and self.files.expired(self.folder_of(name)):
                self._discard(name.removesuffix(WRITING))
            elif name.endswith(HELD) and self.files.expired(self.folder_of(name)):
                self.files.delete(self.folder_of(name))
            elif name.startswith(".") and name.endswith(".deleted"):  # a local folder that is half deleted
                self.files.delete(self.folder_of(name[1:].removesuffix(".deleted")))

    def _staged_path(self, model_id: str) -> str:
        return f"{self.root}/staged/{model_id}.json"

    def _discard(self, model_id: str, since: int = 0) -> None:
        with suppress(InputError):  # where the log is unreadable, nothing is known to be safe to delete
            entries = chain(self.staged(), self.log.newest_first(since))
            if not (self.has(model_id) and any(entry.model_id == model_id for entry in entries)):
                self.files.delete(self.folder_of(model_id))
            self.files.delete(self.folder_of(model_id) + WRITING)
