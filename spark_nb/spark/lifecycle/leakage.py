"""Finds rows that a model has already counted, as far as its record of batches and inputs can tell."""

import hashlib
import re
from collections.abc import Callable, Collection, Sequence
from contextlib import suppress
from typing import Any, NamedTuple

from pyspark.errors import AnalysisException
from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from spark_nb.core.model.batches import list_some, match_held
from spark_nb.core.model.metadata import TrainingMetadata
from spark_nb.core.spec import Spec
from spark_nb.errors import InputError
from spark_nb.spark.lifecycle.batch_column import BatchColumn
from spark_nb.spark.schema import resolve

_TAKES_A_KEY = re.compile(r"aes_(?:de|en)crypt", re.IGNORECASE)
_DIGEST = "sha256:"  # starts what is stored in place of a filter that holds a key


class Origin(NamedTuple):
    """Where rows came from."""

    location: str
    where: str | None
    contents: str  # changes with the source's files or snapshot
    files: frozenset[str]

    @classmethod
    def of(cls, location: str, where: str | None, files: Collection[str], version: object) -> "Origin":
        contents = hashlib.sha256(repr(version or sorted(files)).encode()).hexdigest()[:16]
        return cls(location, where.strip() if where else None, contents, frozenset(files))

    @property
    def stored_filter(self) -> str | None:
        """Whoever scores with a model can read its manifest, so no encryption key may get into it."""
        if self.where and _TAKES_A_KEY.search(self.where):
            return _DIGEST + hashlib.sha256(self.where.encode()).hexdigest()
        return self.where

    def to_record(self, batches: Sequence[str], column: str | None) -> dict[str, Any]:
        """As `TrainingMetadata.sources` holds it."""
        known = {"location": self.location, "where": self.stored_filter, "contents": self.contents}
        return known | {"batch_col": column, "batches": list(batches)}


class HeldOutRows(NamedTuple):
    frame: DataFrame
    origin: Origin | None = None
    unfiltered: Callable[[], DataFrame] | None = None

    def find_leak(self, spec: Spec, metadata: TrainingMetadata, now_reading: Origin | None = None) -> str | None:
        """How these rows are known to overlap with those that the model counted, in words."""
        column = self._batch_column(spec, metadata.batch_col)
        held = match_held(column.batches, metadata.batches) if column else {}
        records = [record for record in metadata.sources if self._same_source(record, now_reading)]
        explained = {batch for record in records for batch in record["batches"]}
        if others := [batch for batch in held.values() if batch not in explained]:
            return f"it has rows of batch {list_some(others)}"
        for record in records:
            assert self.origin
            shared = {ours for ours, theirs in held.items() if theirs in record["batches"]}
            if column and record["batch_col"] == metadata.batch_col and not shared:
                continue
            if record["where"] == self.origin.stored_filter:
                return f"it has rows of batch {list_some(sorted(shared))}" if shared else "it is the same input"
            unchanged = record["contents"] in (self.origin.contents, now_reading and now_reading.contents)
            if (shared or unchanged) and self._overlaps(record["where"], column, shared):
                what = f"the filter {record['where']!r}" if record["where"] else "the whole input"
                return f"it has rows of batch {list_some(sorted(shared))}" if shared else f"it overlaps with {what}"
        return None

    def find_held_under_another_id(
        self, metadata: TrainingMetadata, column: BatchColumn, name: str, new: Collection[str]
    ) -> str | None:
        """The id, such as `history`, under which the model holds rows of batches that are new by their own ids."""
        values = set(match_held(column.batches, metadata.batches).values())
        for record in metadata.sources:
            others = [batch for batch in record["batches"] if batch not in values]
            if record["batch_col"] or not others or not self._same_source(record, None):
                continue
            assert self.origin
            by_column = re.search(rf"(?<!\w){re.escape(name)}(?!\w)", record["where"] or "", re.IGNORECASE)
            if (by_column or record["contents"] == self.origin.contents) and self._overlaps(
                record["where"], column, new
            ):
                return str(others[0])
        return None

    def _batch_column(self, spec: Spec, name: str | None) -> BatchColumn | None:
        if not name:
            return None
        try:
            resolve(self.frame, [name], spec)
        except InputError:
            return None
        return BatchColumn(self.frame, name, spec.replace(weight=None))

    def _same_source(self, record: dict[str, Any], now_reading: Origin | None) -> bool:
        if not self.origin:
            return False
        is_this_run = now_reading and record["location"] == now_reading.location
        return record["location"] == self.origin.location or bool(
            now_reading and is_this_run and now_reading.files & self.origin.files
        )

    def _overlaps(self, where: str | None, column: BatchColumn | None, batches: Collection[str]) -> bool:
        """Each filter sees all the rows, as it did when it chose them, so that a split by rand(seed) holds."""
        assert self.origin
        assert self.unfiltered
        if where is None:
            return True
        if where.startswith(_DIGEST):
            return False
        rows, tests = self.unfiltered(), [F.expr(text) for text in (where, self.origin.where) if text]
        if column and batches:
            tests.append(column.selects(rows, [batch for batch in column.batches if batch.id in batches]))
        with suppress(AnalysisException):  # the old filter names a column that these rows lack
            passed = rows.select(*(test.alias(f"t{index}") for index, test in enumerate(tests)))
            return not passed.where(" AND ".join(passed.columns)).isEmpty()
        return False
