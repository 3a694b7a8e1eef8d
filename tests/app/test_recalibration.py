"""Updates, merges and revisions keep a calibration sound."""

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
import pytest

import spark_nb
from spark_nb.store.filesystem import LocalFiles
from spark_nb.store.versions import Store
from tests.helpers import TICKET_SETTINGS, TICKETS, assert_same_scores, assert_same_stats, learn, tuned

pytestmark = pytest.mark.usefixtures("spark")
TABLE = pq.read_table(TICKETS)
FIRST_DAY = TABLE.filter(pc.equal(TABLE["day"].cast(pa.string()), "2026-01-29"))


def stored(path, **settings):
    store = Store(LocalFiles(), str(path))
    store.add(tuned(FIRST_DAY, ["2026-01-29"], **TICKET_SETTINGS, **settings), "train")
    return store


def test_a_catch_up_refits_a_stale_calibration_as_daily_updates_do(nb, tmp_path):
    daily, at_once = stored(tmp_path / "daily"), stored(tmp_path / "at_once")
    update = ["update", "--input", TICKETS, "--batch-col", "day", "--decay", 0.9, "--model"]
    for day in (30, 31):
        nb.ok(*update, daily.root, "--where", f"day = '2026-01-{day}'")
    assert "fitted again on folds of the new rows" in nb.run(*update, at_once.root).out
    assert_same_scores(spark_nb.load(daily.root), spark_nb.load(at_once.root), TABLE)


def test_a_merge_says_what_it_drops_of_a_calibration(nb, tmp_path):
    calibrated, technical = stored(tmp_path / "a"), TABLE.filter(pc.equal(TABLE["team"], "technical"))
    state = calibrated.open().state()
    Store(LocalFiles(), str(tmp_path / "b")).add(
        learn(technical, **TICKET_SETTINGS | {"ngrams": state.spec.ngrams, "term_weight": state.spec.term_weight}),
        "train",
    )
    outcome = nb.run("merge", "--from", calibrated.root, tmp_path / "b", "--model", tmp_path / "sum")
    assert "were dropped, as the mix of classes has moved" in outcome.err


def test_revise_calibrates_on_fresh_rows_and_leaves_the_counts(nb, tmp_path):
    store, rows = Store(LocalFiles(), str(tmp_path / "m")), ["--input", TICKETS, "--model", tmp_path / "m", "--where"]
    report = nb.ok("train", *rows, "day = '2026-01-29'", "--batch-col", "day", "--label", "team", "--tune")
    assert {column["column"]: column["role"] for column in report["columns"]}["subject"] == "text"
    assert "day" not in [column["column"] for column in report["columns"]]
    before = store.open().stats("statistics")
    assert "batch 2026-01-29" in nb.refused("revise", "--calibrate", *rows, "day < '2026-01-31'")
    report = nb.ok("revise", "--calibrate", *rows, "day > '2026-01-29'", "--smoothing", 0.7)
    assert (report["calibration"]["held_out_rows"], report["rows_read"]) == (1000, 500)
    assert_same_stats(store.open().stats("statistics"), before, exactly=True)
    assert max(map(len, nb.run("inspect", "--model", store.root).out.splitlines())) <= 80
