"""Training and scoring against MLlib and against release 0.1.0, on the same files and the same two cores.

Every contender has a JVM that is warm. Ours is timed twice: with Python workers that must first start, and with
workers that are running. Scoring uses the model just trained, so it includes the broadcast.
"""

import argparse
import io
import json
import os
import subprocess
import sys
import tarfile
import tempfile
from collections import defaultdict
from collections.abc import Callable
from contextlib import redirect_stderr, redirect_stdout
from functools import partial
from statistics import median
from typing import Any

from pyspark.sql import DataFrame, SparkSession

from benchmarks import data
from benchmarks.harness import drain, machine, print_header, print_row, restart_workers, start_spark, timed
from benchmarks.workloads import WORK, Work
from spark_nb import NaiveBayes
from spark_nb.app import cli

RESULTS = data.CACHE / "speed.json"
RELEASE = "0151aa8"
_LONG_SECONDS = 20  # a peer is not timed again once it has taken this long
Times = tuple[float, float]  # to train, and to score


def run_estimator(make: Callable[[], Any], frame: DataFrame, stored: bool, prepare: Callable[[], None]) -> Times:
    with tempfile.TemporaryDirectory() as folder:

        def train() -> Any:
            model = make().fit(frame)
            if stored:
                model.save(f"{folder}/model")
            return model

        def score() -> None:
            if not stored:
                return drain(model.transform(frame).select("prediction", "probability"))
            scored = type(model).load(f"{folder}/model").transform(frame)
            scored.select("label", "prediction", "probability").write.parquet(f"{folder}/scores")

        prepare()
        training, model = timed(train)
        prepare()
        return training, timed(score)[0]


def run_commands(work: Work, where: str, prepare: Callable[[], None]) -> Times:
    with tempfile.TemporaryDirectory() as folder, redirect_stdout(io.StringIO()), redirect_stderr(log := io.StringIO()):
        shared, times = ["--input", work.path(), "--where", where, "--model", f"{folder}/model"], []
        for argv in (["train", *work.flags], ["score", "--keep", "label", "--output", f"{folder}/scores"]):
            prepare()
            seconds, status = timed(partial(cli.main, [*argv, *shared]))
            assert not status, log.getvalue()
            times.append(seconds)
        return times[0], times[1]


def run_ours(spark: SparkSession, work: Work, mode: str) -> Times:
    """`mode` is `warm-up`, `new` for workers that must start, `running`, or `compiling` for an empty Numba cache."""
    with tempfile.TemporaryDirectory() as empty:

        def prepare() -> None:
            if mode in ("new", "compiling"):
                restart_workers(spark, tempfile.mkdtemp(dir=empty) if mode == "compiling" else "")

        where = "rand(0) < 0.1" if mode == "warm-up" else "true"
        frame = spark.read.parquet(work.path()).where(where)
        if mode == "running":  # scoring has just restarted them, and training also uses workers of another kind
            NaiveBayes(**work.ours).fit(frame.limit(2000).repartition(2))
        if work.flags:
            return run_commands(work, where, prepare)
        return run_estimator(partial(NaiveBayes, **work.ours), frame, False, prepare)


def run_limit(spark: SparkSession, frame: DataFrame, work: Work, mode: str) -> Times:
    from benchmarks import limits  # here, as the release's process lacks what it imports

    spec, classes = NaiveBayes(**work.ours)._spec(), frame.select("label").distinct().count()

    def seconds(action: Callable[[DataFrame], None]) -> float:
        action(frame.where("rand(0) < 0.01"))
        if mode == "new":
            restart_workers(spark)
        return timed(partial(action, frame))[0]

    actions = partial(limits.train_nothing, spec=spec), partial(limits.score_nothing, spec=spec, classes=classes)
    return seconds(actions[0]), seconds(actions[1])


class Release:
    """This module in another process, where `spark_nb` is the release's. It answers one request a line."""

    def __init__(self) -> None:
        root, folder = data.CACHE.parents[1], data.CACHE / RELEASE
        archive = subprocess.check_output(["git", "archive", RELEASE, "spark_nb"], cwd=root)
        with tarfile.open(fileobj=io.BytesIO(archive)) as files:
            files.extractall(folder, filter="data")
        self._process = subprocess.Popen(
            [sys.executable, "-m", "benchmarks.speed", "--serve"], stdin=subprocess.PIPE, stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL, text=True, cwd=folder, env=os.environ | {"PYTHONPATH": f"{folder}:{root}"},
        )  # fmt: skip

    def run(self, name: str, mode: str) -> Times:
        assert self._process.stdin
        assert self._process.stdout
        print(name, mode, file=self._process.stdin, flush=True)
        training, scoring = json.loads(self._process.stdout.readline())
        return training, scoring


def measure(spark: SparkSession, release: Release, name: str, repeats: int) -> dict[str, Any]:
    work, frame = WORK[name], spark.read.parquet(WORK[name].path())
    contenders: dict[str, Callable[[], Times]] = {}
    for mode in ("new", "running"):
        contenders |= {mode: partial(run_ours, spark, work, mode), f"release {mode}": partial(release.run, name, mode)}
        contenders[f"limit {mode}"] = partial(run_limit, spark, frame, work, mode)
    for peer, make in work.peers.items():
        contenders[peer] = partial(run_estimator, make, frame, bool(work.flags), lambda: None)
        run_estimator(make, frame.sample(0.05, seed=0), bool(work.flags), lambda: None)
    run_ours(spark, work, "warm-up")
    release.run(name, "warm-up")
    if name == "zipf":
        contenders["compiling"] = partial(run_ours, spark, work, "compiling")
    times: dict[str, list[Times]] = defaultdict(list)
    for _ in range(repeats):
        for contender, run in contenders.items():
            if contender not in work.peers or sum(map(sum, times[contender])) < _LONG_SECONDS:
                times[contender].append(run())
    medians = {contender: list(map(median, zip(*pairs, strict=True))) for contender, pairs in times.items()}
    return {"work": work.title, "peers": list(work.peers), "seconds": medians}


def show(result: dict[str, Any]) -> None:
    for index, phase in enumerate(("train", "score")):
        seconds = {contender: pair[index] for contender, pair in result["seconds"].items()}
        ours = seconds["new"], seconds["running"]

        def ratios(new: float, running: float, ours: Times = ours) -> str:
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
    args, spark = parser.parse_args(), start_spark("6g")
    if args.serve:
        for name, mode in map(str.split, sys.stdin):
            print(json.dumps(run_ours(spark, WORK[name], mode)), flush=True)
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
