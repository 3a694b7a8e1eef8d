"""Adds new rows to a model: one that this process holds, or the current version of a stored one."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

from pyspark.sql import DataFrame

from spark_nb.core.model.batches import batch_ids
from spark_nb.core.model.merge import check_addable, check_decay
from spark_nb.core.model.metadata import TrainingMetadata
from spark_nb.core.model.revise import lacks_statistics
from spark_nb.core.model.state import ModelState
from spark_nb.core.spec import Spec
from spark_nb.spark.errors import input_errors
from spark_nb.spark.lifecycle.new_rows import NewRows, facts_since, with_label_type
from spark_nb.spark.lifecycle.summing import publish_sum
from spark_nb.store.format import Manifest
from spark_nb.store.log import ConcurrentWriteError
from spark_nb.store.publisher import Publisher
from spark_nb.store.versions import Version

_ATTEMPTS = 8


class PendingBatch(NamedTuple):
    """Rows to add, with the settings and the metadata of the version that they will make."""

    rows: NewRows | None  # None if only the metadata changes
    spec: Spec
    metadata: TrainingMetadata


def update_model(state: ModelState, frame: DataFrame, batch: str | Sequence[str] | None, decay: float) -> ModelState:
    """The model with these rows added, or `state` itself if it holds the batch already."""
    batches = batch_ids(batch)
    check_decay(decay)
    check_addable(state.spec, "updated", state.has_unpruned)
    if state.metadata.holds(batches):
        return state
    rows = NewRows(with_label_type(frame, state.spec, state.stats.label_type), decay)
    with input_errors():
        if not (total := rows.add_to(replace(state, metadata=state.metadata.plus(batches)))):
            raise lacks_statistics("updated")
    return total


def update_store(
    publisher: Publisher, choose: Callable[[Manifest], PendingBatch | None]
) -> tuple[ModelState, dict[str, Any]] | None:
    """The new version, and the facts of the new rows. If another writer is quicker, it starts over on top."""
    for attempt in range(_ATTEMPTS):
        head = publisher.store.head()
        try:
            with input_errors(), publisher.store.holding() as version:
                check_addable(version.manifest.spec, "updated", version.has_unpruned)
                if not (pending := choose(version.manifest)):
                    return None
                state = _add(version, pending, replace(publisher, after=head))
                return state, facts_since(version.manifest.facts, state.stats.facts)
        except ConcurrentWriteError:
            if attempt == _ATTEMPTS - 1:
                raise
    return None


def _add(version: Version, pending: PendingBatch, publisher: Publisher) -> ModelState:
    rows, spec, metadata = pending
    if not rows:
        return publisher.publish_revision(version, spec, metadata)
    frame = with_label_type(rows.frame, spec, version.manifest.label_type)
    return publish_sum(lambda: frame.sparkSession, [version], spec, metadata, publisher, replace(rows, frame=frame))
