"""Delta, Iceberg and Hive: train from a table, score a partition into another, rerun, and compare."""

import pyarrow.parquet as pq
import pytest
from chispa import assert_df_equality

import spark_nb
from tests.helpers import TICKET_FLAGS, TICKET_SETTINGS, TICKETS, assert_same_scores, fit

TABLE = pq.read_table(TICKETS)


@pytest.mark.parametrize(
    ("kind", "name", "version"),
    [("delta", "delta_", "version"), ("iceberg", "ice.db.", "snapshot_id"), ("hive", "hive_", None)],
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
    assert "overlaps" in nb.refused(*score, "--output", f"table:{name}rows", "--partition", "day=2026-01-30")


def test_a_delta_path_as_output(nb, spark, model, tmp_path):
    score = ["score", "--input", TICKETS, "--model", model, "--output", tmp_path / "out"]
    nb.ok(*score, "--output-format", "delta")
    nb.ok(*score, "--where", "id < 10", "--overwrite")
    assert spark.read.format("delta").load(str(tmp_path / "out")).count() == 10


def test_a_table_that_hive_made_as_output(nb, spark, model):
    columns = "confidence double, id bigint, predicted_label string, probabilities map<string, double>, model_id string"
    spark.sql(f"CREATE TABLE made_by_hive ({columns}) PARTITIONED BY (day string) STORED AS ORC")
    score = ["score", "--input", TICKETS, "--model", model, "--output", "table:made_by_hive", "--partition"]
    assert "absent" in nb.refused(*score, "day=2026-01-29")
    for _ in range(2):
        nb.ok(*score, "day=2026-01-29", "--keep", "id")
    found = spark.sql("SELECT day, count(*), count(DISTINCT id) FROM made_by_hive WHERE confidence > 0 GROUP BY day")
    assert found.collect() == [("2026-01-29", 500, 500)]
