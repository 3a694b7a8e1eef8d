"""Plain files of each format as a DataFrame."""

from collections.abc import Iterable, Iterator, Mapping
from urllib.parse import unquote

import pyarrow as pa
import pyarrow.parquet as pq
from pyspark.sql import DataFrame, DataFrameReader, SparkSession
from pyspark.sql import functions as F
from pyspark.sql import types as T

from spark_nb.app import console
from spark_nb.app.io.formats.csv_options import CsvOptions
from spark_nb.app.io.formats.csv_parser import CsvFile
from spark_nb.app.io.paths import Location
from spark_nb.core.columns.schema import is_numeric
from spark_nb.errors import InputError, NoRows
from spark_nb.spark.errors import strict_cast
from spark_nb.spark.schema import quoted
from spark_nb.store.filesystem import local_path

LISTING_COLUMNS = ("path", "modificationTime", "length", "content")
_HEAD_BYTES = 1 << 22
_NANOSECONDS_AS_LONG = "spark.sql.legacy.parquet.nanosAsLong"


def read_csv(listing: DataFrame, dialect: CsvOptions, roles: Mapping[str, str], by_path: bool) -> DataFrame:
    """`listing` is Spark's binaryFile source. If `by_path`, executors stream each file from the local disk."""
    keys = [field for field in listing.schema if field.name not in LISTING_COLUMNS]  # from the folders' names

    def opened(path: str, content: bytes | None) -> CsvFile:
        path = unquote(path)
        return CsvFile(
            local_path(path) if content is None else bytes(content), path.removeprefix("file:"), dialect, roles
        )

    for (path,) in listing.select("path").orderBy("path").limit(100).collect():
        head = (
            None
            if by_path
            else listing.where(F.col("path") == path).select(F.substring("content", 1, _HEAD_BYTES)).collect()[0][0]
        )
        if not (first := opened(path, head)).empty:
            break
    else:
        raise NoRows()
    names = first.names
    fields = [T.StructField(name, T.DoubleType() if first.numeric(name) else T.StringType()) for name in names]
    keys = [key for key in keys if key.name.casefold() not in map(str.casefold, names)]
    plain = T.StructType([T.StructField(f"c{at}", field.dataType) for at, field in enumerate(fields + keys)])
    plain_names = plain.names

    def parse(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        for batch in batches:
            for path, content, *values in zip(*batch.columns, strict=True):
                for columns in opened(path.as_py(), content.as_py()).batches(names):
                    yield pa.record_batch(
                        [*columns, *(pa.repeat(value, len(columns[0])) for value in values)], plain_names
                    )

    content = F.lit(None).cast("binary") if by_path else F.col("content")
    files = listing.select(
        "path", content.alias("content"), *(F.col(quoted(key.name)).alias(f"key{at}") for at, key in enumerate(keys))
    )
    return files.mapInArrow(parse, plain).toDF(*(field.name for field in fields + keys))


def read_json(spark: SparkSession, reader: DataFrameReader, pattern: str, roles: Mapping[str, str]) -> DataFrame:
    spark.conf.set("spark.sql.legacy.javaCharsets", "true")  # or Spark 4 refuses windows-1252
    frame = reader.option("mode", "PERMISSIVE").load(pattern)
    if "_corrupt_record" in frame.columns:
        lines = spark.read.text(pattern).select("value", F.input_file_name())
        bad = lines.where("trim(value) != '' AND json_object_keys(value) IS NULL").first()
        location = f"the line of {unquote(bad[1])} that starts {bad[0][:60]!r}" if bad else f"a line of {pattern}"
        raise InputError(
            f"{location} is not a JSON object in the stated encoding; correct it, or pass --read-option multiLine=true "
            "for indented JSON, or --read-option encoding=NAME"
        )
    if not frame.columns:
        raise NoRows()
    frame = reader.option("mode", "FAILFAST").schema(frame.schema).load(pattern)
    numeric = {name.casefold() for name, role in roles.items() if is_numeric(role)}
    for name in (f.name for f in frame.schema if f.name.casefold() in numeric and f.dataType == T.StringType()):
        message = (
            F.input_file_name(),
            " has '",
            F.col(quoted(name)),
            f"' in the numeric column {name!r}; write null or a number",
        )
        frame = frame.withColumn(name, strict_cast(quoted(name), "double", *message))
    return frame


def read_parquet(spark: SparkSession, reader: DataFrameReader, pattern: str, location: Location) -> DataFrame:
    """Spark has no nanosecond timestamps, which pandas writes. They become its own where that loses nothing."""
    if spark.conf.get(_NANOSECONDS_AS_LONG) != "true":
        try:
            frame = reader.load(pattern)
            _ = frame.schema  # Connect looks at the files only when it is asked
            return frame
        except Exception as error:
            if "TIMESTAMP(NANOS" not in str(error):
                raise
        spark.conf.set(_NANOSECONDS_AS_LONG, "true")
    frame = reader.load(pattern)
    first = unquote(frame.inputFiles()[0])
    footer = pq.read_schema(
        local_path(first) if first.startswith("file:") else pa.BufferReader(location.files.read(first))
    )
    for field in (f for f in footer if pa.types.is_timestamp(f.type) and f.type.unit == "ns"):
        name = quoted(field.name)
        if frame.schema[field.name].dataType != T.LongType():
            continue
        if frame.where(f"{name} % 1000 != 0").isEmpty():
            naive = f"timestamp_ntz'1970-01-01' + {name} div 1000 * INTERVAL '0.000001' SECOND"
            frame = frame.withColumn(
                field.name, F.expr(f"timestamp_micros({name} div 1000)" if field.type.tz else naive)
            )
        else:
            console.log(
                f"Column {field.name!r} is finer than Spark's timestamps, so it is kept as nanoseconds since 1970"
            )
    return frame
