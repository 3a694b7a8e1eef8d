"""Opens an input: plain files, a Delta or Iceberg folder, or a catalog table, each at one fixed version."""

import posixpath
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any
from urllib.parse import unquote

from pyspark.errors import AnalysisException, ParseException
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as F

from spark_nb.app.io import catalog
from spark_nb.app.io.formats import format_of
from spark_nb.app.io.formats.files import read_files
from spark_nb.app.io.partitions import PartitionSpec
from spark_nb.app.io.paths import TABLE, Location
from spark_nb.app.run import Run
from spark_nb.errors import InputError, NoRows
from spark_nb.spark.errors import first_line
from spark_nb.spark.schema import quoted
from spark_nb.store import output_commit

_TIME_TRAVEL = {"versionasof", "timestampasof", "snapshot-id", "as-of-timestamp", "branch", "tag"}
_FOLDERS_CHECKED = 20


@dataclass(frozen=True)
class Source:
    frame: DataFrame
    facts: dict[str, Any]  # for the report
    folders: list[str]  # where its files are
    part: PartitionSpec = field(default_factory=PartitionSpec)


def read(
    run: Run, name: str, where: str | None, roles: Mapping[str, str], partition: Mapping[str, str] | None = None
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
    return replace(source, frame=frame, facts=facts, part=part)


def without_files(run: Run, name: str, features: Sequence[str], partition: Mapping[str, str]) -> Source:
    """What stands for an input that has no file, and so no schema either."""
    columns = {column: F.lit(None) for column in features} | {key: F.lit(text) for key, text in partition.items()}
    frame = run.spark.range(0).select(*(value.alias(column) for column, value in columns.items()))
    return Source(frame, {"name": name}, [run.locate(name).path], PartitionSpec.of(frame, partition))


def _table(run: Run, argument: str) -> Source:
    spark, name, options = run.spark, catalog.table_name(argument), run.args.read_option
    info = catalog.describe(spark, name)
    if info.provider in ("delta", "iceberg"):
        pin, facts = _pinned(spark, info.provider, name, options)
        return Source(spark.read.options(**options, **pin).table(name), facts, [run.locate(info.location).path])
    spark.catalog.refreshTable(name)
    frame = spark.read.options(**options).table(name)
    folders = [info.location] if info.location else _folders(frame)
    return Source(frame, {"format": info.provider or "view"}, [run.locate(folder).path for folder in folders])


def _path(run: Run, name: str, roles: Mapping[str, str], partition: Mapping[str, str]) -> Source:
    spark, location, options = run.spark, run.locate(name), run.args.read_option
    uri = location.files.for_spark(location.path)
    if lake := location.lake_table():
        kind = _check_lake_root(spark, location, *lake)
        pin, facts = _pinned(spark, kind, f"delta.{quoted(uri)}" if kind == "delta" else uri, options, by_path=True)
        return Source(spark.read.format(kind).options(**options, **pin).load(uri), facts, [location.path])
    if (kind := run.args.format or format_of(location.first_file())) in ("delta", "iceberg"):
        raise InputError(f"{name} is not a table in {kind} format; check the path, or drop --format")
    if output_commit.is_interrupted(location.files, location.path):
        raise InputError(f"a run was killed while it replaced {name}; run that command again first")

    def check_files(files: list[str]) -> None:
        folders = sorted(set(map(posixpath.dirname, files)))
        for folder in folders[:: 1 + len(folders) // _FOLDERS_CHECKED]:  # a glob or a parent can reach into a table
            if (inner := run.locate(folder)) != location and (lake := inner.lake_table()):
                raise _inside_table(name, *lake)

    return Source(read_files(run, name, kind, roles, partition, check_files), {"format": kind}, [location.path])


def _check_lake_root(spark: SparkSession, location: Location, kind: str, root: str) -> str:
    if root != location.path:
        raise _inside_table(location.path, kind, root)
    if kind == "delta":
        catalog.check_delta(spark, root)
    elif kind != "iceberg" or not location.files.exists(f"{root}/metadata/version-hint.text"):
        raise InputError(f"{root} is a table in {kind} format, whose catalog knows its files; name it as table:NAME")
    return kind


def _inside_table(name: str, kind: str, root: str) -> InputError:
    return InputError(
        f"{name} reaches into the {kind} table {root}, where some files are superseded; "
        "name the table itself, and choose rows with --where"
    )


def _pinned(
    spark: SparkSession, kind: str, table: str, options: Mapping[str, str], by_path: bool = False
) -> tuple[dict[str, str], dict[str, Any]]:
    """The read option that holds a table at its present version, and the facts that name that version."""
    if chosen := {key: value for key, value in options.items() if key.lower() in _TIME_TRAVEL}:
        return {}, {"format": kind, **chosen}
    if kind == "delta":
        version = spark.sql(f"DESCRIBE HISTORY {table} LIMIT 1").collect()[0]["version"]
        return {"versionAsOf": str(version)}, {"format": kind, "version": version}
    try:
        refs = spark.read.format(kind).load(f"{table}#refs") if by_path else spark.table(f"{table}.refs")
    except Exception as error:
        if "DATA_SOURCE_NOT_FOUND" not in str(error):
            raise
        raise InputError(f"{table} is an Iceberg table, and Spark lacks Iceberg; add its runtime jar") from None
    snapshot = next((row["snapshot_id"] for row in refs.where("name = 'main'").collect()), None)
    return {} if snapshot is None else {"versionAsOf": str(snapshot)}, {"format": kind, "snapshot_id": snapshot}


def _folders(frame: DataFrame) -> list[str]:
    return sorted({unquote(posixpath.dirname(file)) for file in frame.inputFiles()})
