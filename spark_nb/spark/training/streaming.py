"""Learns from a stream into a stored model, counting each row once.

A version records the last micro-batch of each query, which settles restarts. A new checkpoint makes a new query
that may read the same files again, so a version also records each file, by its name and a digest of its rows.
"""

import hashlib
import os
from collections.abc import Collection
from dataclasses import dataclass

from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from spark_nb.core.model.merge import check_addable, check_decay
from spark_nb.core.model.metadata import TrainingMetadata
from spark_nb.core.model.revise import difference
from spark_nb.core.model.state import ModelState
from spark_nb.core.spec import Spec
from spark_nb.errors import InputError
from spark_nb.spark import compat
from spark_nb.spark.hadoop_fs import resolve
from spark_nb.spark.schema import InputColumns, quoted
from spark_nb.spark.training.aggregate import aggregate
from spark_nb.spark.training.publish import publish_version
from spark_nb.spark.training.update import PendingBatch, update_store
from spark_nb.store.format import Manifest
from spark_nb.store.versions import ConcurrentWriteError, Store

_ACTION = "stream"


@dataclass(frozen=True)
class StreamLearner:
    path: str | os.PathLike[str]
    spec: Spec | None
    decay: float
    keep_versions: int | None
    new_rows_only: bool
    given: Collection[str] = ()  # the settings of `spec` that the user chose

    def __post_init__(self) -> None:
        check_decay(self.decay)
        if self.keep_versions is not None and self.keep_versions < 2:
            raise InputError("keep_versions must be 2 or more, so that a reader of the last version can finish")
        if self.spec:
            check_addable(self.spec, "updated")
            if self.spec.tune or self.spec.calibrate:
                raise InputError("a stream cannot tune or calibrate; train the first version so, and stream into that")

    def __call__(self, rows: DataFrame, number: int) -> None:
        store = Store(*resolve(rows.sparkSession, self.path))
        if self.spec and not store.head() and self._started(store, rows, number, self.spec):
            return

        def choose(manifest: Manifest) -> PendingBatch | None:
            kept = {} if "token_rule" in self.given else {"token_rule": manifest.spec.token_rule}
            if self.spec and (differs := difference(manifest.spec, self.spec.replace(**kept))):
                raise InputError(f"the model at {store.root} was trained otherwise: {differs}; use a new folder")
            return self._news(rows, number, manifest.spec, manifest.metadata)

        if update_store(store, choose, self.decay, _ACTION, ModelState.check) and self.keep_versions:
            store.retire(_ACTION, self.keep_versions)

    def _started(self, store: Store, rows: DataFrame, number: int, spec: Spec) -> bool:
        """False if another writer made the first version meanwhile."""
        if pending := self._news(rows, number, spec, TrainingMetadata(())):
            try:
                with aggregate(pending.frame, spec) as blocks:
                    publish_version(
                        rows.sparkSession, blocks, store, pending.metadata, _ACTION, ModelState.check, after=0
                    )
            except ConcurrentWriteError:
                return False
        return True

    def _news(self, rows: DataFrame, number: int, spec: Spec, metadata: TrainingMetadata) -> PendingBatch | None:
        query = compat.query_id(rows.sparkSession)
        if query and number <= metadata.streams.get(query, -1):
            return None
        files, mark = _files(rows, spec), {query: number} if query else {}
        if "" in files:  # the rows come from no file, or were shuffled since
            if not query:
                raise InputError(
                    "here a stream is told apart only by its files; read files, and do not shuffle the rows"
                )
            if metadata.streams and query not in metadata.streams and not self.new_rows_only:
                raise InputError(
                    "the model has learned from a stream with another checkpoint, and these rows may repeat that "
                    "one's; restart from the old checkpoint, or pass new_rows_only=True if they are all new"
                )
            return PendingBatch(rows, spec, metadata.plus((), mark))
        held = set(metadata.batches)
        fresh = {name: batch for name, batch in files.items() if batch not in held}
        if len(fresh) < len(files):
            rows = rows.where(F.input_file_name().isin(list(fresh)))
        return PendingBatch(rows, spec, metadata.plus(sorted(fresh.values()), mark)) if fresh else None


def _files(rows: DataFrame, spec: Spec) -> dict[str, str]:
    """A batch id for each file that has a row to learn from."""
    names = [quoted(field.name) for field in InputColumns.of(rows, spec, "label", "weight").fields]
    counts = f"{names[0]} IS NOT NULL" + (f" AND NOT {names[1]} <=> 0" if spec.weight else "")
    hashed = rows.selectExpr(
        "input_file_name() AS file", f"xxhash64({', '.join(sorted(names))}) AS hash", f"{counts} AS counts"
    )
    found = hashed.where("counts").groupBy("file").agg(F.sum(F.col("hash").cast("decimal(20)"))).collect()
    return {file: "file-" + hashlib.sha256(f"{file} {digest}".encode()).hexdigest()[:24] for file, digest in found}
