"""Where scored rows go. Each slice of an output is replaced whole, or not at all."""

from collections.abc import Sequence

from spark_nb.app.io import catalog
from spark_nb.app.io.ownership import OutputKind, foreign_output
from spark_nb.app.io.partitions import PartitionSpec
from spark_nb.app.io.paths import TABLE, check_apart
from spark_nb.app.io.sinks.base import Sink
from spark_nb.app.io.sinks.folder import FolderSink
from spark_nb.app.io.sinks.hive import HiveSink
from spark_nb.app.io.sinks.lake import LakeSink
from spark_nb.app.io.sources import Source
from spark_nb.app.run import Run
from spark_nb.errors import InputError
from spark_nb.spark.quoting import sql_name


def open_sink(run: Run, kind: OutputKind, part: PartitionSpec, inputs: Sequence[Source] = ()) -> Sink:
    """Refuses an output that would destroy anything but an earlier output which the user asked to replace."""
    output, asked = run.args.output, run.args.output_format
    if output.startswith(TABLE):
        sink = _table(run, catalog.table_name(output), kind, part)
        others = {"--model": getattr(run.args, "model", None), "--report": run.args.report}
        for path in sink.paths:  # only the catalog knows them, so the run's first checks could not
            check_apart("--output", path, {option: run.locate(to).path for option, to in others.items() if to})
        for source in inputs:
            source.check_apart([("--output", path) for path in sink.paths])
    else:
        sink = _path(run, kind, part)
    if asked and asked != sink.format:
        raise InputError(f"{output} is in {sink.format} format, not {asked}; drop --output-format, or write elsewhere")
    table = sink.existing_table()
    if table is not None and not kind.has_columns(table.columns, False) and not table.isEmpty():
        raise foreign_output(output, "a table with other columns", kind)
    if not (part or run.args.overwrite) and sink.holds_rows():
        raise InputError(f"{output} already exists; pass --overwrite to replace it")
    return sink


def _path(run: Run, kind: OutputKind, part: PartitionSpec) -> Sink:
    location, asked = run.locate(run.args.output), run.args.output_format
    found = location.lake_table()
    lake, root = found or (asked if asked in ("delta", "iceberg") else None, location.path)
    if lake is None:
        return FolderSink.at(run.spark, location, kind, part, asked)
    if root != location.path:
        raise InputError(f"--output lies inside the {lake} table {root}; name the table, and use --partition")
    if lake != "delta":
        raise InputError(f"{lake} tables are written through their catalog; give --output as table:NAME")
    catalog.check_session_has(run.spark, "delta", root)
    log = location.files.names(f"{root}/_delta_log")
    exists = any(name.endswith((".json", ".parquet")) for name in log)
    if not found and (location.names() or (location.files.exists(root) and not location.files.is_folder(root))):
        raise InputError(f"{root} holds files and is not a Delta table; write the table elsewhere")
    return LakeSink(run.spark, f"delta.{sql_name(location.files.for_spark(root))}", "delta", part, [root], exists)


def _table(run: Run, name: str, kind: OutputKind, part: PartitionSpec) -> Sink:
    spark, asked = run.spark, run.args.output_format
    if spark.catalog.tableExists(name):
        info = catalog.describe(spark, name)
        if info.provider in ("delta", "iceberg"):
            return LakeSink(spark, name, info.provider, part, [info.path] * bool(info.path), exists=True)
        return HiveSink.existing(run, name, kind, part, info)
    if (format := catalog.format_of_new_table(spark, name, asked)) in ("delta", "iceberg"):
        return LakeSink(spark, name, format, part, [], exists=False)
    return HiveSink(run, name, kind, part, format)
