"""Opens an input: plain files, a Delta or Iceberg folder, or a catalog table, each at one fixed version."""

import posixpath
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any
from urllib.parse import unquote

from pyspark.errors import AnalysisException, ParseException
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as F

from spark_nb.app.io import catalog, output_commit, snapshots
from spark_nb.app.io.formats import format_of
from spark_nb.app.io.formats.files import read_files
from spark_nb.app.io.partitions import PartitionSpec, PartitionValues
from spark_nb.app.io.paths import TABLE, Location, check_apart, real_paths
from spark_nb.app.run import Run
from spark_nb.errors import InputError, NoRows
from spark_nb.spark.errors import first_line
from spark_nb.uris import lies_in

_FOLDERS_CHECKED = 20
_NO_SILENT_SKIPS = {"ignoreCorruptFiles": "false", "ignoreMissingFiles": "false"}  # whatever the session says


@dataclass(frozen=True)
class Source:
    frame: DataFrame
    facts: dict[str, Any]  # for the report
    path: str  # its folder, file or glob; empty for a view
    list_files: Callable[[DataFrame], list[str]] = lambda _: []  # the URIs of the files that the frame reads
    part: PartitionSpec = field(default_factory=PartitionSpec)

    def check_apart(self, written: Sequence[tuple[str, str]]) -> None:
        """Refuse to write where the input lies, or where any of its links leads. Each pair is a flag and a path."""
        if not written:
            return
        files = list(real_paths(self.list_files(self.frame)))
        for option, path in written:
            check_apart(option, path, {"the input": self.path} if self.path else {})
            for file in (file for file in files if lies_in(file, path)):
                raise InputError(f"{option} {path} overlaps the input, which reads {file}; give it a path of its own")


def read(
    run: Run, name: str, where: str | None, roles: Mapping[str, str], partition: PartitionValues | None = None
) -> Source:
    """`roles` has the columns that are needed. A text file finds its header and its numbers by them."""
    try:
        source = _table(run, name) if name.startswith(TABLE) else _path(run, name, roles, partition or {})
    except AnalysisException as error:
        if "UNABLE_TO_INFER_SCHEMA" in str(error):
            raise NoRows(name) from None
        raise InputError(f"cannot read {name}: {first_line(error)}; check it, and --format") from None
    frame, facts = source.frame, {"name": name, **source.facts}
    if part := PartitionSpec.of(frame, partition or {}):
        frame, facts["partition"] = frame.where(part.condition), str(part)
    try:
        frame = frame.where(where) if where else frame
        _ = frame.selectExpr("1").schema  # Connect checks the filter only when it is asked
    except (AnalysisException, ParseException) as error:
        raise InputError(f"the filter {where!r} is not valid: {first_line(error)}") from None
    source = replace(source, frame=frame, facts=facts, part=part)
    source.check_apart([(option, to.path) for option, to in run.written().items()])
    return source


def without_files(run: Run, name: str, features: Sequence[str], partition: PartitionValues) -> Source:
    """What stands for an input that has no file, and so no schema either."""
    columns = {column: F.lit(None) for column in features} | {key: F.lit("") for key in partition}
    frame = run.spark.range(0).select(*(value.alias(column) for column, value in columns.items()))
    path = "" if name.startswith(TABLE) else run.locate(name).path
    return Source(frame, {"name": name}, path, part=PartitionSpec.of(frame, partition))


def _table(run: Run, argument: str) -> Source:
    """Only the catalog is asked, as this process may have no access to the table's storage."""
    spark, name, options = run.spark, catalog.table_name(argument), run.args.read_option
    info = catalog.describe(spark, name)
    if info.provider == "delta":
        return Source(*snapshots.read_delta(spark, name, options), info.path)
    spark.catalog.refreshTable(name)
    if info.provider == "iceberg":
        return Source(*snapshots.read_iceberg(spark, catalog.qualified(spark, name), options), info.path)
    safe = _NO_SILENT_SKIPS if info.provider in ("parquet", "orc") else {}
    frame = spark.read.options(**safe).options(**options).table(name)
    return Source(frame, {"format": info.provider or "view"}, info.path, _input_files)


def _path(run: Run, name: str, roles: Mapping[str, str], partition: PartitionValues) -> Source:
    spark, location, options = run.spark, run.locate(name), run.args.read_option
    uri = location.files.for_spark(location.path)
    if lake := location.lake_table():
        read_table = (
            snapshots.read_delta if _check_lake_root(spark, location, *lake) == "delta" else snapshots.read_iceberg
        )
        return Source(*read_table(spark, uri, options, by_path=True), location.path)
    if (kind := run.args.format or format_of(location.first_file())) in ("delta", "iceberg"):
        raise InputError(f"{name} is not a table in {kind} format; check the path, or drop --format")
    if output_commit.is_interrupted(location.files, location.path):
        raise InputError(f"a run was killed while it replaced {name}; run that command again first")

    listed: list[str] = []

    def check_files(files: list[str]) -> None:
        listed.extend(files)
        folders = sorted(set(map(posixpath.dirname, files)))
        for folder in folders[:: 1 + len(folders) // _FOLDERS_CHECKED]:  # a glob or a parent can reach into a table
            if (inner := run.locate(folder)) != location and (lake := inner.lake_table()):
                raise _inside_table(name, *lake)

    frame = read_files(run, name, kind, roles, partition, check_files)
    return Source(frame, {"format": kind}, location.path, lambda _: listed)


def _check_lake_root(spark: SparkSession, location: Location, kind: str, root: str) -> str:
    if root != location.path:
        raise _inside_table(location.path, kind, root)
    if kind == "delta":
        catalog.check_session_has(spark, "delta", root)
    elif kind != "iceberg" or not location.files.exists(f"{root}/metadata/version-hint.text"):
        raise InputError(f"{root} is a table in {kind} format, whose catalog knows its files; name it as table:NAME")
    return kind


def _inside_table(name: str, kind: str, root: str) -> InputError:
    return InputError(
        f"{name} reaches into the {kind} table {root}, where some files are superseded; "
        "name the table itself, and choose rows with --where"
    )


def _input_files(frame: DataFrame) -> list[str]:
    """A view has no folder of its own, and a Hive partition may lie outside its table's."""
    return [unquote(file) for file in frame.inputFiles()]
