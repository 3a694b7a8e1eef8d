"""Scheduled scoring into plain files."""

import os

import pytest
from chispa import assert_df_equality

from tests.helpers import TICKETS


def files_of(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.mark.parametrize("kind", ["parquet", "orc"])
def test_a_run_replaces_exactly_its_slice(nb, spark, model, tmp_path, kind):
    source, output = tmp_path / "in", tmp_path / "out"
    spark.read.parquet(str(TICKETS)).write.partitionBy("day").format(kind).save(str(source))
    score = ["score", "--input", source, "--model", model, "--output", output, "--top-k", "1", "--partition"]

    def table():
        frame = spark.read.format(kind).load(str(output)).drop("probabilities")
        return spark.createDataFrame(frame.collect(), frame.schema)

    nb.ok(*score, "day=2026-01-29", "--output-format", kind)
    other = files_of(output)
    assert nb.ok(*score, "day=2026-01-30")["input"]["partition"] == "day=2026-01-30"
    first = table()
    nb.ok(*score, "DAY=2026-1-30")
    assert "has no rows" in nb.refused(*score, "day=2026-01-30", "--where", "id < 0")
    assert_df_equality(table(), first, ignore_row_order=True)
    assert first.count() == 1000
    nb.ok(*score, "day=2026-01-30", "--where", "id < 0", "--allow-empty")
    assert table().count() == 500
    assert files_of(output / "day=2026-01-29") == other
    assert sorted(os.listdir(output)) == ["day=2026-01-29", "day=2026-01-30"]


def test_a_slice_that_would_spoil_the_table_is_refused(nb, spark, model, tmp_path):
    score = ["score", "--input", TICKETS, "--model", model, "--output", tmp_path / "out"]
    nb.ok(*score, "--partition", "day=2026-01-29", "--partition", "channel=chat")
    before = files_of(tmp_path / "out")
    assert "not partitioned as" in nb.refused(*score, "--partition", "channel=chat")
    assert "name them all" in nb.refused(*score, "--partition", "day=2026-01-29")
    assert "name them all" in nb.refused(*score, "--partition", "day=2026-01-30")
    assert "no value of type date" in nb.refused(*score, "--partition", "day=yesterday")
    spark.read.parquet(str(TICKETS)).withColumnRenamed("id", "n").withColumnRenamed("split", "id").write.parquet(
        str(tmp_path / "in")
    )
    retyped = [
        "score",
        "--input",
        tmp_path / "in",
        *score[3:],
        "--partition",
        "day=2026-01-29",
        "--partition",
        "channel=email",
    ]
    assert "'id' is string in the scores, but bigint" in nb.refused(*retyped)
    assert files_of(tmp_path / "out") == before


@pytest.mark.parametrize("value", ["007", "it's ../a=b"])
def test_a_partition_value_stays_as_written(nb, spark, model, tmp_path, value):
    rows = spark.read.parquet(str(TICKETS)).selectExpr("*", f'if(id < 10, "{value}", "7") AS shop')
    rows.write.partitionBy("shop").parquet(str(tmp_path / "in"))
    report = nb.ok(
        "score",
        "--input",
        tmp_path / "in",
        "--model",
        model,
        "--output",
        tmp_path / "out",
        "--partition",
        f"shop={value}",
    )
    assert report["rows_read"] == 10
    assert set(os.listdir(tmp_path / "out")) == set(os.listdir(tmp_path / "in")) - {
        "shop=7",
        "_SUCCESS",
        "._SUCCESS.crc",
    }


@pytest.mark.parametrize("marker", ["_delta_log/00000000000000000000.json", "metadata/00001-ab.metadata.json"])
def test_a_lake_table_is_never_taken_for_plain_files(nb, spark, model, tmp_path, marker):
    table = tmp_path / "lake" / "table"
    spark.read.parquet(str(TICKETS)).write.partitionBy("day").parquet(str(table))
    (table / marker).parent.mkdir()
    (table / marker).write_text("{}")
    evaluate = ["evaluate", "--model", model, "--format", "parquet", "--input"]
    assert "table" in nb.refused(*evaluate, table)
    for inside in (table / "day=2026-01-29", table / "day=*", tmp_path / "lake" / "*" / "day=2026-01-29"):
        assert "superseded" in nb.refused(*evaluate, inside)
    score = ["score", "--input", TICKETS, "--model", model, "--overwrite", "--output"]
    assert "lies inside" in nb.refused(*score, table / "day=2026-01-29")
    assert "table" in nb.refused(*score, table)
