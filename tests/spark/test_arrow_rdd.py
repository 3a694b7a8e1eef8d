"""Rows reach Python alike as an RDD of Arrow batches and through `mapInArrow`."""

import os

import pyarrow as pa
import pytest

from spark_nb.app.io.catalog import session_settings
from spark_nb.spark import compat

pytestmark = pytest.mark.classic


def received(frame, batch_rows):
    return pa.Table.from_batches(compat.items(frame, iter, batch_rows).collect())


@pytest.mark.parametrize("large_types", ["false", "true"])
def test_every_type_arrives_with_its_values(spark, large_types):
    cells = [
        "n",
        "string(n)",
        "binary(string(n))",
        "n > 2",
        "float(n)",
        "cast(n AS decimal(9,2))",
        "tinyint(n)",
        "null",
    ]
    cells += ["date_add(date'2026-01-01', n)", "timestamp_seconds(n)", "make_dt_interval(n)", "array(string(n), 'a')"]
    cells += ["timestamp_ntz'2026-01-01' + make_dt_interval(n)", "named_struct('size', n, 'values', array(double(n)))"]
    settings = {"spark.sql.session.timeZone": "Asia/Tokyo", "spark.sql.execution.arrow.useLargeVarTypes": large_types}
    with session_settings(spark, settings):
        numbers = spark.range(20).selectExpr("int(nullif(id % 7, 3)) AS n")
        frame = numbers.selectExpr(*(f"{sql} AS x{i}" for i, sql in enumerate(cells)))
        found = received(frame, 4)
        assert found.to_pylist() == received(frame, None).to_pylist()
    assert max(map(len, found.to_batches())) == 4


def test_the_sessions_settings_reach_the_executors_and_stay_as_they_are(spark):
    settings = {"spark.sql.mapKeyDedupPolicy": "LAST_WIN", "spark.sql.legacy.timeParserPolicy": "LEGACY"}
    with session_settings(spark, settings):
        last, day = "map_values(map(id, 1, id, 2))[0]", "day(to_date(concat('2026-1-', id), 'yyyy-MM-dd'))"
        table = received(spark.range(1, 3).selectExpr(f"{last} AS last", f"{day} AS day"), 2)
        assert table.to_pydict() == {"last": [2, 2], "day": [1, 2]}
    assert spark.conf.get("spark.sql.execution.arrow.maxRecordsPerBatch") == "10000"
    assert spark.sparkContext.parallelize([0], 1).map(lambda _: os.getenv("SPARK_SIMPLIFIED_TRACEBACK")).first() is None


def test_a_spark_that_hides_its_internals_takes_the_public_way(spark, monkeypatch):
    monkeypatch.setattr("spark_nb.spark.compat.arrow_rdd.NoOpSerializer", None)
    assert received(spark.range(9, numPartitions=1), 4).to_batches()[0]["id"].to_pylist() == list(range(9))
