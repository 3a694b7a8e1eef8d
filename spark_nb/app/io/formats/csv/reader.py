"""CSV and TSV files as a DataFrame. One task parses each file."""

from collections.abc import Iterable, Iterator, Mapping

import pyarrow as pa
from pyspark.sql import DataFrame
from pyspark.sql import functions as F
from pyspark.sql import types as T

from spark_nb.app.io.formats import source_of
from spark_nb.app.io.formats.csv.options import CsvOptions
from spark_nb.app.io.formats.csv.parser import CsvFile
from spark_nb.app.io.formats.file_set import FileSet
from spark_nb.app.io.partitions import PartitionSpec, PartitionValues
from spark_nb.errors import NoRows
from spark_nb.spark.compat import map_in_arrow
from spark_nb.spark.quoting import quoted

_HEAD_BYTES = 1 << 22


def read_csv(files: FileSet, dialect: CsvOptions, roles: Mapping[str, str], partition: PartitionValues) -> DataFrame:
    """Only the files of the `partition` are opened, so that a fault in another one stops nothing."""
    listing, keys = files.listing, files.keys
    folded = {key.name.casefold() for key in keys}
    part = PartitionSpec.of(listing, {key: value for key, value in partition.items() if key.casefold() in folded})
    if part and not listing.where(part.condition).select("path").isEmpty():
        listing = listing.where(part.condition)
    roles = {column: role for column, role in roles.items() if column.casefold() not in folded}
    first = _first_file(listing, dialect, roles, files.by_path)
    names = first.names
    fields = [T.StructField(name, T.DoubleType() if first.numeric(name) else T.StringType()) for name in names]
    keys = [key for key in keys if key.name.casefold() not in map(str.casefold, names)]
    plain = T.StructType([T.StructField(f"c{at}", field.dataType) for at, field in enumerate(fields + keys)])
    plain_names = plain.names

    def parse(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        for batch in batches:
            for path, content, *values in zip(*batch.columns, strict=True):
                for columns in CsvFile(*source_of(path.as_py(), content.as_py()), dialect, roles).batches(names):
                    repeated = (pa.repeat(value, len(columns[0])) for value in values)
                    yield pa.record_batch([*columns, *repeated], plain_names)

    key_columns = (F.col(quoted(key.name)).alias(f"key{at}") for at, key in enumerate(keys))
    rows = map_in_arrow(listing.select("path", files.content.alias("content"), *key_columns), parse, plain)
    return rows.toDF(*(field.name for field in fields + keys))


def _first_file(listing: DataFrame, dialect: CsvOptions, roles: Mapping[str, str], by_path: bool) -> CsvFile:
    """The first that is not empty. Its header gives the columns."""
    for (path,) in listing.select("path").orderBy("path").limit(100).collect():
        head = listing.where(F.col("path") == path).select(F.substring("content", 1, _HEAD_BYTES))
        if not (first := CsvFile(*source_of(path, None if by_path else head.collect()[0][0]), dialect, roles)).empty:
            return first
    raise NoRows()
