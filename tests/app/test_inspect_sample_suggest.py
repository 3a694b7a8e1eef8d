"""Drift, inspect, sample and suggest."""

import json
import tomllib

import pyarrow.compute as pc
import pyarrow.parquet as pq
import pytest

from tests.helpers import TICKETS

pytestmark = pytest.mark.usefixtures("spark")


def test_drift_is_reported_and_can_stop_a_run(nb, spark, model, tmp_path):
    table = pq.read_table(TICKETS)
    changed = ["concat(subject, ' zzz') AS subject", "string(NULL) AS channel", "order_value + 100 AS order_value"]
    spark.read.parquet(str(TICKETS)).selectExpr(*changed).write.parquet(str(tmp_path / "in"))
    score = ["score", "--input", tmp_path / "in", "--model", model, "--output", tmp_path / "out"]
    assert "'channel' is missing in all 1,500 rows" in nb.refused(*score)
    score += ["--allow-missing", "channel"]
    assert "unseen share of 'subject'" in nb.refused(*score, "--max-unseen", "0.01")
    assert "mean of 'order_value'" in nb.refused(*score, "--max-mean-shift", "0.5")
    assert "missing share of 'order_value'" in nb.refused(*score, "--max-missing", "0.01")
    assert "--max-class-shift" in nb.refused(*score, "--max-class-shift", "0.05")
    assert not (tmp_path / "out").exists()
    drift = nb.ok(*score)["drift"]
    absent, mean = table["order_value"].null_count / 1500, pc.mean(table["order_value"]).as_py()
    assert drift["missing"]["order_value"] == pytest.approx({"now": absent, "training": absent})
    shift = 100 / pc.stddev(table["order_value"]).as_py()
    assert drift["means"]["order_value"] == pytest.approx({"now": mean + 100, "training": mean, "shift": shift})
    assert drift["unseen"]["subject"]["now"] > 0.05 > drift["unseen"]["subject"]["training"]
    predicted = pq.read_table(tmp_path / "out")["predicted_label"].to_pylist()
    assert [mix["now"] for mix in drift["classes"]] == [
        predicted.count(mix["label"]) / 1500 for mix in drift["classes"]
    ]


def test_inspect_and_sample(nb, model, tmp_path):
    shown = json.loads(nb.run("inspect", "--model", model, "--json").out)
    assert sum(row["prior"] for row in shown["classes"]) == pytest.approx(1)
    assert shown["classes"][0]["features"][0]["feature"] in nb.run("inspect", "--model", model).out
    assert "did you mean 'billing'" in nb.refused(
        "sample", "--model", model, "--rows", "5", "--class", "biling", "--output", tmp_path / "a"
    )
    nb.ok("sample", "--model", model, "--rows", "2000", "--output", tmp_path / "a")
    report = nb.ok("evaluate", "--input", tmp_path / "a", "--model", model)
    assert (report["rows_read"], report["unseen_terms"]) == (2000, {})
    assert report["ece"] < 0.03  # on its own rows a model is calibrated


@pytest.mark.parametrize(
    ("name", "label", "left_out", "least"),
    [
        ("titanic.parquet", "Survived", {"PassengerId", "Ticket"}, 0.78),
        ("as_published/titanic.csv", "survived", {"PassengerId", "Ticket"}, 0.78),
        ("adult.parquet", "label", {"split"}, 0.82),
        ("imdb.parquet", "label", {"id", "rating", "split"}, None),
    ],
)
def test_a_suggested_config_trains_unedited(nb, datasets, tmp_path, monkeypatch, name, label, left_out, least):
    monkeypatch.chdir(tmp_path)
    outcome = nb.run("suggest", "--input", datasets / name, "--label", label)
    assert {column["column"] for column in outcome.report["columns"] if not column["role"]} >= left_out
    assert [column["column"] for column in outcome.report["columns"] if column["leaks"]] == ["rating"] * (not least)
    if least:
        (tmp_path / "job.toml").write_text(outcome.out)
        nb.ok("train", "--config", "job.toml")
        assert nb.ok("evaluate", "--input", datasets / name, "--model", "model")["accuracy"] > least
    else:
        assert tomllib.loads(outcome.out)["text"] == ["text"]
