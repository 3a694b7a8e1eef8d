import os
import re

import pyarrow.parquet as pq
import pytest
from chispa import assert_df_equality
from numpy.testing import assert_allclose

import spark_nb
from spark_nb.spark.hadoop_fs import literal
from spark_nb.store.filesystem import LocalFiles
from spark_nb.store.versions import Store
from tests.core.evaluation.test_decisions import FOUR, prizes
from tests.helpers import TICKET_FLAGS, TICKET_SETTINGS, TICKETS, assert_same_stats, learn

pytestmark = pytest.mark.usefixtures("spark")


def test_train_score_and_evaluate(nb, spark, tmp_path):
    model, output = tmp_path / "a model [1]", tmp_path / "scores [1]"
    trained = nb.ok("train", "--input", TICKETS, "--where", "split = 'train'", "--model", model, *TICKET_FLAGS)
    assert (trained["rows_read"], trained["classes"]) == (1200, ["billing", "delivery", "technical"])

    scored = nb.ok("score", "--input", TICKETS, "--model", model, "--output", output)
    table, local = pq.read_table(TICKETS), spark_nb.load(model)
    assert (scored["rows_read"], scored["model_id"]) == (1500, trained["model_id"])
    assert scored["missing_cells"] == {"order_value": table["order_value"].null_count}
    written = spark.read.parquet(literal(str(output))).orderBy("id")
    added = ["predicted_label", "confidence", "probabilities", "model_id"]
    assert written.columns == table.column_names + added
    assert_df_equality(written.drop(*added), spark.read.parquet(str(TICKETS)))
    rows, expected = written.collect(), local.predict_proba(table)
    assert [row.predicted_label for row in rows] == local.predict(table).tolist()
    assert_allclose([[row.probabilities[label] for label in local.classes] for row in rows], expected, rtol=1e-12)
    assert_allclose([row.confidence for row in rows], expected.max(axis=1), rtol=1e-12)

    outcome = nb.run("evaluate", "--input", output, "--model", model)
    accuracy = sum(row.predicted_label == row.team for row in rows) / 1500
    assert outcome.report["accuracy"] == accuracy > 0.9
    assert f"{accuracy:.4f}" in outcome.out
    assert {"macro_f1", "log_loss", "ece", "per_class", "confusion"} <= outcome.report.keys()

    again = ["score", "--input", output, "--model", model, "--output", tmp_path / "again"]
    assert "--prefix" in nb.refused(*again)
    nb.ok(
        *again,
        "--prefix",
        "new_",
        "--keep",
        "ID",
        "confidence",
        "--top-k",
        "2",
        "--priors",
        "billing=0,delivery=0,technical=1",
    )
    rescored = pq.read_table(tmp_path / "again")
    assert rescored.column_names == ["id", "confidence", *(f"new_{name}" for name in added)]
    assert rescored["new_probabilities"][0].as_py() == [("technical", 1.0), ("billing", 0.0)]


@pytest.mark.parametrize("shared_disk", [True, False])
def test_a_pruned_model_stores_its_unpruned_statistics(nb, tmp_path, monkeypatch, shared_disk):
    if not shared_disk:
        monkeypatch.setattr("spark_nb.spark.training.publish.executors_reach", lambda *_: False)
    report = nb.ok("train", "--input", TICKETS, "--model", tmp_path / "m [1]", *TICKET_FLAGS, "--vocab-size", "5")
    version, expected = (
        Store(LocalFiles(), str(tmp_path / "m [1]")).open(),
        learn(pq.read_table(TICKETS), **TICKET_SETTINGS, vocab_size=5),
    )
    assert report["terms"]["subject"] == 5
    assert_same_stats(version.state().stats, expected.stats, exactly=True)
    assert_same_stats(version.state(to_score=True).stats, expected.pruned_stats, exactly=True)


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--text", "subjet"], "no column 'subjet'; did you mean 'subject'?"),
        (["--gaussian", "channel"], "'channel' is string"),
        (["--text", "subject", "--where", "id < 0"], "has no rows"),
        (["--text", "subject", "--where", "idd < 0"], "the filter 'idd < 0' is not valid"),
        (["--text", "subject", "--where", "id <"], "the filter 'id <' is not valid"),
        (["--text", "subject", "--label", "id", "--max-classes", "100"], "--max-classes"),
    ],
)
def test_a_fault_in_the_data_changes_nothing(nb, tmp_path, flags, message):
    label = [] if "--label" in flags else ["--label", "team"]
    assert message in nb.refused("train", "--input", TICKETS, *label, "--model", tmp_path / "m", *flags)
    assert not os.listdir(tmp_path)


def test_a_filter_that_fails_on_a_value_gets_one_line(nb, spark, tmp_path, request):
    request.addfinalizer(lambda: spark.conf.unset("spark.sql.ansi.enabled"))
    spark.conf.set("spark.sql.ansi.enabled", True)  # the default from Spark 4 on
    flags = ["--label", "team", "--text", "subject", "--where", "channel > 3"]
    assert "cannot be cast" in nb.refused("train", "--input", TICKETS, "--model", tmp_path / "m", *flags)


def test_a_failed_or_empty_run_keeps_the_old_scores(nb, spark, tmp_path):
    Store(LocalFiles(), str(tmp_path / "m")).add(learn({"id": [1], "label": ["a"]}, poisson=["id"]), "train")
    spark.range(-1, 5).write.parquet(str(tmp_path / "in"))
    score = [
        "score",
        "--input",
        tmp_path / "in",
        "--model",
        tmp_path / "m",
        "--output",
        tmp_path / "out",
        "--overwrite",
    ]
    nb.ok(*score, "--where", "id >= 0")
    before = pq.read_table(tmp_path / "out")
    assert "negative count -1" in nb.refused(*score)
    assert "--allow-empty" in nb.refused(*score, "--where", "false")
    assert pq.read_table(tmp_path / "out") == before
    assert sorted(os.listdir(tmp_path)) == ["in", "m", "out"]
    assert nb.ok(*score, "--where", "id > 9", "--allow-empty")["rows_read"] == 0
    assert pq.read_table(tmp_path / "out").schema.names == before.schema.names


def test_an_empty_folder_is_an_empty_input(nb, model, tmp_path):
    (tmp_path / "in").mkdir()
    for command in (["train", *TICKET_FLAGS], ["evaluate"], ["score", "--output", tmp_path / "out"]):
        assert "has no rows" in nb.refused(*command, "--input", tmp_path / "in", "--model", model)
        assert nb.ok(*command, "--input", tmp_path / "in", "--model", model, "--allow-empty")["rows_read"] == 0
    assert Store(LocalFiles(), str(model)).head() == 1


def test_an_unreadable_file_is_never_skipped(nb, spark, model, tmp_path):
    spark.read.parquet(str(TICKETS)).write.parquet(str(tmp_path / "in"))
    (tmp_path / "in" / "part-9.parquet").write_text("id,subject\n")
    spark.conf.set("spark.sql.files.ignoreCorruptFiles", "true")
    try:
        assert "part-9.parquet" in nb.refused("evaluate", "--input", tmp_path / "in", "--model", model)
    finally:
        spark.conf.unset("spark.sql.files.ignoreCorruptFiles")


def test_the_mean_of_a_histogram_column_can_be_limited(nb, tmp_path):
    shared = ["--input", TICKETS, "--model", tmp_path / "m"]
    nb.ok("train", *shared, "--label", "team", "--histogram", "id")
    score = ["score", *shared, "--output", tmp_path / "out", "--max-mean-shift", "1"]
    assert "the shift of the mean of 'id'" in nb.refused(*score, "--where", "id > 1400")
    assert nb.ok(*score)["published"]


def test_the_printed_threshold_gives_the_printed_precision(nb, tmp_path):
    Store(LocalFiles(), str(tmp_path / "m")).add(learn(FOUR, text=["text"]), "train")
    pq.write_table(prizes(ham=[0, 14], spam=[15, 15]), tmp_path / "rows.parquet")  # three lie within 1e-6 of 1
    evaluate = ["evaluate", "--input", tmp_path / "rows.parquet", "--model", tmp_path / "m"]
    printed = float(re.search(r"spam\W+([\d.]+)\D+recalls", nb.run(*evaluate).out)[1])
    spam = nb.ok(*evaluate, "--thresholds", f"spam={printed},ham={1 - printed}")["per_class"][1]
    assert (spam["precision"], spam["recall"]) == (1, 1), printed


def test_the_one_probability_that_is_written_is_the_predicted_labels(nb, model, tmp_path):
    score = ["score", "--input", TICKETS, "--where", "id < 50", "--model", model, "--output", tmp_path / "out"]
    nb.ok(*score, "--top-k", 1, "--thresholds", "billing=1e-12,delivery=1,technical=1")
    for row in pq.read_table(tmp_path / "out").to_pylist():
        assert row["probabilities"] == [(row["predicted_label"], row["confidence"])]


def test_a_running_session_takes_the_settings_for_the_run(nb, spark, model):
    key, at_midnight = "spark.sql.session.timeZone", "hour(timestamp_seconds(id * 3600)) = 0 AND id BETWEEN 10 AND 20"
    before, evaluate = spark.conf.get(key), ["evaluate", "--input", TICKETS, "--model", model, "--where", at_midnight]
    outcome = nb.run(*evaluate, "--conf", f"{key}=Asia/Tokyo", "--conf", "spark.driver.memory=9g")
    assert (outcome.report["rows_read"], spark.conf.get(key)) == (1, before)
    assert "so --conf spark.driver.memory cannot take effect" in outcome.err
