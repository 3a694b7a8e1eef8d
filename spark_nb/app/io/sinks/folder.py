"""Plain Parquet or ORC files, written aside and then published."""

from dataclasses import dataclass

from pyspark.sql import Observation, SparkSession
from pyspark.sql import functions as F

from spark_nb.app.io.formats import format_of
from spark_nb.app.io.formats.write import OPTIONS, prepare_for_format, spark_format
from spark_nb.app.io.partitions import PartitionSpec
from spark_nb.app.io.paths import Location
from spark_nb.app.io.sinks.base import Scored, check_types
from spark_nb.core.stats import Tally
from spark_nb.errors import InputError
from spark_nb.spark.hadoop_fs import literal
from spark_nb.spark.scoring import outputs
from spark_nb.store import output_commit


@dataclass
class FolderSink:
    spark: SparkSession
    target: Location  # the folder that is replaced
    part: PartitionSpec
    format: str
    location: str
    neighbour: str = ""  # a data file of another slice

    @classmethod
    def at(cls, spark: SparkSession, table: Location, part: PartitionSpec, asked: str | None) -> "FolderSink":
        folders = part.folders
        target = table._replace(path="/".join([table.path, *folders]))
        if not table.files.is_folder(table.path) and table.files.exists(table.path):
            raise InputError(f"--output {table.path} is a file, and the scores need a folder; choose another path")
        neighbour = _neighbour(table, folders)
        if folders:
            _any_file(target, 0)  # a slice that has slices of its own is refused
        named = format_of(table.path)
        found = named if named != "parquet" else format_of(neighbour or target.first_file())
        kept = neighbour and spark_format(asked or "") != found  # Spark names a TSV file .csv too
        return cls(spark, target, part, found if kept else asked or found, table.path, neighbour)

    def holds_rows(self) -> bool:
        files, path = self.target
        return output_commit.is_interrupted(files, path) or bool(files.names(path))

    def publish(self, scored: Scored) -> Tally:
        files, seen = self.target.files, Observation()
        tallies = F.concat_ws(" ", F.collect_list(F.hex(scored.tally_column)))  # Spark 3.5 hands back no array
        rows = scored.frame.observe(seen, tallies.alias("tallies"))
        rows = prepare_for_format(rows.drop(scored.tally_column, *self.part.columns), self.format)
        kind, options = spark_format(self.format), OPTIONS.get(self.format, {})
        reader = self.spark.read.format(kind).options(**options)
        if self.neighbour and kind in ("parquet", "orc"):
            others = reader.load(literal(files.for_spark(self.neighbour))).schema
            check_types(rows.schema.fields, others.fields, self.location, same_columns=False)
        with output_commit.replace_folder(*self.target) as aside:
            uri = files.for_spark(aside)
            rows.write.format(kind).options(**options).save(uri)
            tally = outputs.total(map(bytes.fromhex, seen.get["tallies"].split()))
            scored.approve(tally)
            # This catches executors that each wrote to a disk of their own. Of Parquet and ORC it reads only footers.
            if (found := reader.schema(rows.schema).load(literal(uri)).count()) != tally.rows("rows_read"):
                raise OSError(
                    f"{tally.rows('rows_read'):,} rows were scored, but {found:,} arrived at {aside}; "
                    "the output must be on storage that the driver and all executors share"
                )
            if self.part and not found:  # a file with no rows could still decide the table's schema
                for name in Location(files, aside).names():
                    files.delete(f"{aside}/{name}")
        return tally


def _neighbour(table: Location, folders: list[str]) -> str:
    """Check that the table is laid out by these partition columns, and find a file outside this slice."""
    if not folders:
        return ""
    expected = folders[0].partition("=")[0] + "="
    names = table.names()
    if strays := [name for name in names if not name.startswith(expected)]:
        raise InputError(
            f"{table.path} holds {strays[0]!r}, so it is not partitioned as --partition says; "
            "name its partition columns in order, or write to a new folder"
        )
    for name in sorted(names, key=lambda name: (name != folders[0], name), reverse=True):  # the latest first
        inner = table._replace(path=f"{table.path}/{name}")
        if found := _neighbour(inner, folders[1:]) if name == folders[0] else _any_file(inner, len(folders) - 1):
            return found
    return ""


def _any_file(folder: Location, depth: int) -> str:
    for name in folder.names():
        inner = folder._replace(path=f"{folder.path}/{name}")
        if bool(depth) != ("=" in name):
            raise InputError(f"{inner.path} has other partition columns than --partition names; name them all")
        if found := _any_file(inner, depth - 1) if depth else inner.path:
            return found
    return ""
