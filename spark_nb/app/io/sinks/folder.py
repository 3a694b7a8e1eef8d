"""Plain files, written aside by one Spark job and then published slice by slice."""

from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import dataclass

from pyspark.sql import DataFrame, DataFrameReader, Observation, Row, SparkSession
from pyspark.sql import functions as F

from spark_nb.app.io import output_commit
from spark_nb.app.io.formats import format_of
from spark_nb.app.io.formats.write import OPTIONS, prepare_for_format, spark_format
from spark_nb.app.io.ownership import DataFile, OutputKind, check_replaceable, foreign_output
from spark_nb.app.io.partitions import PartitionSpec, escaped
from spark_nb.app.io.paths import Location
from spark_nb.app.io.sinks.base import Scored, check_types
from spark_nb.core.stats import Tally
from spark_nb.errors import InputError
from spark_nb.spark.hadoop_fs import literal
from spark_nb.spark.quoting import quoted
from spark_nb.spark.schema import scratch_column
from spark_nb.spark.scoring.tallies import totals


@dataclass
class FolderSink:
    spark: SparkSession
    targets: list[Location]  # the folder of each slice, all on one file system
    kind: OutputKind
    part: PartitionSpec
    format: str
    neighbour: DataFile | None = None  # a file of a slice that may stay
    in_table: bool = False  # whether the folders are those of a catalog's table

    def __post_init__(self) -> None:
        for target in self.targets:
            check_replaceable(target, self.kind, self.in_table)

    @classmethod
    def at(
        cls, spark: SparkSession, root: Location, kind: OutputKind, part: PartitionSpec, asked: str | None
    ) -> "FolderSink":
        if not root.files.is_folder(root.path):
            check_replaceable(root, kind)
        slices = part.slices
        targets = [root._replace(path="/".join([root.path, *one.folders])) for one in slices]
        replaced = {target.path for target, one in zip(targets, slices, strict=True) if not one.in_range}
        if (neighbour := _neighbour(root, part.columns, replaced)) and not neighbour.is_of(kind):
            raise foreign_output(root.path, repr(neighbour.path.removeprefix(f"{root.path}/")), kind)
        sink = cls(spark, targets, kind, part, asked or format_of(root.path), neighbour)
        if neighbour:
            sink.format = neighbour.format
        elif not asked and sink.format == "parquet":  # a rerun keeps the format
            earlier = _neighbour(root, part.columns, set())
            sink.format = earlier.format if earlier else sink.format
        return sink

    @property
    def paths(self) -> list[str]:
        return [target.path for target in self.targets]

    def existing_table(self) -> None:
        return None

    def holds_rows(self) -> bool:
        return any(output_commit.is_interrupted(*target) or target.names() for target in self.targets)

    def read_unmarked(self, count: int) -> list[Row]:
        """The first rows of an unpartitioned output, in the order of writing. None are read if it has our marker."""
        (target,) = self.targets
        if target.files.exists(f"{target.path}/{self.kind.marker}"):
            return []
        for name in sorted(target.names()):
            if (file := DataFile.at(target._replace(path=f"{target.path}/{name}"))).columns:
                frame = self._reader(file.format).load(literal(target.files.for_spark(file.path)))
                in_order = frame.select(*map(quoted, file.columns)) if file.format == "json" else frame
                if rows := in_order.limit(count).collect():
                    return rows
        return []

    def publish(self, scored: Scored) -> list[int]:
        files, column = self.targets[0].files, scratch_column()
        with ExitStack() as stack:
            claims = [stack.enter_context(output_commit.claim(*target)) for target in self.targets]
            aside = claims[0].folder if len(claims) == 1 else f"{claims[0].run}/slices"
            tallies = self._write(scored, files.for_spark(aside), column)
            numbers = scored.approve(tallies)
            for number in numbers:
                claim = claims[number]
                claim.check_owner()
                check_replaceable(self.targets[number], self.kind, self.in_table)  # again, as hours may have passed
                if len(claims) > 1:
                    if number in tallies:
                        files.move(f"{aside}/{column}={number}", claim.folder)
                    files.write(f"{claim.folder}/{output_commit.SUCCESS}", b"")
                elif self.part and number not in tallies:  # a file with no rows could still decide the table's schema
                    for name in Location(files, aside).names():
                        files.delete(f"{aside}/{name}")
                if self.kind.marker:
                    files.write(f"{claim.folder}/{self.kind.marker}", b"")
            for number in numbers:
                claims[number].publish()
        return numbers

    def _write(self, scored: Scored, uri: str, slice_column: str) -> dict[int, Tally]:
        """Write the rows, several slices each to a folder named for its number, and give the slices' tallies."""
        seen, number = Observation(), self.part.slice_number
        blobs = F.concat_ws(" ", F.collect_list(F.hex(scored.tally_column)))  # Spark 3.5 hands back no array
        rows = scored.frame.observe(seen, blobs.alias("tallies"))
        rows = rows if number is None else rows.withColumn(slice_column, number)
        rows = prepare_for_format(rows.drop(scored.tally_column, *self.part.columns), self.format)
        data = rows.drop(slice_column)
        if self.neighbour and not scored.is_placeholder:
            self._check_against(data, self.neighbour)
        writer = rows.write.format(spark_format(self.format)).options(**OPTIONS.get(self.format, {}))
        (writer if number is None else writer.partitionBy(slice_column)).save(uri)
        tallies = totals(map(bytes.fromhex, seen.get["tallies"].split()))
        # This catches executors that each wrote to a disk of their own. Of Parquet and ORC it reads only footers.
        written = sum(tally.rows("rows_read") for tally in tallies.values())
        found = self._reader(self.format).schema(data.schema).load(literal(uri)).count()
        if found != written:
            raise OSError(
                f"{written:,} rows were scored, but {found:,} arrived at {uri}; "
                "the output must be on storage that the driver and all executors share"
            )
        return tallies

    def _check_against(self, rows: DataFrame, neighbour: DataFile) -> None:
        if self.format in ("parquet", "orc"):
            others = self._reader(self.format).load(literal(self.targets[0].files.for_spark(neighbour.path))).schema
            check_types(rows.schema.fields, others.fields, neighbour.path, same_columns=False)
        elif self.format != "json" and neighbour.columns not in (None, rows.columns):  # CSV is read by position
            raise InputError(
                f"the scores have other columns than {neighbour.path}; "
                "choose the same ones with --keep, or write to a new folder"
            )

    def _reader(self, format: str) -> DataFrameReader:
        return self.spark.read.format(spark_format(format)).options(**OPTIONS.get(format, {}))


def _neighbour(folder: Location, columns: Sequence[str], replaced: set[str]) -> DataFile | None:
    """A data file of the latest slice that is not replaced. On the way, the layout is checked against the columns."""
    if folder.path in replaced:
        return None
    names = folder.names()
    if not columns:
        for name in (name for name in names if "=" in name):
            raise InputError(f"{folder.path}/{name} has other partition columns than --partition names; name them all")
        first = folder.first_file() if names else ""
        return DataFile.at(folder._replace(path=first)) if first else None
    for name in (name for name in names if not name.startswith(f"{escaped(columns[0])}=")):
        raise InputError(
            f"{folder.path} holds {name!r}, so it is not partitioned as --partition says; "
            "name its partition columns in order, or write to a new folder"
        )
    inner = (_neighbour(folder._replace(path=f"{folder.path}/{name}"), columns[1:], replaced) for name in names[::-1])
    return next(filter(None, inner), None)
