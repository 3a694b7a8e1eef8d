"""Where scored rows go. Each kind of output is replaced all at once, or not at all."""

from collections.abc import Sequence

from spark_nb.app.io import catalog
from spark_nb.app.io.partitions import PartitionSpec
from spark_nb.app.io.paths import TABLE, check_apart
from spark_nb.app.io.sinks.base import Sink
from spark_nb.app.io.sinks.folder import FolderSink
from spark_nb.app.io.sinks.hive import HiveSink
from spark_nb.app.io.sinks.lake import LakeSink
from spark_nb.app.run import Run
from spark_nb.errors import InputError
from spark_nb.spark.schema import quoted


def open_sink(run: Run, part: PartitionSpec, read_folders: Sequence[str]) -> Sink:
    """Refuses an output that would destroy something the user did not ask to replace."""
    output, asked = run.args.output, run.args.output_format
    sink = _table(run, catalog.table_name(output), part) if output.startswith(TABLE) else _path(run, part)
    if asked and asked != sink.format:
        raise InputError(f"{output} is in {sink.format} format, not {asked}; drop --output-format, or write elsewhere")
    if sink.location:
        for folder in read_folders:
            check_apart("--output", sink.location, {"the input": folder})
        if model := getattr(run.args, "model", None):
            check_apart("--output", sink.location, {"--model": run.locate(model).path})
    if not (part or run.args.overwrite) and sink.holds_rows():
        raise InputError(f"{output} already exists; pass --overwrite to replace it")
    return sink


def _path(run: Run, part: PartitionSpec) -> Sink:
    location, asked = run.locate(run.args.output), run.args.output_format
    kind, root = location.lake_table() or (asked if asked in ("delta", "iceberg") else None, location.path)
    if kind is None:
        return FolderSink.at(run.spark, location, part, asked)
    if root != location.path:
        raise InputError(f"--output lies inside the {kind} table {root}; name the table, and use --partition")
    if kind != "delta":
        raise InputError(f"{kind} tables are written through their catalog; give --output as table:NAME")
    catalog.check_delta(run.spark, root)
    exists = any(name.endswith(".json") for name in location.files.names(f"{root}/_delta_log"))
    if not location.lake_table() and location.names():
        raise InputError(f"{root} holds files and is not a Delta table; write the table elsewhere")
    return LakeSink(run.spark, f"delta.{quoted(location.files.for_spark(root))}", "delta", part, root, exists)


def _table(run: Run, name: str, part: PartitionSpec) -> Sink:
    spark, asked = run.spark, run.args.output_format
    if not spark.catalog.tableExists(name):
        kind = asked or ("iceberg" if catalog.in_iceberg_catalog(spark, name) else "parquet")
        if kind in ("delta", "iceberg"):
            return LakeSink(spark, name, kind, part, "", exists=False)
        if kind not in ("parquet", "orc"):
            raise InputError(f"a table cannot be in {kind} format; write to a path, or drop --output-format")
        return HiveSink(run, name, part, kind)
    info = catalog.describe(spark, name)
    if info.provider in ("delta", "iceberg"):
        return LakeSink(spark, name, info.provider, part, run.locate(info.location).path, exists=True)
    return HiveSink.existing(run, name, part, info)
