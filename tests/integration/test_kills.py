"""SIGKILL for an executor, for the driver, and for a stream."""

import os
import signal
import subprocess
import sys
import sysconfig
import time
import venv
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from itertools import count

import psutil
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import spark_nb
from spark_nb.app import cli
from spark_nb.store.filesystem import LocalFiles
from spark_nb.store.versions import Store
from tests.helpers import ROOT, TICKET_FLAGS, TICKET_SETTINGS, TICKETS, assert_same_stats, killed_at, learn

pytestmark = pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
TABLE = pq.read_table(TICKETS)


def statistics(model):
    return Store(LocalFiles(), str(model)).open().stats("statistics")


def first_worker(process):
    """Waits for a Python worker to be at a task."""
    while process.poll() is None:
        for child in psutil.Process(process.pid).children(recursive=True):
            with suppress(psutil.Error):  # Spark's launch script can leave a zombie, which has no command line
                if "pyspark.daemon" in child.cmdline() and "pyspark.daemon" in child.parent().cmdline():
                    return child
        time.sleep(0.02)
    pytest.fail("the job ended before any task ran")


def test_an_executor_is_killed_and_the_package_is_only_a_zip(fetched, started, cold, tmp_path):
    venv.create(tmp_path / "bare", symlinks=True)  # it sees our libraries, but not the hook of the editable install
    (next((tmp_path / "bare").glob("lib/*/site-packages")) / "libraries.pth").write_text(sysconfig.get_path("purelib"))
    python = tmp_path / "bare" / "bin" / "python"
    assert subprocess.run([python, "-c", "import spark_nb"], cwd=tmp_path, capture_output=True).returncode == 1
    rows = pa.concat_tables([TABLE] * 50)
    pq.write_to_dataset(rows, tmp_path / "in", max_rows_per_file=10_000, row_group_size=10_000)
    submit = ["spark-submit", "--master", "local-cluster[2,1,1024]", "--py-files", fetched("dist/spark_nb.zip")]
    submit += ["--conf", "spark.log.level=WARN", "--conf", "spark.ui.enabled=false", ROOT / "jobs" / "train.py"]
    with (tmp_path / "log").open("w") as log:
        argv = [*submit, "--input", tmp_path / "in", "--model", tmp_path / "m", *TICKET_FLAGS]
        driver = started(argv, env=cold | {"PYSPARK_PYTHON": str(python)}, cwd=tmp_path, stdout=log, stderr=log)
    first_worker(driver).parent().parent().kill()
    assert driver.wait(300) == 0, (tmp_path / "log").read_text()[-3000:]
    assert "ExecutorLostFailure" in (tmp_path / "log").read_text()
    assert_same_stats(statistics(tmp_path / "m"), learn(rows, **TICKET_SETTINGS).stats, exactly=True)


def command(*argv):
    """For a forked driver. Its thread is new, so that it opens a connection of its own to the tests' JVM."""

    def run():
        with ThreadPoolExecutor(1) as pool:
            assert pool.submit(cli.main, list(map(str, argv))).result() == 0

    return run


@pytest.mark.usefixtures("spark")
def test_train_is_killed_before_each_of_its_changes_to_the_disk(model):
    train, survived = command("train", "--input", TICKETS, "--model", model, *TICKET_FLAGS), set()
    for step in count():
        before = spark_nb.load(model).model_id
        died = killed_at(step, train, within=model)
        survived.add((died, spark_nb.load(model).model_id == before))
        assert_same_stats(statistics(model), learn(TABLE, **TICKET_SETTINGS).stats, exactly=True)
        if not died:
            break
    assert survived == {(True, True), (True, False), (False, False)}
    assert set(os.listdir(model / "versions")) == {
        entry.model_id for entry in Store(LocalFiles(), str(model)).history()
    }


@pytest.mark.usefixtures("spark")
def test_score_is_killed_before_each_of_its_changes_to_the_disk(nb, model, tmp_path):
    output, survived = tmp_path / "lake" / "out", set()
    score = ["score", "--input", TICKETS, "--model", model, "--output", output, "--overwrite", "--where"]
    for step in count():
        nb.ok(*score, "id < 100")
        assert os.listdir(output.parent) == ["out"]
        died = killed_at(step, command(*score, "id < 200"), within=output.parent)
        survived.add((died, len(pq.read_table(output))))
        if not died:
            break
    assert survived == {(True, 100), (True, 200), (False, 200)}


@pytest.mark.usefixtures("spark")
def test_a_backfill_is_killed_before_each_of_its_changes_to_the_disk(nb, model, tmp_path, monkeypatch):
    output, survived = tmp_path / "lake" / "out", set()
    score = ["score", "--input", TICKETS, "--model", model, "--output", output, "--keep", "id", "--partition"]
    backfill = [*score, "day=2026-01-29..2026-01-30"]

    def sizes():
        return tuple(len(pq.read_table(output / f"day=2026-01-{day}")) for day in (29, 30, 31))

    def swap_in(files, source, target, real=LocalFiles.swap_in):
        os.rename(source, source)  # the swap goes through libc, where `killed_at` would not see it
        return real(files, source, target)

    monkeypatch.setattr(LocalFiles, "swap_in", swap_in)
    nb.ok(*score, "day=2026-01-31")
    for step in count():
        nb.ok(*backfill, "--where", "id % 2 = 0")
        assert [name for name in os.listdir(output) if name[0] == "."] == []
        old = sizes()
        died = killed_at(step, command(*backfill), within=output.parent)
        assert all(size in (before, 500) for size, before in zip(sizes(), old, strict=True))
        survived.add((died, sizes().count(500)))
        if not died:
            break
    assert survived == {(True, 1), (True, 2), (True, 3), (False, 3)}
    assert sorted(pq.read_table(output)["id"].to_pylist()) == sorted(TABLE["id"].to_pylist())


@pytest.mark.usefixtures("spark")
@pytest.mark.parametrize("name", ["train", "score"])
def test_the_driver_and_its_jvm_are_killed_in_mid_job(nb, started, cold, model, tmp_path, name):
    shared = ["--input", TICKETS, "--model", model]
    nb.ok("score", *shared, "--output", tmp_path / "lake" / "out", "--where", "id < 100")
    before = spark_nb.load(model).model_id
    argv = [*shared, *(TICKET_FLAGS if name == "train" else ["--output", tmp_path / "lake" / "out", "--overwrite"])]
    driver = started(["spark-submit", "--master", "local[1]", ROOT / "jobs" / f"{name}.py", *argv], env=cold)
    first_worker(driver)
    os.killpg(driver.pid, signal.SIGKILL)
    assert driver.wait() == -signal.SIGKILL
    assert (spark_nb.load(model).model_id, len(pq.read_table(tmp_path / "lake" / "out"))) == (before, 100)
    assert nb.ok(name, *argv)["rows_read"] == 1500
    assert os.listdir(tmp_path / "lake") == ["out"]


STREAM = """
import os, signal, sys
from pyspark.sql import SparkSession
from spark_nb import NaiveBayes, learn_into

def run(spark, folder, dying):
    columns = {"textCols": ["subject"], "categoricalCols": ["channel"], "gaussianCols": ["order_value"]}
    learner = learn_into(f"{folder}/model", NaiveBayes(labelCol="team", **columns))

    def learn(rows, number):
        learner(rows, number)
        if dying and number == 1:  # the model has the batch, and the checkpoint does not yet
            os.killpg(0, signal.SIGKILL)

    rows = spark.readStream.schema(spark.read.parquet(f"{folder}/in").schema).option("maxFilesPerTrigger", 1)
    writer = rows.parquet(f"{folder}/in").writeStream.option("checkpointLocation", f"{folder}/checkpoint")
    writer.foreachBatch(learn).trigger(availableNow=True).start().awaitTermination()

if __name__ == "__main__":
    run(SparkSession.builder.master("local[2]").config("spark.ui.enabled", False).getOrCreate(), sys.argv[1], True)
"""


def test_a_killed_stream_ends_with_the_batch_model(spark, started, cold, tmp_path):
    pq.write_to_dataset(TABLE, tmp_path / "in", max_rows_per_file=400, row_group_size=400)
    assert started([sys.executable, "-c", STREAM, tmp_path], env=cold, cwd=tmp_path).wait(200) == -signal.SIGKILL
    assert Store(LocalFiles(), str(tmp_path / "model")).head() == 2
    exec(STREAM, script := {"__name__": "stream"})
    script["run"](spark, tmp_path, dying=False)
    assert_same_stats(statistics(tmp_path / "model"), learn(TABLE, **TICKET_SETTINGS).stats, exactly=True)
