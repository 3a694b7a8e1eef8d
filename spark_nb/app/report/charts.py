"""Specs for plotly.js. It reads some HTML in labels, so users' text goes through `_plain`."""

import html
from typing import Any

import numpy as np

from spark_nb.app import console
from spark_nb.core.inspection.explanation import PRIOR, REST

Chart = dict[str, Any]
_BLUE, _ORANGE, _GREY, _GRID = "#2563b0", "#d9701a", "#8a94a0", "#e8ebef"
_LINES = [_BLUE, _ORANGE, "#1b8a5a", "#b0389a", "#6b52c7", "#9a7b00", "#0e8fa3", "#c23b3b"]
_MATRIX_CLASSES = 100
_LARGEST = 1e6  # where an infinite contribution is drawn


def confusion(figures: dict[str, Any]) -> Chart:
    """Each row as shares of its class. The square root in the colours keeps rare mistakes visible."""
    shown = sorted(figures["per_class"], key=lambda row: -row["rows"])[:_MATRIX_CLASSES]
    shown = [row for row in figures["per_class"] if row in shown]
    index, size = {row["label"]: at for at, row in enumerate(shown)}, len(shown)
    counts = np.zeros((size, size), int)
    for cell in figures["confusion"]:
        if cell["label"] in index and cell["predicted"] in index:
            counts[index[cell["label"]], index[cell["predicted"]]] = cell["rows"]
    shares = counts / np.maximum([[row["rows"]] for row in shown], 1)
    longest = min(34 if size > 10 else 18, max(len(str(row["label"])) for row in shown))  # few classes share a row
    names = [_plain(row["label"], longest) for row in shown]
    notes = [
        [
            f"{names[i]} → {names[j]}<br>{n:,} rows, {shares[i, j]:.1%} of the class" if n else ""
            for j, n in enumerate(row)
        ]
        for i, row in enumerate(counts.tolist())
    ]
    stops = np.linspace(0, 1, 9)
    colours = [
        [stop**2, "rgb({},{},{})".format(*np.round(255 - stop * np.array([235, 180, 105])).astype(int))]
        for stop in stops
    ]
    trace = {
        "type": "heatmap", "z": [[share or None for share in row] for row in shares.round(6).tolist()],
        "zmin": 0, "zmax": 1, "colorscale": colours, "xgap": 1, "ygap": 1,
        "hovertext": notes, "hoverinfo": "text", "hoverongaps": False, "showscale": size > 20,
        "colorbar": {"tickformat": ".0%", "thickness": 10, "len": 0.4, "outlinewidth": 0},
    }  # fmt: skip
    axis = {"tickvals": list(range(size)), "ticktext": names, "tickfont": {"size": 12 if size <= 30 else 9}}
    axis |= {"showgrid": size > 20, "range": [-0.5, size - 0.5]}
    upright = size * longest > 36
    x, y = axis | {"tickangle": -90 if upright else 0}, axis | {"range": [size - 0.5, -0.5]}
    height = max(340, size * (28 if size <= 20 else 11) + 90 + 5 * longest * upright)
    numbers = [
        {"x": j, "y": i, "text": f"{counts[i, j]:,}", "showarrow": False}
        | ({"font": {"color": "white"}} if shares[i, j] > 0.4 else {})
        for i, j in (np.argwhere(counts).tolist() if size <= 20 else [])
    ]
    return _chart([trace], "Predicted", "True", x, y, height=height, annotations=numbers)


def reliability(figures: dict[str, Any]) -> Chart:
    bins = figures["reliability"]
    most = max(row["rows"] for row in bins)
    ideal = {
        "x": [0, 1],
        "y": [0, 1],
        "mode": "lines",
        "line": {"color": _GREY, "dash": "dot", "width": 1},
        "hoverinfo": "skip",
    }
    points = {
        "x": [row["confidence"] for row in bins], "y": [row["accuracy"] for row in bins], "mode": "markers",
        "marker": {"size": [6 + 16 * (row["rows"] / most) ** 0.5 for row in bins], "color": _BLUE}, "cliponaxis": False,
        "customdata": [row["rows"] for row in bins],
        "hovertemplate": "%{customdata:,} rows: says %{x:.1%}, is right in %{y:.1%}<extra></extra>",
    }  # fmt: skip
    share = {"range": [0, 1.03], "tickformat": ".0%"}
    return _chart([ideal, points], "Stated confidence", "Share that is right", share, share)


def precision_recall(figures: dict[str, Any]) -> Chart:
    points = figures["precision_recall"]
    curve = {
        "x": [p["recall"] for p in points], "y": [p["precision"] for p in points],
        "mode": "lines+markers" if len(points) < 5 else "lines",
        "line": {"color": _BLUE}, "customdata": [p["probability"] for p in points],
        "hovertemplate": "P ≥ %{customdata:.4f}: precision %{y:.1%}, recall %{x:.1%}<extra></extra>",
    }  # fmt: skip
    share = {"range": [0, 1.03], "tickformat": ".0%"}
    return _chart([curve], "Recall", "Precision", share, share)


def gaussians(column: dict[str, Any], labels: list[str]) -> Chart:
    """The largest classes. Each curve is scaled to the same height, or a narrow one would flatten the rest."""
    largest = sorted(np.argsort(column["rows"], kind="stable")[::-1][: len(_LINES)].tolist())
    z, traces = np.linspace(-3.5, 3.5, 57), []
    for colour, at in zip(_LINES, largest, strict=False):
        if column["rows"][at]:
            mean, deviation = column["mean"][at], column["deviation"][at]
            traces.append(
                {"x": (mean + z * deviation).tolist(), "y": np.exp(-z * z / 2).round(4).tolist(), "mode": "lines"}
                | {"name": _plain(labels[at], 24), "line": {"color": colour}, "hoverinfo": "name+text"}
                | {"hovertext": f"{mean:.4g} ± {deviation:.3g}"}
            )
    legend = {"orientation": "h", "y": 1, "yanchor": "bottom", "x": 0}
    return _chart(traces, "", "", {}, {"visible": False}, height=220, showlegend=True, legend=legend)


def waterfall(mistake: dict[str, Any], with_columns: bool) -> Chart:
    *features, prior, rest = mistake["explanation"]
    entries = [prior, *features, rest]
    values = np.clip([entry["contribution"] for entry in entries], -_LARGEST, _LARGEST).tolist()
    names = [*(_feature_name(entry, with_columns) for entry in entries), "<b>total</b>"]
    trace = {
        "type": "waterfall", "orientation": "h", "y": list(range(len(names))), "x": [*values, 0],
        "measure": ["relative"] * len(values) + ["total"],
        "text": [f"{value:+.2f}" for value in (*values, sum(values))],
        "textposition": "outside", "cliponaxis": False, "hoverinfo": "skip", "connector": {"line": {"color": _GRID}},
        "increasing": {"marker": {"color": _ORANGE}}, "decreasing": {"marker": {"color": _BLUE}},
        "totals": {"marker": {"color": _GREY}},
    }  # fmt: skip
    path = np.cumsum([0, *values])
    room = 0.2 * max(np.ptp(path), 1e-9)
    y = {"tickvals": list(range(len(names))), "ticktext": names, "autorange": "reversed", "showgrid": False}
    title = f"log-odds of {_plain(mistake['predicted'], 24)} over {_plain(mistake['runner_up'], 24)}"
    return _chart([trace], title, "", {"range": [path.min() - room, path.max() + room]}, y, height=80 + 22 * len(names))


def _feature_name(entry: dict[str, Any], with_columns: bool) -> str:
    if entry["column"] is None:
        return {PRIOR: "<i>prior</i>", REST: "<i>all the rest</i>"}[entry["feature"]]
    qualified = with_columns and entry["column"] != entry["feature"]
    return _plain(f"{entry['column']}: {entry['feature']}" if qualified else entry["feature"], 36)


def _plain(value: object, longest: int) -> str:
    text = console.printable(value)
    return html.escape(text if len(text) <= longest else text[: longest - 1] + "…", quote=False)


def _chart(
    traces: list[Chart], x_title: str, y_title: str, x: Chart, y: Chart, height: int = 340, **more: Any
) -> Chart:
    common = {"gridcolor": _GRID, "zeroline": False, "automargin": True, "fixedrange": True}
    layout = {
        "xaxis": common | {"title": {"text": x_title, "standoff": 10}} | x,
        "yaxis": common | {"title": {"text": y_title, "standoff": 10}} | y,
        "height": height, "margin": {"l": 10, "r": 16, "t": 10, "b": 30}, "showlegend": False,
        "font": {"family": "system-ui, sans-serif", "size": 12, "color": "#2b333c"},
    }  # fmt: skip
    return {"data": traces, "layout": layout | more}
