"""Draws docs/speed.png from the last run of `benchmarks.speed`."""

import json
from pathlib import Path

from matplotlib.figure import Figure

from benchmarks.speed import RESULTS


def main() -> None:
    rows = json.loads(RESULTS.read_text())
    figure = Figure(figsize=(8, 4.6), layout="constrained")
    axes = figure.subplots()
    for offset, phase, colour in ((-0.2, "train", "#2563b0"), (0.2, "score", "#d9701a")):
        bars = axes.barh(
            [at + offset for at in range(len(rows))],
            [row[phase]["ratio"] for row in rows],
            0.38,
            color=colour,
            label=phase,
        )
        axes.bar_label(bars, fmt="%.1f×", padding=3, fontsize=8)
    axes.set_yticks(range(len(rows)), [f"{row['work']} ({row['peer']})" for row in rows])
    axes.axvline(1, color="#55616d", linewidth=0.8)
    axes.invert_yaxis()
    axes.set_xlabel("Times as fast as MLlib")
    axes.spines[["top", "right"]].set_visible(False)
    axes.legend(frameon=False, loc="lower right")
    figure.savefig(Path(__file__).parents[1] / "docs" / "speed.png", dpi=110)


if __name__ == "__main__":
    main()
