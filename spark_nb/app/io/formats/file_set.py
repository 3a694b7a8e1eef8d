"""The files that one input path names, and the ways to read them that all formats share."""

import posixpath
import re
from collections.abc import Callable, Mapping
from functools import cached_property
from typing import BinaryIO
from urllib.parse import unquote

from pyspark.sql import Column, DataFrame, DataFrameReader
from pyspark.sql import functions as F
from pyspark.sql import types as T

from spark_nb.app.run import Run
from spark_nb.spark.hadoop_fs import executors_reach, literal
from spark_nb.store.filesystem import LocalFiles, local_path

# Spark's own defaults let one file decide the schema, and a cluster's may drop unreadable files in silence.
_SAFE_OPTIONS = {"mergeSchema": "true", "ignoreCorruptFiles": "false", "ignoreMissingFiles": "false"}
_LISTING_COLUMNS = ("path", "modificationTime", "length", "content")


class FileSet:
    def __init__(self, run: Run, name: str, options: Mapping[str, str], check: Callable[[list[str]], None]) -> None:
        """`options` go to Spark's reader. `check` gets the files' URIs once they are known, and may refuse them."""
        self.spark, self.name, self.options, self._check = run.spark, name, options, check
        self._location = location = run.locate(name)
        uri = location.files.for_spark(location.path)
        self.pattern = uri if location.is_glob else literal(uri)
        self.uris: list[str] = []

    def reader(self, kind: str) -> DataFrameReader:
        return self.spark.read.format(kind).options(**_SAFE_OPTIONS).options(**self.options)

    def load(self, reader: DataFrameReader) -> DataFrame:
        """Spark reads the folder zip=007 as the number 7. Such a column is kept as text."""
        frame = reader.load(self.pattern)
        schema = frame.schema
        if not self.uris:
            self.uris = sorted(map(unquote, frame.inputFiles()))
            self._check(self.uris)
        folders = set(map(posixpath.dirname, self.uris))
        padded = {unquote(name) for folder in folders for name in re.findall(r"/([^/=]+)=0\d+(?=/|$)", folder)}
        if padded := {f.name for f in schema if f.name in padded and isinstance(f.dataType, T.NumericType)}:
            fields = [T.StructField(f.name, T.StringType()) if f.name in padded else f for f in schema]
            return reader.schema(T.StructType(fields)).load(self.pattern)
        return frame

    @cached_property
    def listing(self) -> DataFrame:
        """One row for each file that is not empty, with `path`, `length`, `content` and the `keys`."""
        return self.load(self.reader("binaryFile"))

    @property
    def keys(self) -> list[T.StructField]:
        """The partition columns, which come from the folders' names."""
        return [field for field in self.listing.schema if field.name not in _LISTING_COLUMNS]

    @property
    def by_path(self) -> bool:
        """Whether executors can stream each file from the local disk."""
        return isinstance(self._location.files, LocalFiles) and executors_reach(self.spark, self._location.files)

    @property
    def content(self) -> Column:
        """What `source_of` takes beside the listing's `path`."""
        return F.lit(None).cast("binary") if self.by_path else F.col("content")

    def open(self, uri: str) -> BinaryIO:
        return self._location.files.open(local_path(uri) if uri.startswith("file:") else uri)
