"""`fit` and `transform` on this environment's Spark, or over Connect. The JVM is warm and the workers are running."""

import argparse
from contextlib import ExitStack
from functools import partial
from statistics import median
from tempfile import TemporaryDirectory

from pyspark.sql import DataFrame, SparkSession

from benchmarks.harness import machine, print_header, print_row, spark_settings, start_spark, timed
from benchmarks.speed import estimator_job
from benchmarks.workloads import WORK, Work
from spark_nb import NaiveBayes
from tests.connect_server import connect_server

_WORK = ["exact", "bigrams", "short", "1000", "categories", "gaussian", "vectors"]
_FEW_ROWS = 1000


def seconds(work: Work, frame: DataFrame) -> str:
    job = estimator_job(partial(NaiveBayes, **work.ours), frame, None)
    _, *rounds = ([timed(phase)[0] for phase in job] for _ in range(4))
    return "{:.1f} / {:.1f}".format(*map(median, zip(*rounds, strict=True)))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--work", nargs="+", choices=WORK, default=_WORK)
    parser.add_argument("--connect", metavar="PYTHON", help="start a Connect server with this Python")
    args = parser.parse_args()
    with ExitStack() as stack:
        if args.connect:
            address = stack.enter_context(connect_server(args.connect, spark_settings("5g")))
            spark = stack.enter_context(SparkSession.builder.remote(address).getOrCreate())
        else:
            spark = start_spark("5g")
        print(machine(spark))
        print_header(["Work", "Train / score, s", f"The same for {_FEW_ROWS:,} rows"])
        for work in map(WORK.__getitem__, args.work):
            frame = spark.read.parquet(work.path())
            few = f"{stack.enter_context(TemporaryDirectory())}/rows"
            frame.limit(_FEW_ROWS).write.parquet(few)
            print_row([work.title, seconds(work, frame), seconds(work, spark.read.parquet(few))])


if __name__ == "__main__":
    main()
