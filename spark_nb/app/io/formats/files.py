"""Opens a file, a folder or a glob of plain files as a DataFrame."""

import posixpath
import re
from collections.abc import Callable, Mapping
from urllib.parse import unquote

from pyspark.sql import DataFrame
from pyspark.sql import types as T

from spark_nb.app.io.formats.csv_options import CsvOptions
from spark_nb.app.io.formats.read import LISTING_COLUMNS, read_csv, read_json, read_parquet
from spark_nb.app.io.partitions import PartitionSpec
from spark_nb.app.run import Run
from spark_nb.spark.hadoop_fs import executors_reach, literal
from spark_nb.store.filesystem import LocalFiles

# Spark's own defaults let one file decide the schema, and a cluster's may drop unreadable files in silence.
_SAFE_OPTIONS = {"mergeSchema": "true", "ignoreCorruptFiles": "false", "ignoreMissingFiles": "false"}


def read_files(
    run: Run,
    name: str,
    kind: str,
    roles: Mapping[str, str],
    partition: Mapping[str, str],
    check_files: Callable[[list[str]], None],
) -> DataFrame:
    """`check_files` gets the URIs of the files that `name` resolves to, and may refuse them."""
    spark, location, options = run.spark, run.locate(name), run.args.read_option
    uri = location.files.for_spark(location.path)
    pattern, text = uri if location.is_glob else literal(uri), kind in ("csv", "tsv")
    dialect = CsvOptions.of(options, tabs=kind == "tsv") if text else None
    reader = (
        spark.read.format("binaryFile" if text else kind).options(**_SAFE_OPTIONS).options(**{} if text else options)
    )

    def load() -> DataFrame:
        if kind == "parquet":
            return read_parquet(spark, reader, pattern, location)
        return read_json(spark, reader, pattern, roles) if kind == "json" else reader.load(pattern)

    frame = load()
    files = [unquote(file) for file in frame.inputFiles()]
    check_files(files)
    if padded := _padded_partitions(frame.schema, files):
        raw = reader.load(pattern).schema
        reader.schema(T.StructType([T.StructField(c.name, T.StringType()) if c.name in padded else c for c in raw]))
        frame = load()
    if dialect:
        keys = {column.casefold() for column in frame.columns if column not in LISTING_COLUMNS}
        part = PartitionSpec.of(frame, {key: value for key, value in partition.items() if key.casefold() in keys})
        chosen = frame if frame.where(part.condition).select("path").isEmpty() else frame.where(part.condition)
        by_path = isinstance(location.files, LocalFiles) and executors_reach(spark, location.files)
        frame = read_csv(chosen, dialect, {c: role for c, role in roles.items() if c.casefold() not in keys}, by_path)
    return frame


def _padded_partitions(schema: T.StructType, files: list[str]) -> set[str]:
    """Spark reads the folder zip=007 as the number 7. Such a column is kept as text."""
    folders = set(map(posixpath.dirname, files))
    padded = {unquote(name) for folder in folders for name in re.findall(r"/([^/=]+)=0\d+(?=/|$)", folder)}
    return {column.name for column in schema if column.name in padded and isinstance(column.dataType, T.NumericType)}
