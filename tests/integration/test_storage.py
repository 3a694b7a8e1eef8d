"""The data, the model and the output, all on S3 or all on HDFS."""

import json
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import replace
from itertools import count

import pyarrow.parquet as pq
import pytest

from spark_nb.app.io import output_commit
from spark_nb.core.ids import new_id
from spark_nb.spark.hadoop_fs import HadoopFiles, resolve
from spark_nb.store import lock
from spark_nb.store.versions import ConcurrentWriteError, Store
from tests.helpers import TICKET_FLAGS, TICKET_SETTINGS, TICKETS, assert_same_stats, learn, random_table
from tests.store.test_publishing import replace_folder


@pytest.fixture(params=["s3", "hdfs"])
def root(request, spark):
    return f"{'s3a://lake' if request.param == 's3' else request.getfixturevalue('hdfs')}/{new_id()}"


def test_the_commands(nb, spark, root, spark_settings):
    spark.read.parquet(str(TICKETS)).write.partitionBy("day").parquet(f"{root}/rows")
    shared = ["--input", f"{root}/rows", "--model", f"{root}/model"]
    first = nb.ok("train", *shared, *TICKET_FLAGS, "--where", "id < 700", "--min-df", "2")
    second = nb.run("update", *shared, "--where", "id >= 700", "--batch-id", "rest", "--report", f"{root}/report.json")
    store = Store(*resolve(spark, f"{root}/model"))
    version, expected = store.open(), learn(pq.read_table(TICKETS), **TICKET_SETTINGS)
    assert_same_stats(version.stats("statistics"), expected.stats, exactly=True)
    for days in ("30", "28..2026-01-30"):
        nb.ok("score", *shared, "--output", f"{root}/scores", "--partition", f"day=2026-01-{days}")
    assert "not from an earlier" in nb.refused(
        "sample", *shared[2:], "--rows", "1", "--output", f"{root}/scores/day=2026-01-29", "--overwrite"
    )
    found = spark.read.parquet(f"{root}/scores").selectExpr("count(*)", "count(DISTINCT id)", "max(model_id)")
    assert found.collect() == [(1000, 1000, version.entry.model_id)]
    assert store.files.names(f"{root}/scores") == ["day=2026-01-29", "day=2026-01-30"]
    assert nb.ok("rollback", "--model", f"{root}/model")["model_id"] == first["model_id"]
    report = store.files.read(f"{root}/report.json").decode()
    assert json.loads(report)["rows_read"] == 800
    secret = spark_settings["spark.hadoop.fs.s3a.secret.key"]
    assert secret not in report + second.out + second.err + version.manifest.to_bytes().decode()
    store.files.write(f"{root}/new rows.csv", b"subject,channel,order_value,team\nrefund,chat,1,billing\n")
    assert nb.ok("evaluate", "--input", f"{root}/new rows.csv", "--model", f"{root}/model")["rows_evaluated"] == 1


def test_of_writers_at_once_one_wins_and_the_others_are_told(spark, root):
    store, state = Store(*resolve(spark, root)), learn(random_table(0), text=["text"])

    def add(_):
        with suppress(ConcurrentWriteError):
            store.add(version := replace(state, model_id=new_id()), "update", after=0)
            return version.model_id

    with ThreadPoolExecutor(4) as pool:
        winners = list(filter(None, pool.map(add, range(4))))
    assert winners == [store.open().state().model_id] == store.files.names(f"{root}/versions")


def test_a_request_that_arrives_after_its_lock_expired_replaces_nothing(spark, monkeypatch):
    files, entry = resolve(spark, f"s3a://lake/{new_id()}/entry")
    create = HadoopFiles._create_conditionally

    def overtaken(*args):
        files.write(entry, b"faster")
        return create(*args)

    monkeypatch.setattr(HadoopFiles, "_create_conditionally", overtaken)
    assert not files.create(entry, b"slow")
    assert files.read(entry) == b"faster"


def test_with_no_conditional_write_a_slow_writer_keeps_its_lock(spark, monkeypatch):
    files, entry = resolve(spark, f"s3a://lake/{new_id()}/entry")
    writing = threading.Event()

    def slow_and_unsupported(*_):
        writing.set()
        time.sleep(6)

    monkeypatch.setattr(lock, "EXPIRY_SECONDS", 3)
    monkeypatch.setattr(HadoopFiles, "_create_conditionally", slow_and_unsupported)
    with ThreadPoolExecutor(1) as pool:
        slow = pool.submit(files.create, entry, b"slow")
        assert writing.wait(60)
        assert not files.create(entry, b"second")
    assert (slow.result(), files.read(entry)) == (True, b"slow")


def test_credentials_for_one_prefix_are_enough(nb, spark):
    root = "s3a://guarded/teams/ours"
    with pytest.raises(PermissionError):
        resolve(spark, root)[0].exists("s3a://guarded/teams")
    spark.read.parquet(str(TICKETS)).write.parquet(f"{root}-rows")
    shared = ["--input", f"{root}-rows", "--model", f"{root}-model"]
    nb.ok("train", *shared, *TICKET_FLAGS)
    for rows in (20, 10):
        nb.ok("score", *shared, "--where", f"id < {rows}", "--output", f"{root}-scores", "--overwrite")
    assert spark.read.parquet(f"{root}-scores").count() == 10
    assert "cannot be written" in nb.refused("evaluate", *shared, "--report", "s3a://guarded/teams/theirs/run.json")


def test_tables_need_no_file_system_in_this_process(nb, spark, model, monkeypatch):
    """As over Spark Connect, where only the server reaches the storage."""
    root = f"s3a://lake/{new_id()}"
    rows = spark.read.parquet(str(TICKETS))
    rows.write.option("path", f"{root}/rows").saveAsTable("remote_rows")
    scores = rows.selectExpr(
        "id", "team predicted_label", "1d confidence", "map(team, 1d) probabilities", "'' model_id", "day"
    )
    scores.write.option("path", f"{root}/daily").partitionBy("day").saveAsTable("remote_daily")
    scores.write.option("path", f"{root}/whole").saveAsTable("remote_whole")
    monkeypatch.setattr("spark_nb.spark.compat.hadoop", lambda _: None)
    score = [
        "score",
        "--input",
        "table:remote_rows",
        "--model",
        model,
        "--keep",
        "id",
        "day",
        "--where",
        "id % 100 = 0 AND day < '2026-01-30'",
    ]
    nb.ok(*score, "--output", "table:remote_whole", "--overwrite")
    assert spark.table("remote_whole").count() == 5
    nb.ok(
        *score,
        "--output",
        "table:remote_daily",
        "--partition",
        "day=2026-01-29",
        "--partition",
        "day=2026-01-30",
        "--allow-empty",
    )
    found = spark.sql("SELECT CAST(day AS string), count(*) FROM remote_daily GROUP BY 1").collect()
    assert dict(found) == {"2026-01-29": 5, "2026-01-31": 500}


class Dying:
    """From its nth change on, the process behind these files is as good as dead."""

    def __init__(self, files, step):
        self._files, self._left = files, step

    def __getattr__(self, name):
        self._left -= name in ("write", "delete", "move")
        if self._left < 0:
            raise SystemExit
        return getattr(self._files, name)


def test_the_next_run_repairs_a_publication_that_died(spark, root):
    files, target = resolve(spark, f"{root}/out")

    def publish(through, name):
        with replace_folder(through, target) as aside:
            for part in "ab":
                files.write(f"{aside}/{part}-{name}", b"")

    publish(files, 0)
    results = [{"a-0", "b-0", "_SUCCESS"}]
    for step in count(1):
        results = [results[-1], {f"a-{step}", f"b-{step}", "_SUCCESS"}]
        try:
            publish(Dying(files, step), step)
            break
        except SystemExit:
            assert set(files.names(target)) in results or "_SUCCESS" not in files.names(target)
            output_commit.repair(files, target)
            assert set(files.names(target)) in results
            results = [set(files.names(target))]
    assert step > 6
    assert (set(files.names(target)), files.names(root)) == (results[-1], ["out"])
