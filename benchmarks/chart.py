"""Draws docs/speed.png from the last run of `benchmarks.speed`."""

import json
from pathlib import Path

from matplotlib.figure import Figure

from benchmarks.speed import RESULTS
from benchmarks.workloads import WORK


def main() -> None:
    results = json.loads(RESULTS.read_text())
    shown = (name for name, work in WORK.items() if work.peers and name != "exact")  # its peers are the slow ones
    rows = [results[name] for name in shown if name in results]
    figure = Figure(figsize=(8, 4.6), layout="constrained")
    axes = figure.subplots()
    for index, (offset, phase, colour) in enumerate([(-0.2, "train", "#2563b0"), (0.2, "score", "#d9701a")]):
        seconds = [{name: pair[index] for name, pair in row["seconds"].items()} for row in rows]
        ratios = [
            min(one[peer] for peer in row["peers"]) / one["ours new"] for row, one in zip(rows, seconds, strict=True)
        ]
        bars = axes.barh([at + offset for at in range(len(rows))], ratios, 0.38, color=colour, label=phase)
        axes.bar_label(bars, fmt="%.1f×", padding=3, fontsize=8)
    axes.set_yticks(range(len(rows)), [row["work"] for row in rows])
    axes.axvline(1, color="#55616d", linewidth=0.8)
    axes.invert_yaxis()
    axes.set_xlabel("Times as fast as the quickest MLlib pipeline, with the start of our workers")
    axes.spines[["top", "right"]].set_visible(False)
    axes.legend(frameon=False, loc="lower right")
    figure.savefig(Path(__file__).parents[1] / "docs" / "speed.png", dpi=110)


if __name__ == "__main__":
    main()
