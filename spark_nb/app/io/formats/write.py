"""The options and conversions with which rows are written as plain files."""

from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F
from pyspark.sql import types as T

from spark_nb.spark.quoting import quoted

_RFC_4180 = {
    "header": "true",
    "escape": '"',
    "multiLine": "true",
    "ignoreLeadingWhiteSpace": "false",
    "ignoreTrailingWhiteSpace": "false",
}
OPTIONS = {"csv": _RFC_4180, "tsv": _RFC_4180 | {"sep": "\t"}, "json": {"ignoreNullFields": "false"}}
_FORMULA = r"^(?![-+]?\d+(\.\d+)?([eE][-+]?\d+)?$)(?=\s*[-+=@＝＋－＠]|[\t\r])"


def spark_format(kind: str) -> str:
    return "csv" if kind == "tsv" else kind


def prepare_for_format(rows: DataFrame, kind: str) -> DataFrame:
    """For CSV: nested values as JSON, and an apostrophe before any text that a spreadsheet would run."""
    if spark_format(kind) != "csv":
        return rows
    names = ["'" * name.lstrip().startswith(tuple("-+=@")) + name for name in rows.columns]
    return rows.select(*(_flat(F.col(quoted(field.name)), field.dataType) for field in rows.schema)).toDF(*names)


def _flat(column: Column, dtype: T.DataType) -> Column:
    if isinstance(dtype, T.ArrayType | T.MapType | T.StructType):
        return F.to_json(column)
    if isinstance(dtype, T.StringType | T.BinaryType | T.UserDefinedType | T.NullType):
        return F.regexp_replace(column.cast("string"), _FORMULA, "'")
    return column
