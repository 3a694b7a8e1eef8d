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
from spark_nb.uris import covers

_TAKES_A_KEY = re.compile(r"aes_(?:de|en)crypt", re.IGNORECASE)
DIGEST = "sha256:"  # starts what is stored in place of a filter that holds a key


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
            return DIGEST + hashlib.sha256(self.where.encode()).hexdigest()
        return self.where

    def shares_files_with(self, record: dict[str, Any]) -> bool:
        """Whether an input that a model records is this one, or has some of its files, as a folder or a glob may."""
        location = record["location"]
        return location == self.location or any(covers(location, file) for file in self.files)

    def to_record(self, batches: Sequence[str], column: str | None) -> dict[str, Any]:
        """As `TrainingMetadata.sources` holds it."""
        known = {"location": self.location, "where": self.stored_filter, "contents": self.contents}
        return known | {"batch_col": column, "batches": list(batches)}


class HeldOutRows(NamedTuple):
    frame: DataFrame
    origin: Origin | None = None
    unfiltered: Callable[[], DataFrame] | None = None
    reopen: Callable[[str], Origin | None] = lambda _: None  # another location, as it is now

    def find_leak(self, spec: Spec, metadata: TrainingMetadata, now_reading: Origin | None = None) -> str | None:
        """How these rows are known to overlap with those that the model counted, in words."""
        column = self.batch_column(spec, metadata.batch_col)
        held = match_held(column.batches, metadata.batches) if column else {}
        overlapping = [record for record in metadata.sources if self._shares_unchanged_files(record)]
        records = [record for record in metadata.sources if self._same_source(record, now_reading)] + overlapping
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
            contents = self.origin.contents, now_reading and now_reading.contents
            unchanged = record["contents"] in contents or record in overlapping
            if (shared or unchanged) and self.overlaps(record["where"], column, shared, record["location"]):
                what = f"the filter {record['where']!r}" if record["where"] else "the whole input"
                return f"it has rows of batch {list_some(sorted(shared))}" if shared else f"it overlaps with {what}"
        return None

    def batch_column(self, spec: Spec, name: str | None) -> BatchColumn | None:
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

    def _shares_unchanged_files(self, record: dict[str, Any]) -> bool:
        """Whether an input under another name, such as a parent folder or a glob, still has the files that it had."""
        ours, location = self.origin, record["location"]
        if not ours or location == ours.location or not ours.shares_files_with(record):
            return False
        if not (theirs := self.reopen(location)) or theirs.contents != record["contents"]:
            return False
        return ours.files <= theirs.files or not ours.where or bool(_partitions_in(location))

    def overlaps(
        self, where: str | None, column: BatchColumn | None, batches: Collection[str], location: str = ""
    ) -> bool:
        """Whether any of these rows passed an earlier filter on an input at `location`.

        Each filter sees all the rows, as it did when it chose them, so that a split by rand(seed) holds.
        """
        assert self.origin
        assert self.unfiltered
        ours = _partitions_in(self.origin.location)
        theirs = {name: value for name, value in _partitions_in(location).items() if name not in ours}
        if where is None and not theirs:
            return True
        if where and where.startswith(DIGEST):
            return False
        rows, tests = self.unfiltered(), [F.expr(text) for text in (where, self.origin.where) if text]
        rows = rows.select("*", *(F.lit(value).alias(name) for name, value in ours.items() if name not in rows.columns))
        tests += [F.col(name) == value if name in rows.columns else F.lit(True) for name, value in theirs.items()]
        if column and batches:
            tests.append(column.selects(rows, [batch for batch in column.batches if batch.id in batches]))
        with suppress(AnalysisException):  # the old filter names a column that these rows lack
            passed = rows.select(*(test.alias(f"t{index}") for index, test in enumerate(tests)))
            return not passed.where(" AND ".join(passed.columns)).isEmpty()
        return False


def _partitions_in(location: str) -> dict[str, str]:
    """The columns that a path such as lake/split=train fixes. Its rows lack them, while those of its parent do not."""
    return dict(re.findall(r"/(\w+)=([^\W_][\w.-]*)(?=/|$)", location))
