"""Time and peak memory at the edges. Each figure is one cold command, with a 2 GB JVM."""

import argparse
import json
import tempfile
from collections.abc import Callable
from pathlib import Path

from benchmarks import data
from benchmarks.harness import command, print_header, print_row, watched

TEXT = ["--text", "text"]
WIDE = 2000
CASES: dict[str, tuple[str, Callable[[], str], list[str]]] = {
    "zipf": ("Zipf text, 290 MB", data.zipf, TEXT),
    "tenfold": ("Ten times the rows", lambda: data.zipf(10), TEXT),
    "large-partitions": ("The same in two partitions", lambda: data.zipf(10), TEXT),
    "result-size": ("Zipf text, 290 MB, with a `maxResultSize` of 8 MB", data.zipf, TEXT),
    "classes": ("1,000 classes, 2 million terms", data.many_classes, TEXT),
    "min-df": ("20 million terms, `--min-df 2`", data.many_terms, [*TEXT, "--min-df", "2"]),
    "vocab-size": ("20 million terms, `--vocab-size 100000`", data.many_terms, [*TEXT, "--vocab-size", "100000"]),
    "unpruned": ("20 million terms, unpruned", data.many_terms, TEXT),
    "small": ("Zipf text, 73 MB in 4 files", lambda: data.small_zipf("small"), TEXT),
    "partitions": ("The same in 2,000 files", lambda: data.small_zipf("partitions", files=2000), TEXT),
    "majority": ("The same with a 99.9% class", lambda: data.small_zipf("majority", majority=0.999), TEXT),
    "document": ("The same with one 50 MB document", lambda: data.small_zipf("document", huge=True), TEXT),
    "wide": (
        "2,000 Gaussian columns, 20,000 rows",
        lambda: data.gaussians(20_000, WIDE),
        ["--gaussian", *(f"x{i}" for i in range(WIDE))],
    ),
}
CONF = {
    "large-partitions": ["--conf", "spark.sql.files.maxPartitionBytes=4g"],
    "result-size": ["--conf", "spark.driver.maxResultSize=8m"],
}


def measure(title: str, path: str, flags: list[str], conf: list[str], folder: Path) -> None:
    shared = [*conf, "--input", path, "--model", folder / "model", "--report", folder / "report.json"]
    seconds, peaks, done = watched(command("train", *shared, *flags))
    if done.returncode == 2:
        return print_row([title, f"refused after {seconds:.0f}", peaks, "", "", ""])
    assert not done.returncode, done.stdout
    terms = sum(json.loads((folder / "report.json").read_text())["terms"].values())
    scoring, score_peaks, done = watched(command("score", *shared, "--output", folder / "out", "--keep", "label"))
    assert not done.returncode, done.stdout
    print_row([title, seconds, peaks, scoring, score_peaks, f"{terms:,}" if terms else ""])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--case", nargs="+", choices=CASES, default=list(CASES))
    memory = "Driver / worker / JVM, MB"
    print_header(["Input", "Train, s", memory, "Score, s", memory, "Terms kept"])
    for name in parser.parse_args().case:
        title, path, flags = CASES[name]
        with tempfile.TemporaryDirectory() as folder:
            measure(title, path(), flags, CONF.get(name, []), Path(folder))


if __name__ == "__main__":
    main()
