"""Metastore tables of Parquet or ORC files. They have no transactions, so their folders are published."""

from dataclasses import dataclass

from pyspark.sql import functions as F

from spark_nb.app.io import catalog
from spark_nb.app.io.partitions import PartitionSpec
from spark_nb.app.io.sinks.base import Scored, check_types
from spark_nb.app.io.sinks.folder import FolderSink
from spark_nb.app.run import Run
from spark_nb.core.stats import Tally
from spark_nb.errors import InputError
from spark_nb.spark.schema import quoted


@dataclass
class HiveSink:
    run: Run
    name: str
    part: PartitionSpec
    format: str
    location: str = ""

    @classmethod
    def existing(cls, run: Run, name: str, part: PartitionSpec, info: catalog.TableInfo) -> "HiveSink":
        storage = info.details.get("Serde Library", "").lower() if info.provider == "hive" else info.provider
        kind = next((kind for kind in ("parquet", "orc") if kind in storage), None)
        transactional = "transactional=true" in info.details.get("Table Properties", "").lower()
        if not kind or transactional or "Num Buckets" in info.details:
            raise InputError(f"{name} is not a plain Parquet or ORC table; write to one, or to Delta or Iceberg")
        by = [column.name for column in run.spark.catalog.listColumns(name) if column.isPartition]
        keys = {key.column.lower(): key.text for key in part}
        if sorted(map(str.lower, by)) != sorted(keys):
            needs = f"give --partition for each of {', '.join(by)}" if by else "drop --partition"
            raise InputError(f"--partition does not match the partition columns of {name}; {needs}")
        part = PartitionSpec.of(run.spark.table(name), {column: keys[column.lower()] for column in by})
        return cls(run, name, part, kind, run.locate(info.location).path)

    def holds_rows(self) -> bool:
        return bool(self.location) and bool(self.run.locate(self.location).names())

    def publish(self, scored: Scored) -> Tally:
        spark, rows = self.run.spark, scored.frame.drop(scored.tally_column)
        if self.location:
            return self._replace(scored)
        writer = rows.limit(0).write.format(self.format)
        (writer.partitionBy(*self.part.columns) if self.part else writer).saveAsTable(self.name)
        self.location = self.run.locate(catalog.describe(spark, self.name).location).path
        try:
            return self._replace(scored)
        except InputError:  # nothing was published, so the table that we just made goes too
            if not spark.table(self.name).take(1):
                spark.sql(f"DROP TABLE {self.name}")
            raise

    def _replace(self, scored: Scored) -> Tally:
        spark = self.run.spark
        spark.catalog.refreshTable(self.name)
        table = spark.table(self.name)
        ours, theirs = (frame.drop(scored.tally_column, *self.part.columns) for frame in (scored.frame, table))

        check_types(ours.schema.fields, theirs.schema.fields, self.name, same_columns=True)
        ordered = [F.col(quoted(column)).alias(column) for column in theirs.columns]  # Hive reads ORC by position
        scored = scored._replace(frame=scored.frame.select(*ordered, scored.tally_column))
        target = self.run.locate(self._folder())
        tally = FolderSink(spark, target, self.part, self.format, self.location).publish(scored)
        if self.part:
            uri = _literal(target.files.for_spark(target.path))
            spark.sql(f"ALTER TABLE {self.name} ADD IF NOT EXISTS {self._partition()} LOCATION {uri}")
        spark.catalog.refreshTable(self.name)
        return tally

    def _folder(self) -> str:
        spark = self.run.spark
        if self.part and spark.sql(f"SHOW PARTITIONS {self.name} {self._partition()}").take(1):
            return catalog.describe(spark, self.name, self._partition()).location
        files, path = self.run.locate(self.location)
        return files.for_spark("/".join([path, *self.part.folders]))

    def _partition(self) -> str:
        return f"PARTITION ({', '.join(f'{quoted(key.column)} = {_literal(key.text)}' for key in self.part)})"


def _literal(text: str) -> str:
    """A SQL string. `$` is escaped too, or Spark would expand ${...} in it."""
    return "'" + text.replace("\\", "\\\\").replace("'", "\\'").replace("$", "\\u0024") + "'"
