"""What Spark's catalog says about a table, and the pieces of the SQL that changes one."""

import re
import secrets
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from typing import NamedTuple

from pyspark.errors import AnalysisException
from pyspark.sql import DataFrame, SparkSession

from spark_nb.app.io.paths import TABLE, real_paths
from spark_nb.errors import InputError
from spark_nb.spark.errors import first_line
from spark_nb.spark.quoting import sql_name

_PART = r"`(?:[^`]|``)+`|[^.`\s]+"
_SESSION = "spark_catalog"
_CATALOG_CLASSES = {"delta": "delta|databricks|unity", "iceberg": "iceberg|databricks"}


class TableInfo(NamedTuple):
    provider: str  # delta, iceberg, hive, parquet, orc, ...; empty for a view
    location: str
    details: dict[str, str]

    @property
    def path(self) -> str:
        """The location in the form in which paths are compared."""
        return next(real_paths([self.location])) if self.location else ""


def table_name(argument: str) -> str:
    """The name after `table:`, with each part quoted, so that it can only ever be a name in SQL."""
    name = argument.removeprefix(TABLE)
    if not re.fullmatch(rf"(?:{_PART})(?:\.(?:{_PART}))*", name):
        raise InputError(f"{argument!r} does not name a table; write table:catalog.database.name")
    parts = (part[1:-1].replace("``", "`") if part.startswith("`") else part for part in re.findall(_PART, name))
    return ".".join(map(sql_name, parts))


def describe(spark: SparkSession, name: str, partition: str = "") -> TableInfo:
    rows = [(row[0], row[1]) for row in spark.sql(f"DESCRIBE TABLE EXTENDED {name} {partition}").collect()]
    start = next((at for at, (key, _) in enumerate(rows) if key.startswith("# Detailed")), len(rows))
    details = dict(reversed(rows[start:]))  # a partition's entries come before its table's
    return TableInfo(details.get("Provider", "").lower(), details.get("Location", ""), details)


def qualified(spark: SparkSession, name: str) -> str:
    """A one-part name with the catalog and namespace of the last USE, so that a metadata table can follow it."""
    if len(re.findall(_PART, name)) > 1:
        return name
    current, namespace = spark.sql("SHOW CURRENT NAMESPACE").collect()[0]  # the namespace comes quoted
    return ".".join(filter(None, [sql_name(current), namespace, name]))


def check_session_has(spark: SparkSession, format: str, table: str) -> None:
    """Refuse a Delta or Iceberg table if the session's own catalog is known to lack that format."""
    implementation = _setting(spark, f"spark.sql.catalog.{_SESSION}")
    if implementation is not None and not re.search(_CATALOG_CLASSES[format], implementation.lower()):
        raise InputError(
            f"the table {table} needs {format.title()}, which is not set up in this session's catalog; add its jars, "
            f"and set spark.sql.extensions and spark.sql.catalog.{_SESSION}"
        )


def format_of_new_table(spark: SparkSession, name: str, asked: str | None) -> str:
    """An Iceberg catalog accepts any format and then makes an Iceberg table, so it is not left to refuse one."""
    first, *rest = (part.strip("`") for part in re.findall(_PART, name))
    implementation = _setting(spark, f"spark.sql.catalog.{first}")
    is_catalog = rest and (first == _SESSION or implementation or (implementation is None and len(rest) > 1))
    catalog = first if is_catalog else spark.catalog.currentCatalog()
    if (_setting(spark, f"spark.sql.catalog.{catalog}") or "").endswith("iceberg.spark.SparkCatalog"):
        if asked not in (None, "iceberg"):
            raise InputError(f"a table in an Iceberg catalog cannot be in {asked} format; drop --output-format")
        return "iceberg"
    if asked not in (None, "parquet", "orc", *_CATALOG_CLASSES):
        raise InputError(f"a table cannot be in {asked} format; write to a path, or drop --output-format")
    if asked in _CATALOG_CLASSES and catalog == _SESSION:
        check_session_has(spark, asked, name)
    return asked or "parquet"


@contextmanager
def creating(name: str) -> Iterator[None]:
    """The catalog's refusal of a new table, such as for a database that does not exist, is the user's to correct."""
    try:
        yield
    except AnalysisException as error:
        raise InputError(f"cannot create {name}: {first_line(error)}; check --output and --keep") from None


@contextmanager
def temporary_view(frame: DataFrame) -> Iterator[str]:
    frame.createTempView(name := f"spark_nb_{secrets.token_hex(8)}")
    try:
        yield name
    finally:
        frame.sparkSession.catalog.dropTempView(name)


@contextmanager
def session_settings(spark: SparkSession, settings: Mapping[str, str]) -> Iterator[bool]:
    """Change the session's settings for a while. The value is False if the platform refused."""
    with ExitStack() as restore:
        try:
            for key, value in settings.items():
                before = spark.conf.get(key, None)
                spark.conf.set(key, value)
                if before is None:
                    restore.callback(spark.conf.unset, key)
                else:
                    restore.callback(spark.conf.set, key, before)
            applied = all(spark.conf.get(key).lower() == value.lower() for key, value in settings.items())  # type: ignore[union-attr]
        except Exception:
            applied = False
        yield applied


def _setting(spark: SparkSession, key: str) -> str | None:
    """The value, "" if it is not set, or None on a platform that hides its settings."""
    try:
        return spark.conf.get(key, None) or ""
    except Exception:
        return None
