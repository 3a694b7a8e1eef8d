"""JSON files as a DataFrame: one object on each line, or one array or object in each file."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from urllib.parse import unquote

import pyarrow as pa
from pyspark.sql import DataFrame
from pyspark.sql import functions as F
from pyspark.sql import types as T

from spark_nb.app import console
from spark_nb.app.io.formats import codec_of, shown, source_of
from spark_nb.app.io.formats.file_set import FileSet
from spark_nb.app.io.formats.json_document import check_document
from spark_nb.core.columns.schema import DERIVED, MENTIONED, is_numeric
from spark_nb.core.spec import MB
from spark_nb.errors import InputError, NoRows
from spark_nb.spark.compat import map_in_arrow
from spark_nb.spark.errors import input_errors, strict_cast
from spark_nb.spark.hadoop_fs import literal
from spark_nb.spark.schema import resolve

_CORRUPT = "_corrupt_record"
_LARGEST_DOCUMENT = 128 * MB  # Spark holds all the rows of one JSON value in its heap at once
_COMPRESSION = 8  # a compressed file counts as this many times its size


def read_json(files: FileSet, roles: Mapping[str, str], optional: Sequence[str]) -> DataFrame:
    """An export leaves out null fields, so each `optional` column that no row has is added as nulls."""
    options = {key.lower(): value for key, value in files.options.items()}
    encoding = options.get("encoding", options.get("charset"))
    if encoding:
        with suppress(Exception):  # Spark 3.5 and serverless platforms do without it
            files.spark.conf.set("spark.sql.legacy.javaCharsets", "true")  # or Spark 4 refuses windows-1252
    schema, whole = _infer(files, options.get("multiline", "").lower(), encoding)
    reader = files.reader("json").option("multiLine", whole).option("mode", "FAILFAST")
    frame = reader.schema(schema).load(files.pattern)
    absent = _absent(frame, roles, optional)
    lists = [field.name for field in schema if _is_list_of_rows(field.dataType)]
    if lists and 0 < len(absent) == sum(role != DERIVED for role in roles.values()):
        raise InputError(
            f"{files.name} has its rows under the key {lists[0]!r}; take them out, as with jq -c '.{lists[0]}[]'"
        )
    for name in absent:
        console.log(f"No row of {files.name} has the key {name!r}, so it is missing in all of them")
        dtype = "array<double>" if roles[name] == "features" else "double" if is_numeric(roles[name]) else "string"
        frame = frame.withColumn(name, F.lit(None).cast(dtype))
    return _with_numbers(frame, [name for name, role in roles.items() if is_numeric(role)])


def _infer(files: FileSet, asked: str, encoding: str | None) -> tuple[T.StructType, bool]:
    """The schema, and whether each file is one JSON value. `asked` is the user's `multiLine`."""

    def schema_of(whole: bool) -> T.StructType:
        if whole:
            _check_documents(files, encoding or "utf-8-sig")
        return files.load(files.reader("json").option("multiLine", whole).option("mode", "PERMISSIVE")).schema

    size = F.col("length") * F.when(F.col("path").rlike(r"\.(gz|bz2|zst)$"), _COMPRESSION).otherwise(1)
    if not (largest := files.listing.select("path", size.alias("size")).orderBy(F.desc("size")).first()):
        raise NoRows(files.name)
    uri, small = unquote(largest["path"]), largest["size"] <= _LARGEST_DOCUMENT
    # A line could be the whole file, so this reads only as far as the first brace.
    start = files.spark.read.option("lineSep", "{").text(literal(uri)).select(F.substring("value", 1, 200)).first()
    lead = (start[0] if start else "").lstrip("\ufeff \t\r\n")
    if lead.startswith("[") and not small and not asked:
        limit = _LARGEST_DOCUMENT // MB // (_COMPRESSION if codec_of(uri) else 1)
        raise InputError(
            f"{shown(uri)} is one JSON array, which Spark must hold in memory whole, and it is larger than "
            f"{limit} MB; convert it to JSON Lines, as with "
            "jq -c '.[]', or give Spark more memory and pass --read-option multiLine=true"
        )
    whole = asked == "true" or (not asked and lead.startswith("[") and "\n" in lead)
    schema = schema_of(whole)
    if _CORRUPT in schema.names and not (whole or asked) and small:
        try:
            schema, whole = schema_of(True), True
        except InputError:
            if lead.startswith("["):
                raise
    if _CORRUPT in schema.names:
        raise _corrupt(files, whole)
    if not {field.name for field in schema} - {key.name for key in files.keys}:
        raise NoRows(files.name)
    return schema, whole


def _check_documents(files: FileSet, encoding: str) -> None:
    """Spark reads the first JSON value of a file, and drops in silence whatever follows it."""

    def check(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        for batch in batches:
            for path, content in zip(*batch.columns, strict=True):
                check_document(*source_of(path.as_py(), content.as_py()), encoding)
        return iter(())

    with input_errors():
        map_in_arrow(files.listing.select("path", files.content.alias("content")), check, "none int").collect()


def _corrupt(files: FileSet, whole: bool) -> InputError:
    lines = files.spark.read.text(files.pattern).select("value", F.input_file_name())
    bad = None if whole else lines.where("trim(value) != '' AND json_object_keys(value) IS NULL").first()
    if bad:
        return InputError(
            f"the line of {shown(unquote(bad[1]))} that starts {bad[0][:60]!r} is not a JSON object; "
            "correct it, and write one object on each line, or one array in each file"
        )
    return InputError(
        f"{files.name} is not JSON in the stated encoding; correct it, or pass --read-option encoding=NAME"
    )


def _absent(frame: DataFrame, roles: Mapping[str, str], optional: Sequence[str]) -> list[str]:
    def is_there(name: str) -> bool:
        """A key that is null in every row is typed as text, whatever it would have held."""
        parts = name.casefold().split(".")
        dtype: T.DataType = schema
        while parts and isinstance(dtype, T.StructType):
            fields = {field.name.casefold(): field.dataType for field in dtype}
            if not (size := next((n for n in range(len(parts), 0, -1) if ".".join(parts[:n]) in fields), 0)):
                return False
            dtype, parts = fields[".".join(parts[:size])], parts[size:]
        return not parts or dtype != T.StringType()

    schema = frame.schema
    supplied = any(role == DERIVED and is_there(name) for name, role in roles.items())
    passed_over = (DERIVED, MENTIONED) if supplied else (DERIVED,)
    return [name for name in optional if roles[name] not in passed_over and not is_there(name)]


def _is_list_of_rows(dtype: T.DataType) -> bool:
    return isinstance(dtype, T.ArrayType) and isinstance(dtype.elementType, T.StructType)


def _with_numbers(frame: DataFrame, names: list[str]) -> DataFrame:
    """Numbers in quotes are numbers. Any other text in a numeric column is an error."""
    casts = {}
    for (field, sql), name in zip(resolve(frame, names), names, strict=True):
        if field.dataType == T.StringType():
            message = " has '", F.expr(str(sql)), f"' in the numeric column {name!r}; write null or a number"
            casts[field.name] = strict_cast(str(sql), "double", F.input_file_name(), *message)
    return frame.withColumns(casts) if casts else frame
