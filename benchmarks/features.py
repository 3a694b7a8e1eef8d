"""Each feature through each interface, on public data that nothing was tuned to. It looks for slow paths.

Each figure is one timing in a warm session: for 1,000 rows, and for many.
"""

import argparse
import shlex
import tempfile
from collections.abc import Iterator
from functools import partial
from statistics import median

import pyarrow.parquet as pq
from pyspark.sql import SparkSession

import spark_nb
from benchmarks import data
from benchmarks.harness import drain, machine, print_header, print_row, start_spark, time_command, timed

_ROWS = {"r8": 160_000, "adult": 1_000_000}
_NUMBERS = "age fnlwgt education_num capital_gain capital_loss hours_per_week"
_CATEGORIES = "--categorical workclass education marital_status occupation relationship race sex native_country"
_TEXT = [
    "", "--model-type bernoulli", "--model-type complement", "--term-weight binary", "--term-weight lognorm",
    "--term-weight tfidf", "--ngrams 3", "--subwords", "--min-df 5", "--stop-words english",
    "--token-pattern [a-z]+", "--calibrate", "--tune",
]  # fmt: skip
_TABLE = {
    "Categories": _CATEGORIES,
    "Gaussians": f"--gaussian {_NUMBERS}",
    "Poisson counts": f"--poisson {_NUMBERS}",
    "Histograms": f"--histogram {_NUMBERS}",
    "Two crossed pairs": "--cross age,sex education,race",
    "Weighted categories": f"{_CATEGORIES} --weight fnlwgt",
    "Derived columns": "--derive 'gain=ln(1 + capital_gain)' 'decade=age div 10' --gaussian gain --categorical decade",
    "Columns chosen by tuning": "--label label --tune",
}
SETUPS = {f"Text {flags}".strip(): ("r8", f"--text text {flags}") for flags in _TEXT}
SETUPS |= {title: ("adult", flags) for title, flags in _TABLE.items()}


def time_model(spark: SparkSession, path: str, flags: str, folder: str) -> Iterator[float]:
    given = "--input", path, "--model", (model := f"{folder}/model")
    yield time_command("train", *given, *shlex.split(flags))
    yield time_command("score", *given, "--keep", "label", "--output", f"{folder}/scores")
    yield time_command("evaluate", *given)
    stored, frame = spark_nb.NaiveBayesModel.load(model), spark.read.parquet(path)
    yield timed(lambda: drain(stored.transform(frame).select("prediction", "probability")))[0]
    yield timed(lambda: drain(stored.explain(frame).select("explanation")))[0]
    if "--derive" not in flags:  # only Spark computes SQL
        yield timed(partial(spark_nb.load(model).predict_proba, pq.read_table(path)))[0]


def time_one_row(path: str, folder: str) -> float:
    """The median for one dict with no JVM. A text is cut to 160 characters."""
    model, rows = spark_nb.load(f"{folder}/model"), pq.read_table(path).to_pylist()
    rows = [row | {"text": row["text"][:160]} if "text" in row else row for row in rows]
    return median(timed(partial(model.predict_proba, [row]))[0] for row in rows)


def time_other_commands(path: str, flags: str, rows: int, folder: str) -> dict[str, float]:
    source, model, columns = ["--input", path], ["--model", f"{folder}/model"], shlex.split(flags)
    time_command("train", *source, *model, *columns)
    time_command("train", *source, "--model", f"{folder}/other", *columns, "--where", "rand(0) < 0.1")
    commands = {
        "classify": [*source, "--examples", path, *columns, "--keep", "label", "--output", f"{folder}/classified"],
        "suggest": [*source, "--label", "label"],
        "report": [*source, *model, "--output", f"{folder}/report.html"],
        "sample": [*model, "--rows", str(rows), "--output", f"{folder}/sample"],
        "inspect": model,
        "export": [*model, "--output", f"{folder}/exported"],
        "revise": [*model, "--smoothing", "0.5"],
        "update": ["--input", f"{folder}/sample", *model, "--batch-id", "sample"],
        "merge": ["--from", f"{folder}/model", f"{folder}/other", "--model", f"{folder}/merged"],
    }
    return {name: time_command(name, *argv) for name, argv in commands.items()}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--setup", nargs="*", choices=SETUPS, default=list(SETUPS))
    chosen, spark = parser.parse_args().setup, start_spark("5g")
    print(machine(spark))
    with tempfile.TemporaryDirectory() as parent:
        folder = partial(tempfile.mkdtemp, dir=parent)
        list(time_model(spark, data.resampled("r8", _ROWS["r8"]), "--text text", folder()))
        print_header(["Model", "`train`", "`score`", "`evaluate`", "`transform`", "`explain`", "No JVM", "One row, µs"])
        for title in chosen:
            name, flags = SETUPS[title]
            small, large, last = data.resampled(name, 1000), data.resampled(name, _ROWS[name]), folder()
            times = list(time_model(spark, small, flags, folder())), list(time_model(spark, large, flags, last))
            one = [] if "--derive" in flags else [round(1e6 * time_one_row(small, last))]
            print_row([title, *(f"{few:.1f} / {many:.1f}" for few, many in zip(*times, strict=True)), *one])
        for name, flags in (SETUPS["Text"], ("adult", f"{_CATEGORIES} --histogram {_NUMBERS}")):
            few, many = (time_other_commands(data.resampled(name, n), flags, n, folder()) for n in (1000, _ROWS[name]))
            print(name, *(f"{command} {few[command]:.1f} / {many[command]:.1f}" for command in few), sep="; ")


if __name__ == "__main__":
    main()
