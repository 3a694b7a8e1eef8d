"""Parquet files as a DataFrame, also where other tools wrote what Spark cannot read or merge.

A column that cannot be read stays in the DataFrame as an expression that raises the cause. Spark prunes it like any
other, so it stops only a job that needs it.
"""

import re
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import reduce

import pyarrow as pa
from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F
from pyspark.sql import types as T

from spark_nb.app import console
from spark_nb.app.io.formats import shown
from spark_nb.app.io.formats.file_set import FileSet
from spark_nb.app.io.formats.parquet_schema import Branch, Node, merge_types, read_footer, stored_type
from spark_nb.errors import InputError, NoRows
from spark_nb.spark.errors import first_line, raise_input_error
from spark_nb.spark.hadoop_fs import literal
from spark_nb.spark.quoting import quoted, sql_column
from spark_nb.spark.schema import UNREADABLE

_NANOSECONDS_AS_LONG = "spark.sql.legacy.parquet.nanosAsLong"
_BEYOND_SPARK = re.compile(
    r"PARQUET_TYPE_|Illegal Parquet type|Parquet type not|CANNOT_MERGE|Failed merging|UNSUPPORTED_TIME_TYPE"
    r"|DECIMAL_PRECISION_EXCEEDS"
)
_THREADS = 16  # reading a remote footer is mostly waiting


def read_parquet(files: FileSet, is_taken_whole: Callable[[str], bool]) -> DataFrame:
    """`is_taken_whole` says whether a column must keep its nanoseconds."""
    if not _reads_nanoseconds(files):  # or Spark would take a timestamp for a number, and say nothing
        try:
            return files.load(files.reader("parquet"))
        except Exception as error:
            if isinstance(error, InputError) or not _BEYOND_SPARK.search(str(error)):
                raise
    return _read_by_footers(files, is_taken_whole)


def _reads_nanoseconds(files: FileSet) -> bool:
    try:
        return files.spark.conf.get(_NANOSECONDS_AS_LONG) == "true"
    except Exception:  # serverless platforms hide most settings
        return False


def _read_by_footers(files: FileSet, is_taken_whole: Callable[[str], bool]) -> DataFrame:
    """Files are read in groups of one schema each, and cast to the merged schema."""
    keys = files.keys
    footers = _read_footers(files, {key.name.casefold() for key in keys})
    examples: dict[Node, str] = {footer: shown(uri) for uri, footer in reversed(footers.items())}
    examples = dict(sorted(examples.items(), key=lambda example: example[1]))
    faults: dict[tuple[str, ...], str] = {}
    if (merged := merge_types(examples, (), faults)) is None:
        raise InputError(f"{next(iter(faults.values()), f'{files.name} has no column')}; rewrite the files")
    if any(map(_has_nanoseconds, examples)):
        files.spark.conf.set(_NANOSECONDS_AS_LONG, "true")
    stored = {footer: stored_type(footer, merged) for footer in examples}
    groups: dict[tuple[T.DataType, str], list[str]] = {}
    for uri, footer in footers.items():
        groups.setdefault((stored[footer], _base_of(uri, keys)), []).append(uri)
    parts = []
    for (schema, base), uris in groups.items():
        assert isinstance(schema, T.StructType)
        reader = files.reader("parquet").schema(T.StructType([*schema, *keys]))
        if len(groups) == 1:
            frame = reader.load(files.pattern)
        else:
            frame = reader.options(**{"basePath": base} if keys else {}).load(list(map(literal, uris)))
        parts.append((frame, schema))
    targets = [_as_exact(field, parts) if is_taken_whole(field.name) else field for field in merged]
    names = [F.col(quoted(key.name)) for key in keys]
    frames = [frame.select(*map(_converted, schema, targets), *names) for frame, schema in parts]
    return _with_faults(reduce(lambda one, other: one.union(other), frames), faults)


def _read_footers(files: FileSet, keys: set[str]) -> dict[str, Branch]:
    def read(uri: str) -> Branch:
        try:
            with files.open(uri) as file:
                footer = read_footer(file)
        except (pa.ArrowException, OSError) as error:
            raise InputError(
                f"cannot read {shown(uri)} as Parquet ({first_line(error)}); check the file, and --format"
            ) from None
        return footer._replace(children=tuple(child for child in footer.children if child[0].casefold() not in keys))

    if not (uris := [uri for uri in files.uris if not uri.endswith(("/_metadata", "/_common_metadata"))]):
        raise NoRows(files.name)
    with ThreadPoolExecutor(_THREADS) as pool:
        return dict(zip(uris, pool.map(read, uris), strict=True))


def _has_nanoseconds(node: Node) -> bool:
    return any(_has_nanoseconds(child) for _, child in node.children) if isinstance(node, Branch) else node.nanos


def _base_of(uri: str, keys: list[T.StructField]) -> str:
    """The folder below which a file's partition folders start."""
    return "/".join(uri.split("/")[: -1 - len(keys)]) if keys else ""


def _is_timestamp(dtype: T.DataType) -> bool:
    return isinstance(dtype, T.TimestampType | T.TimestampNTZType)


def _as_exact(field: T.StructField, parts: list[tuple[DataFrame, T.StructType]]) -> T.StructField:
    """Spark's timestamps count microseconds. A column that is finer stays a count of nanoseconds."""
    counts = (frame for frame, schema in parts if T.StructField(field.name, T.LongType()) in schema.fields)
    finer = f"{sql_column(field.name)} % 1000 != 0"
    if not _is_timestamp(field.dataType) or all(frame.where(finer).isEmpty() for frame in counts):
        return field
    console.log(f"Column {field.name!r} is finer than Spark's timestamps, so it is kept as nanoseconds since 1970")
    return T.StructField(field.name, T.LongType())


def _converted(stored: T.StructField, target: T.StructField) -> Column:
    sql, epoch = sql_column(stored.name), "timestamp_ntz'1970-01-01'"
    if stored.dataType == T.LongType() and target.dataType == T.TimestampType():
        sql = f"timestamp_micros({sql} div 1000)"
    elif stored.dataType == T.LongType() and target.dataType == T.TimestampNTZType():
        sql = f"{epoch} + {sql} div 1000 * INTERVAL '0.000001' SECOND"
    elif stored.dataType == T.TimestampType() and target.dataType == T.LongType():
        sql = f"unix_micros({sql}) * 1000"
    elif stored.dataType == T.TimestampNTZType() and target.dataType == T.LongType():
        sql = f"cast(cast({sql} - {epoch} AS decimal(20, 6)) * 1000000000 AS bigint)"
    elif stored.dataType != target.dataType:
        return F.expr(sql).cast(target.dataType).alias(target.name)
    return F.expr(sql).alias(target.name)


def _with_faults(frame: DataFrame, faults: dict[tuple[str, ...], str]) -> DataFrame:
    by_column: dict[str, dict[str, str]] = {}
    for path, cause in faults.items():
        by_column.setdefault(path[0], {})[".".join(path)] = cause
    readable = frame.columns

    def marked(name: str) -> Column:
        if not (causes := by_column.get(name)):
            return F.col(quoted(name))
        failing = raise_input_error(f"{next(iter(causes.values()))}; do without it, or rewrite the files")
        column = F.col(quoted(name)) if name in readable else failing.cast("string")
        return column.alias(name, metadata={UNREADABLE: causes})

    return frame.select(*map(marked, dict.fromkeys([*readable, *by_column]))) if faults else frame
