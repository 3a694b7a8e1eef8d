"""update, merge, revise and classify."""

import threading
from concurrent.futures import ThreadPoolExecutor

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
import pytest
from chispa import assert_approx_df_equality

import spark_nb
from spark_nb.app import cli
from spark_nb.store.filesystem import LocalFiles
from spark_nb.store.versions import Store
from tests.helpers import TICKET_FLAGS, TICKET_SETTINGS, TICKETS, assert_same_scores, assert_same_stats, fit, learn

pytestmark = pytest.mark.usefixtures("spark")
DAYS = ["2026-01-29", "2026-01-30", "2026-01-31"]
TABLE = pq.read_table(TICKETS)


def day(number):
    return ["--input", TICKETS, "--where", f"day = '{DAYS[number]}'"]


def stored(path):
    version = Store(LocalFiles(), str(path)).open()
    return version.stats("statistics"), version.manifest.batches


def store_day(path, number, **settings):
    rows = TABLE.filter(pc.equal(TABLE["day"].cast("string"), DAYS[number]))
    Store(LocalFiles(), str(path)).add(learn(rows, batches=[DAYS[number]], **TICKET_SETTINGS | settings), "train")


def test_a_day_is_counted_once(nb, tmp_path):
    model = ["--model", tmp_path / "m"]
    nb.ok("train", *day(0), *model, *TICKET_FLAGS, "--batch-col", "day")
    assert "--allow-empty" in nb.refused(
        "update", "--input", TICKETS, "--where", "false", *model, "--batch-id", DAYS[1]
    )
    report = nb.ok("update", *day(1), *model, "--batch-id", DAYS[1])
    assert (report["rows_read"], report["rows_held"]) == (500, 1000)
    for again in (["--batch-id", DAYS[0]], ["--batch-col", "day"]):
        outcome = nb.run("update", *day(0), *model, *again)
        assert (outcome.status, outcome.report["model_id"]) == (0, report["model_id"])
        assert "already holds batch 2026-01-29" in outcome.out
    assert "not all those named" in nb.refused("update", *day(2), *model, "--batch-id", *DAYS)
    assert nb.ok("update", "--input", TICKETS, *model, "--batch-col", "day")["rows_read"] == 500
    assert_same_stats(stored(tmp_path / "m")[0], learn(TABLE, **TICKET_SETTINGS).stats, exactly=True)
    nb.ok("rollback", *model)
    assert stored(tmp_path / "m")[1] == DAYS[:2]
    nb.ok("train", *day(0), *model, *TICKET_FLAGS)
    assert "could count twice" in nb.refused("update", *day(0), *model, "--batch-col", "day")


@pytest.mark.parametrize("grown", [False, True])
def test_a_history_under_one_id_is_not_counted_again_by_day(nb, tmp_path, grown):
    lake, model = tmp_path / "lake", ["--model", tmp_path / "m"]
    lake.mkdir()
    is_last = pc.equal(TABLE["day"].cast("string"), DAYS[2])
    pq.write_table(TABLE.filter(pc.invert(is_last)) if grown else TABLE, lake / "old.parquet")
    nb.ok("train", "--input", lake, "--where", f"day < '{DAYS[2]}'", *model, *TICKET_FLAGS, "--batch-id", "history")
    if grown:
        pq.write_table(TABLE.filter(is_last), lake / "new.parquet")
    update = ["update", "--input", lake, *model, "--batch-col", "day"]
    assert "as batch 'history'" in nb.refused(*update)
    assert nb.ok(*update, "--where", f"day >= '{DAYS[2]}'")["rows_held"] == len(TABLE)


def test_two_updates_at_once_both_count(tmp_path, monkeypatch):
    store_day(tmp_path / "m", 0)
    both_counted, add = threading.Barrier(2), Store.add

    def together(store, state, action, after, *more):
        if after == 1:
            both_counted.wait(60)
        add(store, state, action, after, *more)

    monkeypatch.setattr(Store, "add", together)
    lines = [["update", *map(str, day(n)), "--model", str(tmp_path / "m"), "--batch-id", DAYS[n]] for n in (1, 2)]
    with ThreadPoolExecutor(2) as pool:
        assert list(pool.map(cli.main, lines)) == [0, 0]
    assert_same_stats(stored(tmp_path / "m")[0], learn(TABLE, **TICKET_SETTINGS).stats, exactly=True)


def test_merge_and_revise(nb, tmp_path):
    for number in range(3):
        store_day(tmp_path / str(number), number)
    model, parts = tmp_path / "m", [word for n in range(3) for word in ("--from", tmp_path / str(n))]
    assert nb.ok("merge", *parts, "--model", model)["batches"] == 3
    assert "count twice" in nb.refused("merge", "--from", model, tmp_path / "1", "--model", model)
    nb.ok("revise", "--model", model, "--model-type", "bernoulli", "--smoothing", "0.2", "--min-df", "40")
    nb.ok("revise", "--model", model, "--unset", "smoothing")
    assert_same_scores(spark_nb.load(model), fit(TABLE, **TICKET_SETTINGS, model_type="bernoulli", min_df=40), TABLE)
    assert "train a new model" in nb.refused(
        "revise", "--model", model, "--term-weight", "lognorm", "--model-type", "multinomial"
    )


def test_models_of_the_same_rows_are_not_merged_under_made_up_ids(nb, tmp_path):
    def trained(name, where, *flags):
        nb.ok("train", "--input", TICKETS, "--where", where, *TICKET_FLAGS, "--model", tmp_path / name, *flags)
        return tmp_path / name

    first, total = trained("a", "split = 'test'"), ["--model", tmp_path / "sum"]
    for again in (trained("b", "split = 'test'"), trained("c", "split = 'test'", "--batch-id", "c")):
        assert "the same rows" in nb.refused("merge", "--from", first, again, *total)
    assert nb.ok("merge", "--from", first, trained("d", "split = 'train'"), *total)["rows_read"] == len(TABLE)


@pytest.mark.parametrize("shared_disk", [True, False])
def test_statistics_too_large_for_the_driver_are_added_on_the_executors(nb, spark, tmp_path, monkeypatch, shared_disk):
    if not shared_disk:
        monkeypatch.setattr("spark_nb.spark.training.publish.executors_reach", lambda *_: False)
    words = "concat('common', id % 2, ' some', id % 7, ' rare', id % 30000) AS text"
    spark.range(60_000).selectExpr("id", "id div 15000 AS day", "id % 2 AS label", words).write.parquet(
        str(tmp_path / "in")
    )
    rows, model = pq.read_table(tmp_path / "in"), ["--model", tmp_path / "m"]
    settings = {"text": ["text"], "min_df": 3, "max_table_mb": 1}
    Store(LocalFiles(), str(tmp_path / "m")).add(learn(rows[:30_000], **settings), "train")
    catch_up = ["--where", "id >= 30000", "--batch-col", "day", "--decay", "0.5"]
    report = nb.ok("update", "--input", tmp_path / "in", *model, *catch_up)
    assert (report["rows_read"], report["terms"]) == (30_000, {"text": 9})
    nb.ok("revise", *model, "--vocab-size", "2")
    weighted = rows.append_column("w", [[0.25] * 30_000 + [0.5] * 15_000 + [1.0] * 15_000])
    assert_same_stats(stored(tmp_path / "m")[0], learn(weighted, weight="w", **settings).stats)


def test_labels_as_text_update_a_model_of_numbers(nb, tmp_path):
    Store(LocalFiles(), str(tmp_path / "m")).add(learn({"t": ["a"], "label": [1]}, text=["t"]), "train")
    update = ["update", "--input", tmp_path / "new.csv", "--model", tmp_path / "m", "--batch-id"]
    (tmp_path / "new.csv").write_text("t,label\na,1\nb,2\n")
    assert nb.ok(*update, "one")["classes"] == [1, 2]
    (tmp_path / "new.csv").write_text("t,label\na,spam\n")
    assert "'label' holds 'spam'" in nb.refused(*update, "two")


def test_classify_equals_train_and_score(nb, spark, tmp_path):
    store_day(tmp_path / "m", 0, min_df=3)
    requests = ["--input", TICKETS, "--where", "id % 50 = 0", "--keep", "id", "--explain", "2"]
    scored = nb.ok("score", *requests, "--model", tmp_path / "m", "--output", tmp_path / "a")
    examples = ["--examples", TICKETS, "--examples-where", f"day = '{DAYS[0]}'", *TICKET_FLAGS, "--min-df", "3"]
    lazy = nb.ok("classify", *requests, *examples, "--output", tmp_path / "b")
    frames = (
        spark.read.parquet(str(tmp_path / name)).selectExpr(
            "id", "predicted_label", "confidence", "explanation[0].contribution"
        )
        for name in "ab"
    )
    assert_approx_df_equality(*frames, 1e-9)
    assert lazy["drift"]["unseen"]["subject"] == pytest.approx(scored["drift"]["unseen"]["subject"])


def test_a_threshold_from_before_a_merge_is_pointed_out(nb, tmp_path):
    rows = pa.table({"label": ["spam", "ham"], "text": ["win prize", "team lunch"]})
    for name in "ab":
        state = learn(rows, batches=[name], text=("text",), target_precision={"spam": 0.9}, thresholds={"spam": 0.7})
        Store(LocalFiles(), str(tmp_path / name)).add(state, "train")
    outcome = nb.run("merge", "--from", tmp_path / "a", tmp_path / "b", "--model", tmp_path / "sum")
    assert outcome.status == 0
    assert "was fitted to an earlier version" in outcome.err
