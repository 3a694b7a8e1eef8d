"""What the benchmarks share: one Spark session, a clock, and Markdown tables."""

import os
import platform
import sys
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import TypeVar

import numpy as np
import pyarrow as pa
from pyspark.sql import DataFrame, SparkSession

from spark_nb.app.java import use_suitable_java

Result = TypeVar("Result")


def start_spark(memory: str) -> SparkSession:
    use_suitable_java()
    os.environ.update(PYSPARK_PYTHON=sys.executable, SPARK_LOCAL_IP="127.0.0.1")
    settings: dict[str, str | int | float | bool | None] = {
        "spark.driver.memory": memory,
        "spark.log.level": "OFF",
        "spark.ui.enabled": False,
        "spark.ui.showConsoleProgress": False,
    }
    return SparkSession.builder.master("local[2]").config(map=settings).getOrCreate()


def machine(spark: SparkSession) -> str:
    versions = f"Spark {spark.version}, Python {platform.python_version()}, NumPy {np.__version__}"
    return f"{os.cpu_count()} cores, {versions}, Arrow {pa.__version__}"


def timed(action: Callable[[], Result]) -> tuple[float, Result]:
    started = time.perf_counter()
    result = action()
    return time.perf_counter() - started, result


def drain(frame: DataFrame) -> None:
    """Compute every row and column, and write nothing."""
    frame.write.format("noop").mode("overwrite").save()


def hand_to_python(frame: DataFrame) -> None:
    """The limit: pass the rows to Python workers as Arrow batches, and do nothing with them."""

    def ignore(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        yield pa.record_batch({"rows": [sum(map(len, batches))]})

    frame.mapInArrow(ignore, "rows long").collect()


def print_row(cells: Sequence[object]) -> None:
    print("|", " | ".join(f"{cell:.1f}" if isinstance(cell, float) else str(cell) for cell in cells), "|", flush=True)


def print_header(cells: Sequence[str]) -> None:
    print()
    print_row(cells)
    print_row(["---"] * len(cells))
