"""Ten times the rows, and a 1% update against retraining. The commands run in one warm Spark session."""

import tempfile
from statistics import median

from benchmarks import data
from benchmarks.harness import machine, start_spark, time_command

UPDATES = 12


def main() -> None:
    small, large, batches = data.zipf(), data.zipf(10), [data.one_percent(number) for number in range(UPDATES)]
    print(machine(start_spark("2g")))
    with tempfile.TemporaryDirectory() as model:
        once = [time_command("train", "--input", small, "--text", "text", "--model", model) for _ in range(4)][1:]
        full = [time_command("train", "--input", large, "--text", "text", "--model", model) for _ in range(2)]
        updates = [time_command("update", "--input", path, "--model", model, "--batch-id", path) for path in batches]
    print(f"train on 290 MB: {median(once):.1f} s; on ten times the rows: {median(full):.1f} s")
    print(f"which is {median(full) / median(once):.1f} times as long")
    print("each 1% update in turn, s:", *(f"{seconds:.1f}" for seconds in updates))
    print(f"retraining takes {median(full) / median(updates):.1f} times as long as the median update")


if __name__ == "__main__":
    main()
