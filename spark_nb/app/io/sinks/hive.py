"""Metastore tables of Parquet or ORC files. They have no transactions, so their folders are published."""

from dataclasses import dataclass, field
from urllib.parse import unquote, urlsplit

from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from spark_nb.app.io import catalog
from spark_nb.app.io.ownership import OutputKind
from spark_nb.app.io.partitions import PartitionSpec, escaped
from spark_nb.app.io.paths import Location, real_paths
from spark_nb.app.io.sinks.base import Scored, approve_first, conform
from spark_nb.app.io.sinks.folder import FolderSink
from spark_nb.app.run import Run
from spark_nb.errors import InputError
from spark_nb.spark import compat
from spark_nb.spark.quoting import sql_name, sql_string

_DYNAMIC = {"spark.sql.sources.partitionOverwriteMode": "dynamic", "hive.exec.dynamic.partition.mode": "nonstrict"}


@dataclass
class HiveSink:
    run: Run
    name: str
    kind: OutputKind
    part: PartitionSpec
    format: str
    root: str = ""  # the table's location, once it exists
    folders: list[str] = field(default_factory=list)  # the location of each slice
    counted: set[int] = field(default_factory=set)  # the slices whose statistics have a row count

    @classmethod
    def existing(
        cls, run: Run, name: str, kind: OutputKind, part: PartitionSpec, info: catalog.TableInfo
    ) -> "HiveSink":
        storage = info.details.get("Serde Library", "").lower() if info.provider == "hive" else info.provider
        format = next((format for format in ("parquet", "orc") if format in storage), None)
        transactional = "transactional=true" in info.details.get("Table Properties", "").lower()
        if not format or transactional or "Num Buckets" in info.details:
            raise InputError(f"{name} is not a plain Parquet or ORC table; write to one, or to Delta or Iceberg")
        by = [column.name for column in run.spark.catalog.listColumns(name) if column.isPartition]
        if sorted(map(str.lower, by)) != sorted(map(str.lower, part.columns)):
            needs = f"give --partition for each of {', '.join(by)}" if by else "drop --partition"
            raise InputError(f"--partition does not match the partition columns of {name}; {needs}")
        sink = cls(run, name, kind, part.in_types_of(run.spark.table(name)), format)
        sink._find_folders(info, by)
        return sink

    @property
    def paths(self) -> list[str]:
        return list(real_paths(dict.fromkeys(filter(None, [self.root, *self.folders]))))

    def existing_table(self) -> DataFrame | None:
        if not self.root:
            return None
        self.run.spark.catalog.refreshTable(self.name)
        return self.run.spark.table(self.name)

    def holds_rows(self) -> bool:
        return (table := self.existing_table()) is not None and not table.isEmpty()

    def publish(self, scored: Scored) -> list[int]:
        if self.root:
            return self._replace(scored)
        spark = self.run.spark
        writer = scored.frame.drop(scored.tally_column).limit(0).write.format(self.format)
        with catalog.creating(self.name):
            (writer.partitionBy(*self.part.columns) if self.part else writer).saveAsTable(self.name)
        try:
            if (info := catalog.describe(spark, self.name)).provider != self.format:
                raise InputError(
                    f"the catalog of {self.name} makes {info.provider or 'other'} tables, not {self.format} ones; "
                    "give that format as --output-format, or write to a path"
                )
            self._find_folders(info, self.part.columns)
            return self._replace(scored)
        except Exception:  # if nothing was published, the table that we just made goes too
            spark.catalog.refreshTable(self.name)
            if spark.table(self.name).isEmpty():
                spark.sql(f"DROP TABLE {self.name}")
            raise

    def _find_folders(self, info: catalog.TableInfo, by: list[str]) -> None:
        """`by` has the partition columns in the table's order. A registered partition may lie anywhere."""
        spark, self.root = self.run.spark, info.location
        fixed = {key.column: key.texts[0] for key in self.part if len(key.texts) == 1}
        listing = spark.sql(f"SHOW PARTITIONS {self.name} {_clause(fixed)}").collect() if by else []
        registered = {tuple(unquote(step.partition("=")[2]) for step in row[0].split("/")) for row in listing}
        for number, one in enumerate(self.part.slices):
            known = info if not by else None
            if tuple(one.values[column] for column in by) in registered:
                known = catalog.describe(spark, self.name, _clause(one.values))
            steps = (f"{escaped(column)}={escaped(one.values[column])}" for column in by)
            self.folders.append(known.location if known else "/".join([self.root, *steps]))
            if known and "rows" in known.details.get("Partition Statistics" if by else "Statistics", ""):
                self.counted.add(number)

    def _replace(self, scored: Scored) -> list[int]:
        spark, slices = self.run.spark, self.part.slices
        spark.catalog.refreshTable(self.name)
        scored = conform(scored, spark.table(self.name), self.part, self.name)  # Hive reads ORC by position
        if targets := self._reachable_targets():
            numbers = FolderSink(spark, targets, self.kind, self.part, self.format, in_table=True).publish(scored)
            added = [f"{_clause(slices[n].values)} LOCATION {sql_string(self.folders[n])}" for n in numbers]
            if self.part and added:
                spark.sql(f"ALTER TABLE {self.name} ADD IF NOT EXISTS {' '.join(added)}")
        else:
            with approve_first(scored) as (rows, numbers):
                self._insert(rows, numbers)
        spark.catalog.refreshTable(self.name)
        for number in numbers:  # the optimiser trusts the statistics, and would broadcast a table that they call empty
            scan = "" if number in self.counted else "NOSCAN"
            spark.sql(f"ANALYZE TABLE {self.name} {_clause(slices[number].values)} COMPUTE STATISTICS {scan}")
        return numbers

    def _reachable_targets(self) -> list[Location]:
        """The slices' folders, or none if this process cannot rename files among them all."""
        if len({urlsplit(folder)[:2] for folder in self.folders}) > 1:
            return []
        try:
            first = self.run.locate(self.folders[0])
            first.files.exists(first.path)
            if compat.is_connect(self.run.spark) and not first.files.exists(self.run.locate(self.root).path):
                return []  # the path is one on the server's disk
        except (InputError, PermissionError):
            return []
        return list(map(self.run.locate, self.folders))

    def _insert(self, rows: DataFrame, numbers: list[int]) -> None:
        """Have Spark replace the slices. Its dynamic overwrite stages the files, while a static one deletes first."""
        spark, slices = self.run.spark, self.part.slices
        if self.part and numbers:
            with catalog.session_settings(spark, _DYNAMIC) as dynamic:
                if dynamic:
                    rows.write.insertInto(self.name, overwrite=True)
                    by = self.part.slice_number
                    filled = rows.select(F.lit(0) if by is None else by).distinct().collect()
                    numbers = sorted(set(numbers) - {row[0] for row in filled})
        for number in numbers:
            with catalog.temporary_view(rows.where(self.part.condition_of([number])).drop(*self.part.columns)) as view:
                spark.sql(f"INSERT OVERWRITE TABLE {self.name} {_clause(slices[number].values)} SELECT * FROM {view}")


def _clause(values: dict[str, str]) -> str:
    pairs = ", ".join(f"{sql_name(column)} = {sql_string(text)}" for column, text in values.items())
    return f"PARTITION ({pairs})" if values else ""
