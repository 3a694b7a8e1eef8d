"""The columns that settings name (top-level, nested or derived), checked and made fit to cross into Python."""

import secrets
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import pyarrow as pa
from pyspark.errors import AnalysisException, ParseException, PySparkException
from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F
from pyspark.sql import types as T

from spark_nb.core import derived
from spark_nb.core.columns.labels import LABEL_TYPES
from spark_nb.core.columns.schema import check_type, column_uses, locate, locate_paths, no_fields
from spark_nb.core.spec import Spec
from spark_nb.errors import InputError
from spark_nb.spark import compat
from spark_nb.spark.compat.time_zone import expression_in_utc
from spark_nb.spark.quoting import sql_column, sql_field

# A reader leaves this in a column's metadata: the paths in the column that it could not read, each with the cause.
UNREADABLE = "spark_nb.unreadable"


def scratch_column() -> str:
    """A name that no user's column has, and that needs no quoting."""
    return f"scratch_{secrets.token_hex(8)}"


class Resolved(NamedTuple):
    field: T.StructField  # a nested one is named by its whole path
    expression: str | Column  # a text is SQL

    @property
    def column(self) -> Column:
        return F.expr(self.expression) if isinstance(self.expression, str) else self.expression

    @property
    def is_top_level(self) -> bool:
        """Whether it is one of the DataFrame's own columns, and neither nested nor derived."""
        return isinstance(self.expression, str) and self.expression == sql_column(self.field.name)


def resolve(
    frame: DataFrame, names: Iterable[str], spec: Spec | None = None, fix: str = "do without it, or rewrite the files"
) -> list[Resolved]:
    """What each name means: a derived column of `spec`, a top-level column, or a dotted path into one.

    `fix` ends the error about a column that the reader could not read.
    """
    names, schema = list(names), frame.schema
    definitions = derived.parse_definitions(spec.derive if spec else ())
    stored = [name for name in names if name.casefold() not in definitions]
    found = {}
    for name, (index, rest) in zip(stored, locate_paths(stored, schema.names), strict=True):
        found[name] = _descend(schema.fields[index], name, rest)
        _check_readable(schema.fields[index], found[name].field.name, fix)
    return [found.get(name) or _derive(frame, schema, definitions[name.casefold()], fix) for name in names]


def _descend(field: T.StructField, path: str, rest: str) -> Resolved:
    """Spark reads only the chosen field of a struct from Parquet."""
    sql = sql_column(field.name)
    while rest:
        dtype = field.dataType
        if isinstance(dtype, T.StructType):
            ((index, rest),) = locate_paths([rest], dtype.names, f"the struct {field.name!r}")
            inner = dtype.fields[index]
            sql = sql_field(sql, inner.name)
        elif isinstance(dtype, T.MapType):
            goes_on = isinstance(dtype.valueType, T.StructType | T.MapType)
            key, _, rest = rest.partition(".") if goes_on else (rest, "", "")
            inner = T.StructField(key, dtype.valueType)
            sql += f"[try_cast(string(X'{key.encode().hex()}') AS {dtype.keyType.simpleString()})]"
        elif isinstance(dtype, T.NullType):
            inner, rest = T.StructField(rest, dtype), ""
        else:
            raise no_fields(path, rest, dtype.simpleString())
        field = T.StructField(f"{field.name}.{inner.name}", inner.dataType, metadata=inner.metadata)
    return Resolved(field, sql)


def _check_readable(top: T.StructField, path: str, fix: str) -> None:
    wanted = f"{path.casefold()}."
    for unreadable, cause in top.metadata.get(UNREADABLE, {}).items():
        if wanted.startswith(other := f"{unreadable.casefold()}.") or other.startswith(wanted):
            raise InputError(f"{cause}; {fix}")


def _derive(frame: DataFrame, schema: T.StructType, definition: derived.Definition, fix: str) -> Resolved:
    name, fields = definition.name, {field.name.casefold(): field for field in schema}
    absent = [path[0] for path in definition.references if path[0].casefold() not in fields]
    if absent and name.casefold() in fields:  # the input brings the value in place of what it is computed from
        return resolve(frame, [name], fix=fix)[0]
    for path in definition.references:
        if path[0] not in absent:
            _check_readable(fields[path[0].casefold()], ".".join(path), fix)
    try:
        locate([column for column in absent if column.casefold() == "user"], schema.names)  # or it is a function
        column = expression_in_utc(frame, definition)
        dtype = frame.select(column).schema.fields[0].dataType
    except (AnalysisException, ParseException) as error:
        if "UNRESOLVED_COLUMN" in str(error):
            locate(absent, schema.names)
        cause = str(error).strip().partition("\n")[0].partition(" SQLSTATE")[0].rstrip(". ;")
        raise InputError(f"cannot derive {name}={definition.sql}: {cause}; correct the expression") from None
    return Resolved(T.StructField(name, dtype), column)


class InputColumns(NamedTuple):
    names: list[str]  # as the spec has them
    resolved: list[Resolved]

    @classmethod
    def of(cls, frame: DataFrame, spec: Spec, *extra: str) -> "InputColumns":
        """The feature columns, after the `label` and `weight` columns where asked for."""
        uses = column_uses(spec, *extra)
        names = list(dict(uses))
        found = dict(zip(names, resolve(frame, names, spec), strict=True))
        for name, role in uses:
            dtype = found[name].field.dataType
            check_type(name, role, arrow_type(dtype), dtype.simpleString(), spec)
        return cls(names, list(found.values()))

    @property
    def fields(self) -> list[T.StructField]:
        """Their types. A field's name need not be a column of the DataFrame, so select with `columns`."""
        return [one.field for one in self.resolved]

    @property
    def label_type(self) -> str:
        dtype = self.resolved[0].field.dataType
        name = "bigint" if isinstance(dtype, T.DecimalType) else dtype.simpleString()
        return name if name in LABEL_TYPES else "string"

    def columns(self) -> list[Column]:
        return [_crossing(one.column, one.field.dataType) for one in self.resolved]

    @property
    def sql(self) -> list[str] | None:
        """The same as SQL, if all are stored and plain. That saves calls into the JVM for each column."""
        plain = [sql for field, sql in self.resolved if isinstance(sql, str) and not _is_vector(field.dataType)]
        return plain if len(plain) == len(self.resolved) else None

    def take(self, indices: Sequence[int]) -> "InputColumns":
        return InputColumns([self.names[index] for index in indices], [self.resolved[index] for index in indices])

    @property
    def types(self) -> list[T.DataType]:
        """Those of `columns`."""
        return [_unwrapped(f.dataType) for f in self.fields]

    def select(self, frame: DataFrame, *more: Column) -> DataFrame:
        """These columns alone. They are named by position, because `mapInArrow` trips over odd names."""
        narrow = frame.select(*self.columns(), *more) if more or (sql := self.sql) is None else frame.selectExpr(*sql)
        return narrow.toDF(*(f"c{index}" for index in range(len(self.resolved) + len(more))))


def spelled_as_in_python(dtype: T.DataType) -> bool:
    """Whether a cast to string gives a category the text that the core gives it."""
    return dtype == T.StringType() or isinstance(dtype, T.IntegralType | T.BooleanType)


def _is_vector(dtype: T.DataType) -> bool:
    """By its name, because importing pyspark.ml would slow the start of every worker that loads this module."""
    return (type(dtype).__module__, type(dtype).__name__) == ("pyspark.ml.linalg", "VectorUDT")


def _unwrapped(dtype: T.DataType) -> T.DataType:
    return dtype.sqlType() if isinstance(dtype, T.UserDefinedType) and _is_vector(dtype) else dtype


def _crossing(column: Column, dtype: T.DataType) -> Column:
    return F.unwrap_udt(column) if _is_vector(dtype) else column


def arrow_type(dtype: T.DataType) -> pa.DataType | None:
    dtype = _unwrapped(dtype)
    try:
        return None if isinstance(dtype, T.UserDefinedType) else compat.to_arrow_type(dtype)
    except (PySparkException, TypeError):
        return None
