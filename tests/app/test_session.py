"""What an operator sees as a session ends, or when a JVM or an executor fails. Each test starts a JVM of its own."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

from spark_nb.app import java
from tests.helpers import ROOT, TICKETS

TRAIN = ["--input", TICKETS, "--label", "team", "--text", "subject"]


def run(*argv, cwd, **variables):
    java.use_suitable_java()
    environment = {key: value for key, value in os.environ.items() if not key.startswith("SPARK_CONNECT")}
    environment |= {"PYTHONPATH": str(ROOT), "PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}", **variables}
    streams = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    done = subprocess.run(argv, cwd=cwd, env=environment, text=True, timeout=300, **streams)
    return done.returncode, done.stdout


@pytest.mark.classic
def test_a_failed_task_reaches_the_clusters_log_without_secrets(tmp_path):
    """The task fails because the executor's Python lacks Numba, and its message happens to hold a secret."""
    (tmp_path / "hidden").mkdir()
    (tmp_path / "hidden" / "numba.py").write_text("raise ModuleNotFoundError(\"No module named 'numba' hunter\" + '2')")
    python = tmp_path / "python"
    python.write_text(f'#!/bin/sh\nPYTHONPATH={tmp_path}/hidden:$PYTHONPATH exec {sys.executable} "$@"\n')
    python.chmod(0o755)
    submit = ["spark-submit", "--master", "local[1]", "--conf", "spark.hadoop.fs.s3a.secret.key=hunter2"]
    submit += ["--conf", f"spark.pyspark.driver.python={sys.executable}", "--conf", f"spark.pyspark.python={python}"]
    status, log = run(*submit, ROOT / "jobs" / "train.py", *TRAIN, "--model", "m", cwd=tmp_path)
    assert status == 2, log
    assert "ERROR Executor: Exception in task" in log
    assert "hunter2" not in log
    (error,) = (line for line in log.splitlines() if line.startswith("error:"))
    assert "an executor's Python cannot import numba" in error


@pytest.mark.classic
def test_a_jvm_that_runs_out_of_memory_says_so(tmp_path):
    greedy = "size(array_repeat(subject, 2000000000 - length(subject))) > length(subject)"
    train = [sys.executable, "-m", "spark_nb", "train", *TRAIN, "--model", "m", "--where", greedy]
    status, log = run(*train, "--master", "local[1]", cwd=tmp_path)
    assert status == 2, log
    assert log.splitlines()[-1].startswith("error: Spark's JVM ran out of memory")
    assert "Traceback" not in log


@pytest.mark.classic
def test_a_session_ends_without_waiting_for_the_accumulator_server_and_another_can_start(tmp_path):
    code = """if True:
    import threading
    from spark_nb.app.session import session
    for _ in range(2):
        with session("test", "local[1]", {}, False) as spark:
            counter, server = spark.sparkContext.accumulator(0), spark.sparkContext._accumulatorServer
            spark.sparkContext.parallelize([2, 3]).foreach(counter.add)
            release, ended, shutdown = threading.Event(), threading.Event(), server.shutdown
            server.shutdown = lambda: (release.wait(60), shutdown(), ended.set())
        print(counter.value, ended.is_set(), release.set() or ended.wait(60))
    """
    assert run(sys.executable, "-c", code, cwd=tmp_path) == (0, "5 False True\n" * 2)
