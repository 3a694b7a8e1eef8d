"""The files of a micro-batch, and whether their names can tell new rows from those that a model holds."""

import hashlib
import posixpath
from collections.abc import Collection, Iterator, Mapping
from typing import Any
from urllib.parse import unquote

from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from spark_nb.core.model.metadata import TrainingMetadata
from spark_nb.core.spec import Spec
from spark_nb.errors import InputError
from spark_nb.spark.hadoop_fs import resolve
from spark_nb.spark.quoting import quoted, sql_name
from spark_nb.spark.schema import InputColumns
from spark_nb.uris import covers

FILE = "file-"  # starts the batch id of a file
_DELTA_APPENDS = (
    "operation IN ('CREATE TABLE', 'CREATE TABLE AS SELECT', 'SET TBLPROPERTIES', 'ADD COLUMNS') OR "
    "version = 0 OR coalesce(operationParameters.mode, operationParameters.outputMode, '') = 'Append'"
)


class StreamFiles:
    """One scan gives a digest of each file that has a row to learn from. Digests are sums, so they add up."""

    def __init__(self, rows: DataFrame, spec: Spec) -> None:
        inputs, self._spark = InputColumns.of(rows, spec, "label", "weight"), rows.sparkSession
        columns = inputs.columns()
        counts = columns[0].isNotNull() & (~columns[1].eqNullSafe(0) if spec.weight else F.lit(True))
        by_name = sorted(zip(inputs.fields, columns, strict=True), key=lambda pair: quoted(pair[0].name))
        digest = F.xxhash64(*(column for _, column in by_name)).cast("decimal(20)")
        hashed = rows.select(F.input_file_name().alias("file"), digest.alias("digest"), counts.alias("counts"))
        found = hashed.where("counts").groupBy("file").agg(F.sum("digest")).collect()
        self._digests = {file: int(total) for file, total in found}
        self.ids = {
            file: FILE + hashlib.sha256(f"{file} {total}".encode()).hexdigest()[:24]
            for file, total in self._digests.items()
        }

    def add_to(self, streamed: Mapping[str, Any], names: Collection[str]) -> dict[str, Any]:
        """`TrainingMetadata.streamed` once these files are counted."""
        digest = (int(streamed.get("digest", "0"), 16) + sum(self._digests[name] for name in names)) % 2**64
        return {"digest": f"{digest:x}", "first": streamed.get("first", min(names)), "last": max(names)}

    def repeat(self, streamed: Mapping[str, Any]) -> bool:
        """Whether these files hold exactly the rows that were streamed before, under any names."""
        return self.add_to({}, self.ids)["digest"] == streamed.get("digest")

    def find_doubt(self, held: Collection[str], metadata: TrainingMetadata) -> str | None:
        """Why a file that the model does not know might still hold rows that it does, in words."""
        path = unquote(min(self.ids))
        for location in dict.fromkeys(source["location"] for source in metadata.sources):
            if any(covers(location, unquote(file)) for file in self.ids):
                return f"the model was trained on {location}"
        if set(held) <= set(self.ids.values()):
            return None
        witnesses = [metadata.streamed[end] for end in ("first", "last") if metadata.streamed]
        if changed := [name for name in witnesses if name in self.ids and self.ids[name] not in held]:
            return f"the model has learned from {changed[0]}, which gives other rows now"
        try:
            files, path = resolve(self._spark, path)
            for system, name in (resolve(self._spark, unquote(witness)) for witness in witnesses):
                if not system.exists(name):
                    return f"the model has learned from {name}, which was since moved, compacted or deleted"
        except InputError:
            return "the model has learned from files that this session cannot look at"
        for folder in _table_roots(path):
            if files.exists(f"{folder}/_delta_log") and not self._only_appended(files.for_spark(folder)):
                return f"the model has learned from a stream, and the Delta table {folder} has rewritten files"
            if folder.endswith("/data") and files.exists(f"{posixpath.dirname(folder)}/metadata"):
                return "the model has learned from a stream, and an Iceberg table may have rewritten its files"
        return None

    def _only_appended(self, table: str) -> bool:
        history = self._spark.sql(f"DESCRIBE HISTORY delta.{sql_name(table)}")
        first, appended = history.selectExpr("min(version)", f"every({_DELTA_APPENDS})").collect()[0]
        return first == 0 and appended


def _table_roots(path: str) -> Iterator[str]:
    """The folders that may be a data file's table: those above its partitions, and one more for a random prefix."""
    folder = posixpath.dirname(path)
    while "=" in posixpath.basename(folder):
        folder = posixpath.dirname(folder)
    yield folder
    if len(posixpath.basename(folder)) <= 2:
        yield posixpath.dirname(folder)
