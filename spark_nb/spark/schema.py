"""A DataFrame's columns, checked against their roles and made fit to cross into Python."""

from typing import NamedTuple

import pyarrow as pa
from pyspark.errors import PySparkException
from pyspark.ml.linalg import VectorUDT
from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F
from pyspark.sql import types as T

from spark_nb.core.columns.labels import LABEL_TYPES
from spark_nb.core.columns.schema import check_type, locate, roles
from spark_nb.core.spec import Spec
from spark_nb.spark import compat


def quoted(name: str) -> str:
    """A name as SQL, in which dots and backticks are plain characters."""
    return "`" + name.replace("`", "``") + "`"


class InputColumns(NamedTuple):
    names: list[str]  # as the spec has them
    fields: list[T.StructField]  # as the DataFrame has them

    @classmethod
    def of(cls, frame: DataFrame, spec: Spec, *extra: str) -> "InputColumns":
        """The feature columns, after the `label` and `weight` columns where asked for."""
        wanted, schema = roles(spec, *extra), frame.schema
        fields = [schema.fields[index] for index in locate(wanted, schema.names)]
        for (name, role), field in zip(wanted.items(), fields, strict=True):
            check_type(name, role, arrow_type(field.dataType), field.dataType.simpleString(), spec)
        return cls(list(wanted), fields)

    @property
    def label_type(self) -> str:
        name = self.fields[0].dataType.simpleString()
        return name if name in LABEL_TYPES else "string"

    def columns(self) -> list[Column]:
        return [_crossing(F.col(quoted(field.name)), field.dataType) for field in self.fields]

    @property
    def types(self) -> list[T.DataType]:
        """Those of `columns`."""
        return [VectorUDT.sqlType() if isinstance(f.dataType, VectorUDT) else f.dataType for f in self.fields]

    def select(self, frame: DataFrame, *more: Column) -> DataFrame:
        """These columns alone. They are named by position, because `mapInArrow` trips over odd names."""
        if more or any(isinstance(field.dataType, VectorUDT) for field in self.fields):
            narrow = frame.select(*self.columns(), *more)
        else:  # the same, without a call into the JVM for each of thousands of columns
            narrow = frame.selectExpr(*(quoted(field.name) for field in self.fields))
        return narrow.toDF(*(f"c{index}" for index in range(len(self.fields) + len(more))))


def spelled_as_in_python(dtype: T.DataType) -> bool:
    """Whether a cast to string gives a category the text that the core gives it."""
    return dtype == T.StringType() or isinstance(dtype, T.IntegralType | T.BooleanType)


def _crossing(column: Column, dtype: T.DataType) -> Column:
    return F.unwrap_udt(column) if isinstance(dtype, VectorUDT) else column


def arrow_type(dtype: T.DataType) -> pa.DataType | None:
    if isinstance(dtype, VectorUDT):
        dtype = dtype.sqlType()
    try:
        return None if isinstance(dtype, T.UserDefinedType) else compat.to_arrow_type(dtype)
    except (PySparkException, TypeError):
        return None
