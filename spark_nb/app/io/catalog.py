"""What Spark's catalog says about a table."""

import re
from typing import NamedTuple

from pyspark.sql import SparkSession

from spark_nb.app.io.paths import TABLE
from spark_nb.errors import InputError
from spark_nb.spark.schema import quoted

_PART = r"`(?:[^`]|``)+`|[^.`\s]+"


class TableInfo(NamedTuple):
    provider: str  # delta, iceberg, hive, parquet, orc, ...; empty for a view
    location: str
    details: dict[str, str]


def table_name(argument: str) -> str:
    """The name after `table:`, with each part quoted, so that it can only ever be a name in SQL."""
    name = argument.removeprefix(TABLE)
    if not re.fullmatch(rf"(?:{_PART})(?:\.(?:{_PART}))*", name):
        raise InputError(f"{argument!r} does not name a table; write table:catalog.database.name")
    return ".".join(part if part.startswith("`") else quoted(part) for part in re.findall(_PART, name))


def describe(spark: SparkSession, name: str, partition: str = "") -> TableInfo:
    rows = [(row[0], row[1]) for row in spark.sql(f"DESCRIBE TABLE EXTENDED {name} {partition}").collect()]
    start = next((at for at, (key, _) in enumerate(rows) if key.startswith("# Detailed")), len(rows))
    details = dict(reversed(rows[start:]))  # a partition's entries come before its table's
    return TableInfo(details.get("Provider", "").lower(), details.get("Location", ""), details)


def check_delta(spark: SparkSession, path: str) -> None:
    if "delta" not in (spark.conf.get("spark.sql.catalog.spark_catalog", "") or "").lower():
        raise InputError(
            f"{path} is a Delta table, and Delta is not set up in this session; add its jars, and set "
            "spark.sql.extensions and spark.sql.catalog.spark_catalog"
        )


def in_iceberg_catalog(spark: SparkSession, name: str) -> bool:
    first = re.findall(_PART, name)[0].strip("`")
    for candidate in (first, spark.catalog.currentCatalog()):
        if implementation := spark.conf.get(f"spark.sql.catalog.{candidate}", None):
            return implementation.endswith("iceberg.spark.SparkCatalog")
    return False
