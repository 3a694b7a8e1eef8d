"""Delta, Iceberg and Hive: train from a table, score a partition into another, rerun, and compare."""

from functools import partial

import pyarrow.parquet as pq
import pytest
from chispa import assert_df_equality
from pyspark.errors import AnalysisException

import spark_nb
from spark_nb.app.io.catalog import describe, session_settings
from tests.helpers import TICKET_FLAGS, TICKET_SETTINGS, TICKETS, assert_same_scores, fit

TABLE = pq.read_table(TICKETS)
SCORES = "id bigint, predicted_label string, confidence double, probabilities map<string, double>, model_id string"
on_iceberg = partial(pytest.param, marks=pytest.mark.iceberg)


@pytest.mark.parametrize(
    ("kind", "name", "version"),
    [("delta", "delta_", "version"), on_iceberg("iceberg", "ice.db.", "snapshot_id"), ("hive", "hive_", None)],
)
def test_a_catalog_table(nb, spark, tmp_path, kind, name, version):
    spark.read.parquet(str(TICKETS)).createOrReplaceTempView("tickets")
    storage = "STORED AS PARQUET" if kind == "hive" else f"USING {kind}"
    spark.conf.set("hive.exec.dynamic.partition.mode", "nonstrict")
    spark.sql(f"CREATE TABLE {name}rows {storage} PARTITIONED BY (day) AS SELECT * FROM tickets")
    if version:  # now the folder holds superseded files
        spark.sql(f"INSERT OVERWRITE {name}rows BY NAME SELECT * FROM tickets")
    source, model = ["--input", f"table:{name}rows"], ["--model", tmp_path / "m"]
    facts = nb.ok("train", *source, *model, *TICKET_FLAGS)["input"]
    assert facts["format"] == kind
    assert not version or facts[version]
    assert_same_scores(spark_nb.load(tmp_path / "m"), fit(TABLE, **TICKET_SETTINGS), TABLE)
    if version:
        location = spark.sql(f"DESCRIBE EXTENDED {name}rows").where("col_name = 'Location'").first()[1]
        by_path = nb.ok("evaluate", "--input", location, *model)
        assert (by_path["rows_read"], by_path["input"][version]) == (1500, facts[version])

    def scores():
        spark.catalog.refreshTable(f"{name}scores")
        frame = spark.table(f"{name}scores").drop("probabilities")
        return spark.createDataFrame(frame.collect(), frame.schema)

    score = ["score", *source, *model, "--output", f"table:{name}scores"]
    nb.ok(*score, "--partition", "day=2026-01-29", *(["--output-format", "delta"] if kind == "delta" else []))
    nb.ok(*score, "--partition", "day=2026-01-30")
    first = scores()
    assert first.count() == 1000
    nb.ok(*score, "--partition", "day=2026-01-30")
    assert "has no rows" in nb.refused(*score, "--partition", "day=2026-01-30", "--where", "id < 0")
    assert "--overwrite" in nb.refused(*score) or kind == "hive"
    assert_df_equality(scores(), first, ignore_row_order=True)
    nb.ok(*score, "--partition", "day=2026-01-30", "--where", "id < 0", "--allow-empty")
    assert_df_equality(scores(), first.where("day = '2026-01-29'"), ignore_row_order=True)
    assert "overlaps" in nb.refused(*score[:-1], f"table:{name}rows", "--partition", "day=2026-01-30")


def test_a_delta_path_as_output(nb, spark, model, tmp_path):
    score = ["score", "--input", TICKETS, "--model", model, "--output", tmp_path / "out"]
    nb.ok(*score, "--output-format", "delta")
    nb.ok(*score, "--where", "id < 10", "--overwrite")
    assert spark.read.format("delta").load(str(tmp_path / "out")).count() == 10


def test_a_variable_in_a_delta_path_is_refused(nb, spark, model, tmp_path):
    odd = tmp_path / "${spark.master}"
    score = ["score", "--input", TICKETS, "--model", model, "--output-format", "delta", "--output"]
    assert "for a variable" in nb.refused(*score, odd)
    assert not odd.exists()
    nb.ok(*score, tmp_path / "plain")
    (tmp_path / "plain").rename(odd)
    assert "for a variable" in nb.refused("evaluate", "--input", odd, "--model", model)


def test_a_table_that_hive_made_as_output(nb, spark, model):
    columns = "confidence double, id bigint, predicted_label string, probabilities map<string, double>, model_id string"
    spark.sql(f"CREATE TABLE made_by_hive ({columns}) PARTITIONED BY (day string) STORED AS ORC")
    score = ["score", "--input", TICKETS, "--model", model, "--output", "table:made_by_hive", "--partition"]
    assert "absent" in nb.refused(*score, "day=2026-01-29")
    for _ in range(2):
        nb.ok(*score, "day=2026-01-29", "--keep", "id")
    found = spark.sql("SELECT day, count(*), count(DISTINCT id) FROM made_by_hive WHERE confidence > 0 GROUP BY day")
    assert found.collect() == [("2026-01-29", 500, 500)]


def counts_by_day(spark, table):
    spark.catalog.refreshTable(table)
    return dict(spark.sql(f"SELECT CAST(day AS string), count(*) FROM {table} GROUP BY 1").collect())


def scoring(model, table):
    return ["score", "--input", TICKETS, "--model", model, "--keep", "id", "day", "--output", f"table:{table}"]


@pytest.mark.parametrize(
    ("table", "layout", "commits"),
    [
        ("filled_delta", "USING delta PARTITIONED BY (day)", "DESCRIBE HISTORY {}"),
        on_iceberg("ice.db.filled", "USING iceberg PARTITIONED BY (day)", "SELECT * FROM {}.snapshots"),
        on_iceberg("ice.db.monthly", "USING iceberg PARTITIONED BY (months(day))", "SELECT * FROM {}.snapshots"),
        ("filled_hive", "USING parquet PARTITIONED BY (day)", None),
    ],
)
def test_a_backfill_replaces_exactly_its_slices(nb, spark, model, table, layout, commits):
    spark.sql(f"CREATE TABLE {table} ({SCORES}, day date) {layout}")
    nb.ok(*scoring(model, table), "--partition", "day=2026-01-29..2026-01-31")
    before = commits and spark.sql(commits.format(table)).count()
    some = "id % 2 = 0 AND day != '2026-01-31'"
    report = nb.ok(*scoring(model, table), "--partition", "day=2026-01-29..2026-02-01", "--where", some)
    assert report["slices_without_rows"] == ["day=2026-01-31", "day=2026-02-01"]
    assert counts_by_day(spark, table) == {"2026-01-29": 250, "2026-01-30": 250, "2026-01-31": 500}
    assert not commits or spark.sql(commits.format(table)).count() == before + 1


@pytest.mark.parametrize(
    "table", ["sales_delta USING delta", on_iceberg("ice.db.sales USING iceberg"), "sales USING parquet"]
)
def test_another_table_is_never_emptied(nb, spark, model, table):
    spark.sql(f"CREATE TABLE {table} AS SELECT date'2026-01-29' AS day, 5 AS amount")
    name = table.split()[0]
    assert "not from an earlier" in nb.refused(
        *scoring(model, name), "--where", "false", "--allow-empty", "--overwrite"
    )
    assert counts_by_day(spark, name) == {"2026-01-29": 1}


def test_a_delta_overwrite_ignores_the_dynamic_mode(nb, spark, model):
    spark.sql(f"CREATE TABLE dynamic ({SCORES}, day date) USING delta PARTITIONED BY (day)")
    nb.ok(*scoring(model, "dynamic"))
    with session_settings(spark, {"spark.sql.sources.partitionOverwriteMode": "dynamic"}):
        nb.ok(*scoring(model, "dynamic"), "--overwrite", "--where", "day = '2026-01-30'")
    assert counts_by_day(spark, "dynamic") == {"2026-01-30": 500}


@pytest.mark.parametrize("storage", ["STORED AS PARQUET", "USING parquet PARTITIONED BY (day)"])
def test_the_statistics_of_a_hive_table_follow_its_rows(nb, spark, model, storage):
    name, partitioned = f"analysed_{len(storage)}", "PARTITIONED" in storage
    one_slice = "PARTITION (day = '2026-01-29')" * partitioned
    spark.sql(f"CREATE TABLE {name} ({SCORES}, day date) {storage}")
    if partitioned:
        spark.sql(f"INSERT INTO {name} {one_slice} VALUES (1, 'a', 1, NULL, 'm')")
        spark.sql(f"ANALYZE TABLE {name} {one_slice} COMPUTE STATISTICS")
    spark.sql(f"ANALYZE TABLE {name} COMPUTE STATISTICS")
    nb.ok(*scoring(model, name), *["--partition", "day=2026-01-29"] * partitioned)
    details = describe(spark, name, one_slice).details
    assert details["Partition " * partitioned + "Statistics"].endswith(", 500 rows" if partitioned else ", 1500 rows")
    assert not partitioned or "rows" not in describe(spark, name).details.get("Statistics", "")


def test_a_table_that_cannot_be_made_gets_one_line(nb, spark, model):
    assert "cannot create" in nb.refused(*scoring(model, "nowhere.scores"))
    assert "needs Iceberg" in nb.refused(*scoring(model, "scores"), "--output-format", "iceberg")


def test_a_damaged_file_of_a_table_is_never_skipped(nb, spark, model, tmp_path):
    spark.read.parquet(str(TICKETS)).write.option("path", str(tmp_path / "t")).saveAsTable("damaged")
    (tmp_path / "t" / "part-9.parquet").write_text("id,subject\n")
    with session_settings(spark, {"spark.sql.files.ignoreCorruptFiles": "true"}):
        assert "part-9.parquet" in nb.refused("evaluate", "--input", "table:damaged", "--model", model)


@pytest.mark.iceberg
def test_a_platform_that_refuses_the_cache_and_the_settings(nb, spark, model, monkeypatch):
    def refuse(*_):
        raise AnalysisException("[NOT_SUPPORTED_WITH_SERVERLESS]")

    spark.sql(f"CREATE TABLE ice.db.serverless ({SCORES}, day date) USING iceberg")
    with monkeypatch.context() as patch:
        patch.setattr(type(spark.range(0)), "persist", refuse)
        real_get = type(spark.conf).get
        patch.setattr(
            type(spark.conf), "get", lambda c, key, *a: (refuse if ".catalog." in key else real_get)(c, key, *a)
        )
        assert nb.ok(*scoring(model, "ice.db.serverless"))["rows_read"] == 1500
        assert "makes iceberg tables" in nb.refused(*scoring(model, "ice.db.unknown"))
    assert spark.table("ice.db.serverless").count() == 1500
    assert not spark.catalog.tableExists("ice.db.unknown")


@pytest.mark.parametrize("name", ["samples", on_iceberg("ice.db.samples")])
def test_a_sample_replaces_only_a_table_of_drawn_rows(nb, spark, model, name):
    sample = ["sample", "--rows", 50, "--model", model, "--overwrite", "--output"]
    for seed in (20260101, 20260102):
        nb.ok(*sample, f"table:{name}", "--seed", seed)
    spark.read.parquet(str(TICKETS)).select(spark.table(name).columns).writeTo(f"{name}_real").create()
    assert "not drawn at random" in nb.refused(*sample, f"table:{name}_real")
    assert spark.table(f"{name}_real").count() == 1500
