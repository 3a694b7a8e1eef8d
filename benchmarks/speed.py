"""Training and scoring against MLlib and against release 0.1.0, on the same files and the same two cores.

Every contender has a JVM that is warm. Ours is timed twice: with Python workers that must first start, and then
again with those workers. Scoring uses a model just trained, so it includes the broadcast.
"""

import argparse
import compileall
import io
import json
import os
import subprocess
import sys
import tarfile
import tempfile
from collections import defaultdict
from collections.abc import Callable
from functools import partial
from statistics import median
from typing import Any
from uuid import uuid4

from pyspark.sql import DataFrame, SparkSession

from benchmarks import data
from benchmarks.harness import (
    drain,
    machine,
    print_header,
    print_row,
    restart_workers,
    start_spark,
    time_command,
    timed,
)
from benchmarks.workloads import WORK, Work
from spark_nb import NaiveBayes

RESULTS = data.CACHE / "speed.json"
RELEASE = "0151aa8"
_LONG_SECONDS = 20  # a peer is not timed again once it has taken this long
Job = tuple[Callable[[], object], Callable[[], object]]  # to train, and to score
Times = dict[str, list[float]]  # for each contender, the seconds to train and to score


def estimator_job(make: Callable[[], Any], frame: DataFrame, folder: str | None) -> Job:
    """Each scoring takes a model that has not scored yet. With a `folder`, models and scores are stored there."""
    models = []

    def train() -> None:
        models.append(model := make().fit(frame))
        if folder:
            model.save(f"{folder}/{model.uid}")

    def score() -> None:
        model = models.pop()
        if not folder:
            return drain(model.transform(frame).select("prediction", "probability"))
        scored = type(model).load(f"{folder}/{model.uid}").transform(frame)
        scored.select("label", "prediction", "probability").write.parquet(f"{folder}/{model.uid}-scores")

    return train, score


def command_job(work: Work, where: str, folder: str) -> Job:
    def run(*argv: str) -> None:
        time_command(*argv, "--input", work.path(), "--where", where, "--model", f"{folder}/model")

    def score() -> None:
        run("score", "--keep", "label", "--output", f"{folder}/{uuid4()}")

    return partial(run, "train", *work.flags), score


def time_twice(spark: SparkSession, job: Job, name: str) -> Times:
    """Each phase runs with new workers, and then again with the same ones."""
    times = defaultdict(list)
    for phase in job:
        restart_workers(spark)
        for workers in ("new", "running"):
            times[f"{name} {workers}"].append(timed(phase)[0])
    return times


def run_ours(spark: SparkSession, work: Work, name: str) -> Times:
    """`name` is `warm-up` for a tenth of the rows, `compiling` for an empty Numba cache, or that of a contender."""
    where = "rand(0) < 0.1" if name == "warm-up" else "true"
    with tempfile.TemporaryDirectory() as folder:
        frame, make = spark.read.parquet(work.path()).where(where), partial(NaiveBayes, **work.ours)
        job = command_job(work, where, folder) if work.flags else estimator_job(make, frame, None)
        if name != "compiling":
            return time_twice(spark, job, name)
        times = []
        for phase in job:
            restart_workers(spark, numba_cache=tempfile.mkdtemp(dir=folder))
            times.append(timed(phase)[0])
        return {name: times}


def run_peer(work: Work, frame: DataFrame, name: str) -> Times:
    with tempfile.TemporaryDirectory() as folder:
        job = estimator_job(work.peers[name], frame, folder if work.flags else None)
        return {name: [timed(phase)[0] for phase in job]}


def run_limit(spark: SparkSession, work: Work, frame: DataFrame) -> Times:
    from benchmarks.limits import score_nothing, train_nothing  # here, as the release lacks what they use

    spec, classes = NaiveBayes(**work.ours)._spec(), frame.select("label").distinct().count()
    job = partial(train_nothing, frame, spec), partial(score_nothing, frame, spec, classes)
    return time_twice(spark, job, "limit")


class Release:
    """This module in another process, where `spark_nb` is the release's. It answers one request a line."""

    def __init__(self) -> None:
        root, folder = data.CACHE.parents[1], data.CACHE / RELEASE
        archive = subprocess.check_output(["git", "archive", RELEASE, "spark_nb"], cwd=root)
        with tarfile.open(fileobj=io.BytesIO(archive)) as files:
            files.extractall(folder, filter="data")
        for package in (root, folder):  # as installing them would
            compileall.compile_dir(package / "spark_nb", quiet=1)
        self._process = subprocess.Popen(
            [sys.executable, "-m", "benchmarks.speed", "--serve"], stdin=subprocess.PIPE, stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL, text=True, cwd=folder, env=os.environ | {"PYTHONPATH": f"{folder}:{root}"},
        )  # fmt: skip

    def run(self, work: str, name: str) -> Times:
        assert self._process.stdin
        assert self._process.stdout
        print(work, name, file=self._process.stdin, flush=True)
        answer = self._process.stdout.readline()
        assert answer, f"the release failed on {work}"
        return json.loads(answer)


def measure(spark: SparkSession, release: Release, name: str, repeats: int) -> dict[str, Any]:
    work, frame = WORK[name], spark.read.parquet(WORK[name].path())
    for peer in work.peers:
        run_peer(work, frame.sample(fraction=0.05, seed=0), peer)
    run_ours(spark, work, "warm-up")
    release.run(name, "warm-up")
    times: dict[str, list[list[float]]] = defaultdict(list)
    for _ in range(repeats):
        found = run_ours(spark, work, "ours") | release.run(name, "release") | run_limit(spark, work, frame)
        if name == "zipf" and not times:
            found |= run_ours(spark, work, "compiling")
        for peer in work.peers:
            if sum(map(sum, times.get(peer, ()))) < _LONG_SECONDS:
                found |= run_peer(work, frame, peer)
        for contender, seconds in found.items():
            times[contender].append(seconds)
    medians = {contender: list(map(median, zip(*pairs, strict=True))) for contender, pairs in times.items()}
    return {"work": work.title, "peers": list(work.peers), "seconds": medians}


def show(result: dict[str, Any]) -> None:
    for index, phase in enumerate(("train", "score")):
        seconds = {contender: pair[index] for contender, pair in result["seconds"].items()}
        ours = seconds["ours new"], seconds["ours running"]

        def ratios(new: float, running: float, ours: tuple[float, float] = ours) -> str:
            return f"{new / ours[0]:.1f}× / {running / ours[1]:.1f}×"

        peers = [f"{peer}: {seconds[peer]:.1f} s, {ratios(seconds[peer], seconds[peer])}" for peer in result["peers"]]
        release = ratios(seconds["release new"], seconds["release running"])
        limit = "{limit new:.1f} / {limit running:.1f}".format_map(seconds)
        print_row([result["work"], phase, "{:.1f} / {:.1f}".format(*ours), limit, release, "; ".join(peers)])
        if "compiling" in seconds:
            print_row(["The same, with an empty Numba cache", phase, seconds["compiling"], "", "", ""])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--work", nargs="+", choices=WORK, default=list(WORK))
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--serve", action="store_true", help=argparse.SUPPRESS)
    args, spark = parser.parse_args(), start_spark("5g")
    if args.serve:
        for work, name in map(str.split, sys.stdin):
            # Or the release could not score Vectors on Spark 4.3. compat.feeds_udf_columns says why.
            spark.conf.set("spark.sql.execution.arrow.pythonUDF.columnarInput.enabled", work != "vectors")
            print(json.dumps(run_ours(spark, WORK[work], name)), flush=True)
        return
    print(machine(spark))
    print_header(["Work", "Phase", "New / running workers, s", "Limit, s", "Against 0.1.0", "Against MLlib"])
    release, results = Release(), json.loads(RESULTS.read_text()) if RESULTS.exists() else {}
    for name in args.work:  # a run of some work keeps the other results, for the chart
        results[name] = measure(spark, release, name, args.repeats)
        show(results[name])
        RESULTS.write_text(json.dumps(results, indent=1))


if __name__ == "__main__":
    main()
