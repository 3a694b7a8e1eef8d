"""Specs for plotly.js of what a model learned, and of how its versions did."""

from collections.abc import Iterator
from itertools import pairwise
from typing import Any

import numpy as np

from spark_nb.report.plot import LEGEND, LINES, Chart, chart, plain

_HISTORY_FIGURES = {
    "accuracy": "Accuracy",
    "macro_f1": "Macro-F1",
    "roc_auc": "ROC AUC",
    "average_precision": "Average precision",
}


def gaussians(column: dict[str, Any], classes: list[dict[str, Any]]) -> Chart:
    """Each curve is scaled to the same height, or a narrow one would flatten the rest."""
    z, traces = np.linspace(-3.5, 3.5, 57), []
    for index, style in _largest(classes):
        if column["rows"][index]:
            mean, deviation = column["mean"][index], column["deviation"][index]
            points = {"x": (mean + z * deviation).tolist(), "y": np.exp(-z * z / 2).round(4).tolist()}
            traces.append(style | points | {"hovertext": f"{mean:.4g} ± {deviation:.3g}"})
    return chart(traces, "", "", {}, {"visible": False}, height=220, **LEGEND)


def histogram(column: dict[str, Any], classes: list[dict[str, Any]]) -> Chart:
    """Bins are drawn equally wide and labelled with their edges, so that a long tail does not hide the rest."""
    edges, traces = [f"{edge:.4g}" for edge in column["edges"]], []
    for index, style in _largest(classes):
        shares = column["shares"][index]
        notes = [f"{low} to {high}: {share:.1%}" for (low, high), share in zip(pairwise(edges), shares, strict=True)]
        steps = {"x": list(range(len(edges))), "y": [*shares, *shares[-1:]], "hovertext": [*notes, *notes[-1:]]}
        traces.append(style | steps | {"line": style["line"] | {"shape": "hv"}})
    ticks = np.unique(np.linspace(0, len(edges) - 1, 6).round().astype(int)).tolist()
    x = {"tickvals": ticks, "ticktext": [edges[tick] for tick in ticks]}
    return chart(traces, "", "", x, {"tickformat": ".0%", "rangemode": "tozero"}, height=220, **LEGEND)


def validation_history(versions: list[dict[str, Any]]) -> Chart:
    notes = [f"{plain(version['model_id'], 40)}, by {plain(version['action'], 20)}" for version in versions]
    traces = [
        {"x": [version["time"] for version in versions], "y": values, "name": name, "mode": "lines+markers"}
        | {"line": {"color": colour}, "text": notes, "hovertemplate": "%{y:.4f}<br>%{text}"}
        for colour, (key, name) in zip(LINES, _HISTORY_FIGURES.items(), strict=False)
        if any(values := [version["validation"].get(key) for version in versions])
    ]
    return chart(traces, "", "", {"type": "date"}, {}, height=280, **LEGEND)


def _largest(classes: list[dict[str, Any]]) -> Iterator[tuple[int, Chart]]:
    """The classes that are drawn, each with the style of its line."""
    largest = sorted(np.argsort([-entry["rows"] for entry in classes], kind="stable")[: len(LINES)].tolist())
    for colour, index in zip(LINES, largest, strict=False):
        name = plain(classes[index]["label"], 24)
        yield index, {"name": name, "mode": "lines", "line": {"color": colour}, "hoverinfo": "name+text"}
