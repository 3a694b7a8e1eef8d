"""What the benchmarks share: one Spark session, a clock, and Markdown tables."""

import io
import os
import platform
import re
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Sequence
from contextlib import redirect_stderr, redirect_stdout, suppress
from pathlib import Path
from typing import NamedTuple, TypeVar

import numpy as np
import psutil
import pyarrow as pa
from pyspark.sql import DataFrame, SparkSession

from spark_nb.app import cli
from spark_nb.app.java import use_suitable_java

Result = TypeVar("Result")


def pin_cores() -> None:
    """Every process that starts from here on shares the same two cores."""
    os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:2])


def restart_workers(spark: SparkSession, numba_cache: str = "") -> None:
    """Spark keeps a pool of Python workers for each environment, so the next job starts new ones, and their daemon."""
    spark.sparkContext.environment.update(BENCHMARK_RUN=str(time.time_ns()), NUMBA_CACHE_DIR=numba_cache)
    (jvm,) = (child for child in psutil.Process().children() if child.name() == "java")
    daemons, family = jvm.children(), jvm.children(recursive=True)
    for daemon in daemons:  # it ends its workers, which would otherwise hold their memory for a minute
        daemon.terminate()
    while any(map(_is_alive, family)):  # or their end would be timed as a part of the next job
        time.sleep(0.01)


def _is_alive(process: psutil.Process) -> bool:
    with suppress(psutil.NoSuchProcess):
        return process.status() != psutil.STATUS_ZOMBIE
    return False


def spark_settings(memory: str) -> dict[str, str | int | float | bool | None]:
    """The settings for a JVM, which is to be started next."""
    pin_cores()
    use_suitable_java()
    os.environ.update(PYSPARK_PYTHON=sys.executable, SPARK_LOCAL_IP="127.0.0.1")
    return {
        "spark.driver.memory": memory,
        # Or whichever contender first makes the heap grow would pay for its pages.
        "spark.driver.extraJavaOptions": f"-Xms{memory} -XX:+AlwaysPreTouch",
        "spark.log.level": "OFF",
        "spark.ui.enabled": False,
        "spark.ui.showConsoleProgress": False,
    }


def start_spark(memory: str) -> SparkSession:
    return SparkSession.builder.master("local[2]").config(map=spark_settings(memory)).getOrCreate()


def machine(spark: SparkSession) -> str:
    versions = f"Spark {spark.version}, Python {platform.python_version()}, NumPy {np.__version__}"
    return f"{os.cpu_count()} cores, {versions}, Arrow {pa.__version__}"


def timed(action: Callable[[], Result]) -> tuple[float, Result]:
    started = time.perf_counter()
    result = action()
    return time.perf_counter() - started, result


def time_command(*argv: str) -> float:
    """In this process, and so in its running Spark session."""
    with redirect_stdout(io.StringIO()), redirect_stderr(log := io.StringIO()):
        seconds, status = timed(lambda: cli.main(argv))
    assert not status, log.getvalue()
    return seconds


def drain(frame: DataFrame) -> None:
    """Compute every row and column, and write nothing."""
    frame.write.format("noop").mode("overwrite").save()


def print_row(cells: Sequence[object]) -> None:
    print("|", " | ".join(f"{cell:.1f}" if isinstance(cell, float) else str(cell) for cell in cells), "|", flush=True)


def print_header(cells: Sequence[str]) -> None:
    print()
    print_row(cells)
    print_row(["---"] * len(cells))


class Peaks(NamedTuple):
    """The most resident memory, in MB, that one process of each kind held."""

    driver: int
    worker: int
    jvm: int

    def __str__(self) -> str:
        return f"{self.driver} / {self.worker} / {self.jvm}"


def watched(argv: Sequence[object]) -> tuple[float, Peaks, subprocess.CompletedProcess[str]]:
    """Run a command in a new process: its time, its memory and its outcome."""
    peaks = dict.fromkeys(Peaks._fields, 0)
    with tempfile.TemporaryFile("w+") as output:
        started = time.perf_counter()
        process = subprocess.Popen(list(map(str, argv)), stdout=output, stderr=output, text=True)
        while process.poll() is None:
            for one in _family(process.pid):
                with suppress(psutil.Error, OSError):
                    kind = "driver" if one.pid == process.pid else "jvm" if one.name() == "java" else "worker"
                    if kind != "worker" or "pyspark.daemon" in one.cmdline():
                        found = re.search(r"VmHWM:\s+(\d+)", Path(f"/proc/{one.pid}/status").read_text())
                        peaks[kind] = max(peaks[kind], int(found[1]) // 1024 if found else 0)
            time.sleep(0.2)
        seconds = time.perf_counter() - started
        output.seek(0)
        return seconds, Peaks(**peaks), subprocess.CompletedProcess(process.args, process.returncode, output.read())


def _family(pid: int) -> list[psutil.Process]:
    with suppress(psutil.Error):
        top = psutil.Process(pid)
        return [top, *top.children(recursive=True)]
    return []


def command(*argv: object) -> list[object]:
    return [sys.executable, "-m", "spark_nb", *argv, "--master", "local[2]"]
