"""Which values of a batch column a model holds under an id that its user gave, such as `history`.

Training did not know the column, but it recorded its input, its filter and its number of rows. A table grows at its
end, so a history of N rows is the first N rows of that input, in the order of the column.
"""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import accumulate
from typing import Any, NamedTuple

from pyspark.errors import AnalysisException

from spark_nb.core.model.batches import Batch, looks_like, match_held, precedes
from spark_nb.core.model.metadata import TrainingMetadata
from spark_nb.core.spec import Spec
from spark_nb.spark.lifecycle.batch_column import BatchColumn
from spark_nb.spark.lifecycle.leakage import DIGEST, HeldOutRows, Origin


class History(NamedTuple):
    ids: list[str]
    where: str | None = None
    is_recorded: bool = False  # format 1 and `fitBatch` do not say which input an id stands for
    has_same_files: bool = False  # by their names, or by a table's version


def find_in_history(
    rows: HeldOutRows, spec: Spec, metadata: TrainingMetadata, column: BatchColumn, name: str, new: Sequence[str]
) -> tuple[str, list[str]] | None:
    """Such an id, and the batches that it covers although they are `new` by their own ids."""
    assert rows.origin
    present = set(match_held(column.batches, metadata.batches).values())
    values = present | {batch for batch in metadata.batches if looks_like(batch, new[0])}
    records = [record for record in metadata.sources if rows.origin.shares_files_with(record)]
    from_here = values & {batch for record in records for batch in record["batches"]}
    for history in _histories(metadata, records, rows.origin):
        ids = [batch for batch in history.ids if batch not in values] or history.ids[:1]
        names_column = re.search(rf"(?<!\w){re.escape(name)}(?!\w)", history.where or "", re.IGNORECASE)
        countable = ids[0] in metadata.batch_rows and ids[0] not in values
        if not set(history.ids) <= present and (names_column or (history.has_same_files and not countable)):
            suspects = list(new)  # the old filter alone tells which of them it let through
        else:
            after = metadata.batches[metadata.batches.index(ids[-1]) + 1 :]
            end = next((batch for batch in after if batch in from_here), None)  # it was added to the finished history
            if suspects := [batch for batch in new if not end or precedes(batch, end)]:
                found = _source_batches(rows, spec, name, history.where)
                covered = _covered(found, history._replace(ids=ids), metadata, is_value=ids[0] in values)
                suspects = [batch for batch in suspects if batch in covered]
        if suspects and rows.overlaps(history.where, column, suspects):
            return ids[0], suspects
    return None


def find_repeated(rows: HeldOutRows, spec: Spec, metadata: TrainingMetadata) -> list[str]:
    """The reverse: batches that are held by their column's value, and that these rows bring again in full."""
    assert rows.origin
    records = [record for record in metadata.sources if record["batch_col"] and rows.origin.shares_files_with(record)]
    if not records or not (column := rows.batch_column(spec, metadata.batch_col)):
        return []
    held = match_held(column.batches, metadata.batches)
    whole = [batch.id for batch in column.batches if batch.rows == metadata.batch_rows.get(held.get(batch.id, ""))]
    for record in records:
        repeated = [batch for batch in whole if held[batch] in record["batches"]]
        if repeated and rows.overlaps(record["where"], column, repeated):
            return repeated
    return []


def _histories(metadata: TrainingMetadata, records: list[dict[str, Any]], origin: Origin) -> Iterator[History]:
    """The ids that may stand for rows of this input. `records` are the model's records of it."""
    for record in records:
        if record["batches"] and not record["batch_col"]:
            yield History(record["batches"], record["where"], True, record["contents"] == origin.contents)
    recorded = {batch for record in metadata.sources for batch in record["batches"]}
    yield from (History([batch]) for batch in metadata.batch_rows if batch not in recorded)


def _source_batches(rows: HeldOutRows, spec: Spec, name: str, where: str | None) -> list[Batch]:
    """The batches of the whole input under an earlier filter, if that can still be applied."""
    assert rows.unfiltered
    if not (where or "").startswith(DIGEST):
        with suppress(AnalysisException):
            return BatchColumn(rows.unfiltered().where(where or "true"), name, spec).batches
    return []


def _covered(found: Sequence[Batch], history: History, metadata: TrainingMetadata, is_value: bool) -> set[str]:
    """The first batches, up to the history's size. Where that is a guess, their sizes must add up to it exactly."""
    held = match_held(found, metadata.batches)
    own = sum(batch.rows for batch in found if held.get(batch.id) in history.ids)
    if (size := sum(metadata.batch_rows.get(batch, 0) for batch in history.ids) - own) <= 0:
        return set()
    others = [batch for batch in found if batch.id not in held]
    totals = [0, *accumulate(batch.rows for batch in others)]
    first = [batch.id for batch, before in zip(others, totals, strict=False) if before < size]
    if size in totals and (own or not is_value):
        return set(first)
    if not history.is_recorded:
        return set()
    if totals[-1] < size:  # the input has lost rows, so all that is known is that the history came first
        first = first[:1]
    return {batch for batch in first if not is_value or precedes(batch, history.ids[0])}
