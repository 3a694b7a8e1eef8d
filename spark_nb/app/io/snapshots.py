"""Reads a Delta or Iceberg table at one version, so that every scan of a run sees the same rows."""

from collections.abc import Mapping
from typing import Any

from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as F

from spark_nb.errors import InputError
from spark_nb.spark.errors import raise_input_error
from spark_nb.spark.quoting import sql_name

_TIME_TRAVEL = {"versionasof", "timestampasof", "snapshot-id", "as-of-timestamp", "branch", "tag"}
Snapshot = tuple[DataFrame, dict[str, Any]]  # the rows, and the facts that name their version


def read_delta(spark: SparkSession, table: str, options: Mapping[str, str], by_path: bool = False) -> Snapshot:
    reader, facts = spark.read.options(**options), _chosen_version(options)
    if not facts:
        name = f"delta.{sql_name(table)}" if by_path else table
        facts = {"version": spark.sql(f"DESCRIBE HISTORY {name} LIMIT 1").collect()[0]["version"]}
        reader = reader.option("versionAsOf", str(facts["version"]))
    return reader.format("delta").load(table) if by_path else reader.table(table), {"format": "delta", **facts}


def read_iceberg(spark: SparkSession, table: str, options: Mapping[str, str], by_path: bool = False) -> Snapshot:
    """The current snapshot, with the table's current schema."""

    def load(metadata_table: str = "", **read_options: str) -> DataFrame:
        # On Spark 3.5, `table` ignores versionAsOf, while Iceberg's own source obeys it for names and paths alike.
        name = f"{table}{'#' if by_path else '.'}{metadata_table}" if metadata_table else table
        return spark.read.format("iceberg").options(**read_options).load(name)

    try:
        main = load("refs").where("name = 'main'").select("snapshot_id")
        snapshot = next((row[0] for row in main.collect()), None)
    except Exception as error:
        if "DATA_SOURCE_NOT_FOUND" not in str(error):
            raise
        raise InputError(f"{table} is an Iceberg table, and Spark lacks Iceberg; add its runtime jar") from None
    current = load(**options)
    if chosen := _chosen_version(options):
        return current, {"format": "iceberg", **chosen}
    facts = {"format": "iceberg", "snapshot_id": snapshot}
    if snapshot is None:
        return current.limit(0), facts
    # A change of schema makes no snapshot, and a read that is pinned to one has the schema of its time. Names and
    # types do not show a column that was dropped and added again, so any later change of the metadata counts.
    pinned = load(**options, versionAsOf=str(snapshot))
    entries = load("metadata_log_entries").where(F.col("latest_snapshot_id") == snapshot).select("file").collect()
    if len(entries) == 1 and pinned.schema == current.schema:
        return pinned, facts
    # Then the table is read as it stands, and each scan makes sure that this is still the same snapshot.
    moved = raise_input_error(f"{table} got a new snapshot while it was being read; run the command again")
    unmoved = main.where(F.when(F.col("snapshot_id") == snapshot, True).otherwise(moved))
    return current.join(F.broadcast(unmoved), how="left_semi"), facts


def _chosen_version(options: Mapping[str, str]) -> dict[str, Any]:
    return {key: value for key, value in options.items() if key.lower() in _TIME_TRAVEL}
