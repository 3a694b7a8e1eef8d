"""Learns from a stream into a stored model, counting each row once.

A version records the last micro-batch of each query, which settles restarts. A new checkpoint makes a new query
that may read the same files again, so a version also records each file, by its name and a digest of its rows.
Compaction gives the same rows new file names, so a new query is accepted only where that is ruled out or recognised.
"""

import os
import time
from collections.abc import Collection
from dataclasses import dataclass, field, replace

from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from spark_nb.core.evaluation.thresholds import warn_if_threshold_is_old
from spark_nb.core.model.merge import check_addable, check_decay
from spark_nb.core.model.metadata import TrainingMetadata
from spark_nb.core.model.revise import difference
from spark_nb.core.settings import named
from spark_nb.core.spec import Spec
from spark_nb.errors import InputError
from spark_nb.spark import compat
from spark_nb.spark.hadoop_fs import resolve
from spark_nb.spark.lifecycle.new_rows import NewRows
from spark_nb.spark.lifecycle.stream_files import FILE, StreamFiles
from spark_nb.spark.lifecycle.update import PendingBatch, update_store
from spark_nb.spark.training.aggregate import aggregate
from spark_nb.spark.training.fit import check_tuning_settings
from spark_nb.spark.training.publish import publish_version
from spark_nb.store.filesystem import LocalFiles
from spark_nb.store.format import Manifest
from spark_nb.store.log import ConcurrentWriteError
from spark_nb.store.publisher import Publisher
from spark_nb.store.retention import Retention, prune
from spark_nb.store.versions import Store

_ACTION = "stream"
_REMOTE_PRUNING_SECONDS = 600  # there, pruning reads the manifest of each version that is within its grace


@dataclass
class StreamLearner:
    path: str | os.PathLike[str]
    spec: Spec | None
    decay: float
    keep_versions: int | None
    new_rows_only: bool
    given: Collection[str] = ()  # the settings of `spec` that the user chose
    _next_pruning: float = field(default=0, init=False)

    def __post_init__(self) -> None:
        check_decay(self.decay)
        if self.keep_versions is not None and self.keep_versions < 2:
            raise InputError("keep_versions must be 2 or more, so that a reader of the last version can finish")
        if self.spec:
            check_addable(self.spec, "updated")
            if self.spec.tune or self.spec.calibrate or self.spec.target_precision:
                raise InputError(
                    "a stream cannot tune, calibrate or fit a threshold; train the first version so, and stream into it"
                )

    def __call__(self, rows: DataFrame, number: int) -> None:
        store = Store(*resolve(rows.sparkSession, self.path))
        if self.spec and not store.head() and self._start(store, rows, number, self.spec):
            return

        def choose(manifest: Manifest) -> PendingBatch | None:
            kept = {} if "token_rule" in self.given else {"token_rule": manifest.spec.token_rule}
            if self.spec and (differs := difference(manifest.spec, self.spec.replace(**kept))):
                raise InputError(f"the model at {store.root} was trained otherwise: {differs}; use a new folder")
            if self.spec and self.spec.fold_col not in (None, manifest.spec.fold_col):
                raise InputError(
                    f"the model at {store.root} was not trained with this {named('fold_col')}, and a stream uses the "
                    "model's own; drop it, or train the first version with it"
                )
            before.append(manifest.spec)
            return self._pending(rows, number, manifest.spec, manifest.metadata)

        before: list[Spec] = []
        if not (outcome := update_store(Publisher(store, _ACTION), choose)):
            return
        warn_if_threshold_is_old(before[-1], outcome[0].spec)
        if self.keep_versions and time.time() >= self._next_pruning:
            prune(store, Retention(self.keep_versions, only=_ACTION))
            if not isinstance(store.files, LocalFiles):
                self._next_pruning = time.time() + _REMOTE_PRUNING_SECONDS

    def _start(self, store: Store, rows: DataFrame, number: int, spec: Spec) -> bool:
        """Make the first version. False if another writer did that meanwhile."""
        check_tuning_settings(spec)
        if pending := self._pending(rows, number, spec, TrainingMetadata(())):
            try:
                with aggregate(rows, spec) as blocks:
                    publish_version(rows.sparkSession, blocks, pending.metadata, Publisher(store, _ACTION, after=0))
            except ConcurrentWriteError:
                return False
        return True

    def _pending(self, rows: DataFrame, number: int, spec: Spec, metadata: TrainingMetadata) -> PendingBatch | None:
        query = compat.query_id(rows.sparkSession)
        if query and number <= metadata.streams.get(query, -1):
            return None
        files, mark = StreamFiles(rows, spec), {query: number} if query else {}
        is_new = query not in metadata.streams if query else number == 0
        if not files.ids:
            return None
        if "" in files.ids:  # the rows come from no file, or were shuffled since
            if not query:
                raise InputError("here a stream is told apart only by its files; read files, and do not shuffle them")
            if is_new and metadata.streams:
                self._check_vouched("the model has learned from a stream with another checkpoint")
            return PendingBatch(NewRows(rows, self.decay), spec, metadata.plus((), mark))
        held = set(metadata.batches)
        fresh = {name: batch for name, batch in files.ids.items() if batch not in held}
        if is_new and fresh and files.repeat(metadata.streamed):
            return self._noting_only(spec, metadata, [*fresh.values()], mark)
        if is_new and not self.new_rows_only:
            self._check_vouched(files.find_doubt([batch for batch in held if batch.startswith(FILE)], metadata))
        if not fresh:  # the query is remembered as sound, because its later micro-batches could not prove it
            return self._noting_only(spec, metadata, [], mark) if is_new and mark else None
        if len(fresh) < len(files.ids):
            rows = rows.where(F.input_file_name().isin(list(fresh)))
        metadata = replace(metadata.plus(sorted(fresh.values()), mark), streamed=files.add_to(metadata.streamed, fresh))
        return PendingBatch(NewRows(rows, self.decay), spec, metadata)

    @staticmethod
    def _noting_only(spec: Spec, metadata: TrainingMetadata, ids: list[str], mark: dict[str, int]) -> PendingBatch:
        noted = replace(metadata, batches=(*metadata.batches, *sorted(ids)), streams=metadata.streams | mark)
        return PendingBatch(None, spec, noted)

    def _check_vouched(self, doubt: str | None) -> None:
        if doubt and not self.new_rows_only:
            raise InputError(
                f"{doubt}, so the rows of this new checkpoint may repeat some that it holds; restart from the old "
                "checkpoint, or pass new_rows_only=True if they are all new"
            )
