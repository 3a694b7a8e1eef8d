"""Each labelled row is counted once, whenever it arrives and however its batch is spelled."""

from datetime import UTC, date, datetime, timedelta
from decimal import Decimal
from itertools import count

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from spark_nb.store.filesystem import LocalFiles
from spark_nb.store.versions import Store
from tests.helpers import assert_same_stats, learn, random_table

pytestmark = pytest.mark.usefixtures("spark")


def rows(days, labels=None):
    return {"day": days, "t": ["word"] * len(days), "label": labels or ["a"] * len(days)}


@pytest.fixture
def store(tmp_path):
    return Store(LocalFiles(), str(tmp_path / "m"))


@pytest.fixture
def on(tmp_path):
    """The arguments to learn from these rows by day."""
    numbers = count()

    def write(table):
        pq.write_table(pa.table(table), path := tmp_path / f"{next(numbers)}.parquet")
        return ["--input", path, "--model", tmp_path / "m", "--batch-col", "day"]

    return write


@pytest.fixture
def zone(spark):
    key = "spark.sql.session.timeZone"
    before = spark.conf.get(key)
    yield lambda name: spark.conf.set(key, name)
    spark.conf.set(key, before)


def test_a_day_without_labels_is_learned_when_they_come(nb, on):
    nb.ok("train", *on(rows([1, 2], ["a", None])), "--text", "t")
    report = nb.ok("update", *on(rows([1, 2, 3, 3, 4], ["a", "b", "a", None, None])))
    assert report["classes"] == ["a", "b"]
    assert (report["batches_added"], report["batches_without_labels"]) == (["2", "3"], ["4"])
    assert nb.ok("update", *on(rows([3, 4])))["batches_added"] == ["4"]


def test_a_held_batch_that_has_grown_is_named_with_both_sizes(nb, on):
    nb.ok("train", *on(rows([3, 3], ["a", None])), "--text", "t")
    assert "batch 3 now has 2 labelled rows, and 1 were counted" in nb.run("update", *on(rows([3, 3]))).err
    nb.ok("update", *on(rows([5, 5], ["a", None]))[:-2], "--batch-id", 5)
    assert nb.ok("update", *on(rows([5] * 3)))["batches_grown"] == [{"batch": "5", "rows_counted": 1, "rows_now": 3}]


@pytest.mark.parametrize("history", ["history", "1", "2", "of format 1"])
def test_a_history_is_recognised_in_an_input_that_has_grown(nb, store, tmp_path, history):
    (lake := tmp_path / "lake").mkdir()
    pq.write_table(pa.table(old := rows([1, 1, 2])), lake / "old.parquet")
    shared = ["--input", lake, "--model", store.root]
    if history == "of format 1":
        store.add(learn(old, text=["t"], batches=["history"]), "train")
    else:
        nb.ok("train", *shared, "--text", "t", "--batch-id", history)
    pq.write_table(pa.table(rows([3, 4])), lake / "new.parquet")
    update = ["update", *shared, "--batch-col", "day"]
    for where in ("true", "day <= 3", "day IN (1, 4)" if history == "2" else "day >= 2"):
        assert "would count twice" in nb.refused(*update, "--where", where)
    assert nb.ok(*update, "--where", "day = 3")["rows_held"] == 4
    assert "would count twice" in nb.refused(*update)
    assert nb.ok(*update, "--where", "day >= 3")["rows_held"] == 5


def test_an_input_that_is_replaced_each_day_needs_one_named_batch_after_its_history(nb, store, tmp_path):
    def run(command, days, *more):
        (folder := tmp_path / "in").mkdir(exist_ok=True)
        pq.write_table(pa.table(rows(days)), folder / "rows.parquet")
        return nb.run(command, "--input", folder, "--model", store.root, *more)

    run("train", [1, 2, 3], "--text", "t", "--batch-id", "history")
    assert "--batch-id" in run("update", [4], "--batch-col", "day").err
    assert run("update", [4], "--batch-id", 4).status == 0
    assert run("update", [5, 6], "--batch-col", "day").report["rows_held"] == 6


def test_a_batch_has_one_id_in_every_type(nb, on, store):
    store.add(learn(rows([0]), text=["t"], batches=["5.0", "2.026013E7"]), "train")  # as format 1 stored doubles
    for days in ([5, 20260130], [5.0, 20260130.0], [Decimal("5.00")], ["5", "5.0"]):
        assert not nb.ok("update", *on(rows(days)))["published"]
    assert not nb.ok("update", *on(rows([5]))[:-2], "--batch-id", "5")["published"]


def test_a_batch_has_one_id_in_every_time_zone(nb, on, zone):
    hours = [datetime(2026, 11, 1, hour, tzinfo=UTC) for hour in range(20)]  # clocks go back at 9:00 in Los Angeles
    zone("America/Los_Angeles")
    first = nb.ok("train", *on(rows(hours[:10])), "--text", "t")
    zone("Asia/Tokyo")
    assert nb.ok("update", *on(rows(hours)))["rows_held"] == 20
    assert first["batches"] == 10


@pytest.mark.parametrize("name", ["America/Los_Angeles", "UTC", "Asia/Tokyo"])
def test_local_times_of_format_1_are_recognised(nb, on, zone, store, name):
    store.add(learn(rows([0]), text=["t"], batches=["2026-01-28 16:00:00", "2026-01-29 16:00:00"]), "train")
    zone(name)
    days = [datetime(2026, 1, 29, tzinfo=UTC) + timedelta(days) for days in range(3)]
    report = nb.ok("update", *on(rows(days)))
    assert report["rows_read"] == 1
    assert report["batches_added"] == ["2026-01-31T00:00:00Z"]
    assert not nb.ok("update", *on(rows([date(2026, 1, 31)])))["published"]


def test_local_hours_of_format_1_are_not_counted_again_in_another_time_zone(nb, on, zone, store):
    hours = [datetime(2026, 1, 29, hour, tzinfo=UTC) for hour in range(8)]
    store.add(learn(rows([0] * 3), text=["t"], batches=[f"2026-01-28 {hour}:00:00" for hour in (16, 17, 18)]), "train")
    for name in ("UTC", "Asia/Tokyo"):
        zone(name)
        assert "in another time zone" in nb.refused("update", *on(rows(hours)))
    zone("America/Los_Angeles")
    assert nb.ok("update", *on(rows(hours[3:6])))["rows_held"] == 6
    assert nb.ok("update", *on(rows(hours)))["rows_held"] == 8


def test_a_held_batch_does_not_come_again_under_another_id(nb, on):
    shared = on(rows([1, 1, 2, 2], ["a", "b"] * 2))[:-2]
    nb.ok("train", *shared, "--where", "day = 1 OR label = 'a'", "--batch-col", "day", "--text", "t")
    assert "as batch 1," in nb.refused("update", *shared, "--where", "day = 1", "--batch-id", "monday")
    assert nb.ok("update", *shared, "--where", "day = 2 AND label = 'b'", "--batch-id", "late")["rows_held"] == 4


def test_a_catch_up_decays_as_daily_runs_do(nb, on, store):
    settings = {"text": ["text"], "gaussian": ["size"], "poisson": ["count"], "weight": "weight"}
    days = {day: random_table(day).drop_columns(["tokens", "vector"]) for day in (8, 9, 10, 11)}
    store.add(learn(days[8], batches=["8"], **settings), "train")
    late = pa.concat_tables(days[day].append_column("day", [[str(day)] * 60]) for day in (11, 8, 9, 10))
    report = nb.ok("update", *on(late), "--decay", 0.5)
    index = days[8].column_names.index("weight")
    decayed = (t.set_column(index, "weight", [t["weight"].to_numpy() * 0.5 ** (11 - day)]) for day, t in days.items())
    assert_same_stats(store.open().stats("statistics"), learn(*decayed, **settings).stats)
    assert report["batches_added"] == ["9", "10", "11"]


def test_labels_of_another_type_are_refused(nb, on, store):
    nb.ok("train", *on(rows([1, 1], ["spam", "ham"])), "--text", "t")
    for labels in ([0, 1], ["0", "1"], [True, False]):
        assert "of another type" in nb.refused("update", *on(rows([2, 2], labels)))
    nb.ok("train", *on(rows([1, 1], ["0", "1"])), "--text", "t")
    assert nb.ok("update", *on(rows([2, 2], [1.0, 2.0])))["classes"] == ["0", "1", "2"]
    nb.ok("train", *on(rows([1, 1], [0, 1])), "--text", "t")
    assert nb.ok("update", *on(rows([2, 2], ["1.0", "2.0"])))["classes"] == [0, 1, 2]
