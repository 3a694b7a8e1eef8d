"""Iceberg's snapshots, schemas and names. These also run on Spark 3.5, whose reader pins a snapshot differently."""

import pyarrow.parquet as pq
import pytest

from spark_nb.app.io.snapshots import read_iceberg
from spark_nb.errors import InputError
from spark_nb.spark.errors import input_errors
from tests.helpers import TICKETS

pytestmark = pytest.mark.iceberg


def test_a_run_does_not_see_a_later_commit(spark):
    spark.sql("CREATE TABLE ice.db.busy USING iceberg AS SELECT 1 AS n")
    frame, facts = read_iceberg(spark, "ice.db.busy", {})
    spark.sql("INSERT INTO ice.db.busy VALUES (2)")
    assert frame.collect() == [(1,)]
    assert read_iceberg(spark, "ice.db.busy", {"versionAsOf": str(facts["snapshot_id"])})[0].collect() == [(1,)]


def test_a_column_that_was_dropped_and_added_again_is_null(spark):
    spark.sql("CREATE TABLE ice.db.changed USING iceberg AS SELECT 1 AS n, 'secret' AS ssn")
    spark.sql("ALTER TABLE ice.db.changed DROP COLUMN ssn")
    spark.sql("ALTER TABLE ice.db.changed ADD COLUMN ssn string")
    frame, _ = read_iceberg(spark, "ice.db.changed", {})
    assert frame.collect() == [(1, None)]
    spark.sql("INSERT INTO ice.db.changed VALUES (2, 'new')")
    with pytest.raises(InputError, match="got a new snapshot"), input_errors():
        frame.select("n").collect()


def test_an_input_has_its_current_schema_under_a_one_part_name(nb, spark, model, tmp_path, request):
    rows = spark.read.parquet(str(TICKETS)).selectExpr("*", "'secret' AS ssn").withColumnRenamed("subject", "title")
    rows.writeTo("ice.db.people").create()
    request.addfinalizer(lambda: spark.sql("USE spark_catalog.default"))
    spark.sql("USE ice.db")
    spark.sql("ALTER TABLE people DROP COLUMN ssn")
    spark.sql("ALTER TABLE people RENAME COLUMN title TO subject")
    score = ["score", "--input", "table:people", "--model", model, "--output"]
    assert nb.ok(*score, tmp_path / "out")["missing_cells"].keys() == {"order_value"}
    assert pq.read_table(tmp_path / "out").column_names[:-4] == pq.read_schema(TICKETS).names
    nb.ok(*score, "table:people_scores")  # unpartitioned, so its one file holds every day
    nb.ok(*score, "table:people_scores", "--partition", "day=2026-01-30", "--where", "id % 2 = 0")
    assert spark.table("people_scores").count() == 1250


def test_a_dropped_column_is_not_written(nb, spark, model, tmp_path):
    spark.read.parquet(str(TICKETS)).selectExpr("*", "'secret' AS ssn").writeTo("ice.db.customers").create()
    spark.sql("ALTER TABLE ice.db.customers DROP COLUMN ssn")
    nb.ok("score", "--input", "table:ice.db.customers", "--model", model, "--output", tmp_path / "out")
    assert "ssn" not in pq.read_table(tmp_path / "out").column_names


def test_an_iceberg_catalog_gets_no_table_of_plain_files(nb, spark, model):
    score = ["score", "--input", TICKETS, "--model", model, "--output", "table:ice.db.plain"]
    assert "Iceberg catalog" in nb.refused(*score, "--output-format", "parquet")
    assert not spark.catalog.tableExists("ice.db.plain")


def test_a_table_on_storage_that_hadoop_cannot_reach(nb, spark, model):
    spark.sql("CREATE NAMESPACE mem.db")
    spark.read.parquet(str(TICKETS)).writeTo("mem.db.rows").create()
    score = ["score", "--input", "table:mem.db.rows", "--model", model, "--output", "table:mem.db.scores"]
    for day in ("29", "30"):
        nb.ok(*score, "--partition", f"day=2026-01-{day}")
    assert spark.table("mem.db.scores").count() == 1000
