"""Parquet files from other tools than Spark."""

import datetime as dt
from decimal import Decimal

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from pyspark.ml.linalg import Vectors

import spark_nb

pytestmark = pytest.mark.usefixtures("spark")
SPAM = {"text": ["cheap prize", "win prize"], "label": ["spam"] * 2}
HAM = {"text": ["team lunch", "lunch notes"], "label": ["ham"] * 2}
CLOCK = pa.array([dt.time(1), None], pa.time64("us"))


def write(folder, first, second, names=("a.parquet", "b.parquet")):
    for name, columns in zip(names, (SPAM | first, HAM | second), strict=True):
        (folder / "in" / name).parent.mkdir(parents=True, exist_ok=True)
        pq.write_table(pa.table(columns), folder / "in" / name)
    return ["--input", folder / "in", "--model", folder / "m"]


def scored(folder):
    return pq.read_table(folder / "out").sort_by("text").to_pydict()


def test_a_column_that_is_not_needed_stops_nothing(nb, tmp_path):
    odd = {"clock": CLOCK, "wide": pa.array([1, 2], pa.decimal256(50))}
    if hasattr(pa, "uuid"):
        odd |= {"uuid": pa.array([b"0" * 16] * 2, pa.uuid()), "half": np.ones(2, "float16")}
    odd["payload"] = pa.StructArray.from_arrays([CLOCK, pa.array(["x", "x"])], ["at", "kind"])
    paths = write(tmp_path, odd | {"note": ["a", "b"]}, odd | {"note": [1.5, 2.5]})
    nb.ok("train", *paths, "--text", "text", "--categorical", "payload.kind")
    row = {"text": "prize", "payload": {"kind": "x"}}
    assert spark_nb.load(tmp_path / "m").predict_proba([row])[0, 1] == pytest.approx(0.75)
    score = ["score", *paths, "--output", tmp_path / "out"]
    assert "--keep" in nb.refused(*score)
    assert "'payload.at' of" in nb.refused(*score, "--keep", "payload")
    assert "'clock' of" in nb.refused(*score, "--keep", "text", "--where", "clock IS NULL")
    message = nb.refused("train", *paths, "--categorical", "note")
    assert all(word in message for word in ("'note'", "a.parquet", "b.parquet", "string", "double"))
    nb.ok(*score, "--keep", "text", "payload.kind")
    assert scored(tmp_path)["predicted_label"] == ["spam", "ham", "ham", "spam"]


def test_types_that_differ_between_files_are_widened(nb, tmp_path):
    first = {"n": [1, 2], "late": [3, 4], "note": ["a", "b"], "tags": [["x"], []], "s": [{"n": 1, "t": "x"}] * 2}
    second = {"N": [0.5, 2.0], "late": pa.nulls(2), "note": pa.nulls(2, pa.float64()), "tags": [[], []]}
    first["price"], second["price"] = [Decimal("1.5")] * 2, [20, 30]
    second |= {"s": [{"t": None, "n": 1.5}] * 2, "added": [True, False]}
    paths = write(tmp_path, first, second, ("zip=007/a [1].parquet", "zip=010/b.parquet"))
    nb.ok("train", *paths, "--text", "text", "--gaussian", "n", "late")
    nb.ok("score", *paths, "--output", tmp_path / "out")
    found = scored(tmp_path)
    assert found["n"] == [1, 2, 0.5, 2]
    assert found["late"] == [3, None, None, 4]
    assert found["note"] == ["a", None, None, "b"]
    assert found["tags"] == [["x"], [], [], []]
    assert found["s"][:2] == [{"n": 1, "t": "x"}, {"n": 1.5, "t": None}]
    assert found["price"] == [1.5, 30, 20, 1.5]
    assert found["added"] == [None, False, True, None]
    assert found["zip"] == ["007", "010", "010", "007"]


def test_an_integer_that_a_double_would_round_is_not_widened(nb, tmp_path):
    paths = write(tmp_path, {"id": [2**53 + 1, 1]}, {"id": [1.0, 2.0]})
    assert "'id' is bigint in" in nb.refused("train", *paths, "--categorical", "id")


def test_timestamps_of_different_units_are_one_column(nb, spark, tmp_path):
    def times(unit, extra):
        zoned = pa.array([extra + 3600 * {"ns": 10**9, "us": 10**6}[unit]] * 2, pa.timestamp(unit, "UTC"))
        return {"zoned": zoned, "naive": zoned.cast(pa.timestamp(unit)), "sent": zoned}

    paths = write(tmp_path, times("ns", 1), times("us", 1))
    try:
        nb.ok("train", *paths, "--text", "text", "--derive", "hour=hour(sent)", "--categorical", "hour")
        nb.ok("score", *paths, "--output", tmp_path / "out", "--keep", "text", "zoned", "naive", "hour")
    finally:
        spark.conf.unset("spark.sql.legacy.parquet.nanosAsLong")
    found = scored(tmp_path)
    assert found["zoned"] == found["naive"] == [3600 * 10**9 + extra for extra in (1, 1000, 1000, 1)]
    assert found["hour"] == [1] * 4


def test_vectors_that_spark_wrote_survive_a_conflict_in_another_column(nb, spark, tmp_path):
    for note, label, vector in (("a", "spam", [2.0, 0.0]), (1.5, "ham", [0.0, 2.0])):
        rows = spark.createDataFrame([(note, label, Vectors.dense(vector))], ["note", "label", "features"])
        rows.coalesce(1).write.mode("append").parquet(str(tmp_path / "in"))
    nb.ok("train", "--input", tmp_path / "in", "--model", tmp_path / "m")
    assert spark_nb.load(tmp_path / "m").predict_proba([{"features": [1, 0]}])[0, 1] == pytest.approx(0.75)
