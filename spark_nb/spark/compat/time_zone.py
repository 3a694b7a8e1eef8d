"""Evaluates a derived column in UTC, whatever the session's time zone, and without changing the session."""

import re
from contextlib import suppress
from functools import cache, lru_cache
from typing import Any

from pyspark.errors import PySparkException
from pyspark.sql import Column, DataFrame, SparkSession
from pyspark.sql import functions as F
from pyspark.sql import types as T

from spark_nb.core.derived import Definition, parse_definitions
from spark_nb.core.derived.functions import ZONED
from spark_nb.errors import InputError
from spark_nb.spark.compat import is_connect

_ZONE = "spark.sql.session.timeZone"
_UTC = re.compile(r"(?:Etc/)?(?:UTC|GMT|Z)|\+00:00")
_FIELD_OF_COLUMN = re.compile(
    r"""(?:'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*"|`[^`]*`)|\b(?P<field>year|quarter|month|weekofyear|day|dayofmonth"""
    r"|dayofweek|weekday|dayofyear|hour|minute|second|date|to_date)\s*\(\s*(?P<column>(?:[\w.]|`[^`]*`)+)\s*\)",
    re.IGNORECASE,
)


def expression_in_utc(frame: DataFrame, definition: Definition) -> Column:
    """The column can be used on `frame`, and on any DataFrame that keeps its columns."""
    if not is_connect(frame.sparkSession):
        from py4j.protocol import Py4JError

        with suppress(Py4JError, TypeError, AttributeError):
            return _analysed_in_utc(frame, f"({definition.sql})")
    return F.expr(f"({_portable(frame, definition)})")


@lru_cache(maxsize=1)
def _utc_session(spark: SparkSession) -> Any:
    """A new session has none of the user's temporary functions or variables, which could stand in for built-in ones."""
    session = spark._jsparkSession.newSession()
    session.conf().set(_ZONE, "UTC")
    return session


def _analysed_in_utc(frame: DataFrame, sql: str) -> Column:
    """Spark's analyser writes the time zone into each expression, which then keeps it in any other plan."""
    spark: Any = frame.sparkSession
    package, since_4 = spark._jvm.org.apache.spark.sql, not spark.version.startswith("3.")
    rows = (package.classic if since_4 else package).Dataset.ofRows(
        _utc_session(spark), frame._jdf.queryExecution().analyzed()
    )
    plan = rows.selectExpr(spark._jvm.PythonUtils.toSeq([f"{sql} AS value"])).queryExecution().analyzed()
    expression = plan.projectList().head().child()
    return Column(package.classic.ExpressionUtils.column(expression) if since_4 else package.Column(expression))


def _portable(frame: DataFrame, definition: Definition) -> str:
    """With the public API alone, a field of a timestamp is taken from its UTC wall clock, and no more can be done."""

    @cache
    def type_of(column: str | None) -> T.DataType:
        with suppress(PySparkException):  # it may be a lambda's variable
            return frame.selectExpr(column).schema.fields[0].dataType if column else T.NullType()
        return T.NullType()

    def has_zone(column: str) -> bool:
        return bool(re.search(r"\btimestamp\b", type_of(column).simpleString()))

    def rewrite(found: re.Match[str]) -> str:
        if not isinstance(type_of(found["column"]), T.TimestampType):
            return found[0]
        micros = f"unix_micros({found['column']})"
        return f"{found['field']}(timestamp_ntz'1970-01-01' + {micros} * INTERVAL '0.000001' SECOND)"

    def blank(found: re.Match[str]) -> str:
        is_safe = isinstance(type_of(found["column"]), T.TimestampType | T.TimestampNTZType | T.DateType)
        return "0" if is_safe else found[0]

    (rest,) = parse_definitions((f"{definition.name}={_FIELD_OF_COLUMN.sub(blank, definition.sql)}",)).values()
    columns = (".".join(f"`{name.replace('`', '``')}`" for name in path) for path in rest.references)
    casts = re.search(r"(?:\bas\s+|::\s*)timestamp(?:_ltz)?\b|\btimestamp(?:_ltz)?\s*['\"]", rest.sql, re.IGNORECASE)
    if rest.functions & ZONED or casts or any(map(has_zone, columns)):
        zone = frame.sparkSession.sql("SELECT current_timezone()").collect()[0][0]
        if not _UTC.fullmatch(zone):
            raise InputError(
                f"the derived column {definition.name!r} is computed in UTC, and over Spark Connect its SQL would "
                f"follow the session's time zone, {zone}; set {_ZONE}=UTC"
            )
    return _FIELD_OF_COLUMN.sub(rewrite, definition.sql)
