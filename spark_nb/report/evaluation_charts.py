"""Specs for plotly.js of how well a model does on labelled rows."""

from typing import Any

import numpy as np

from spark_nb.core.inspection.explanation import PRIOR, REST
from spark_nb.report.plot import BLUE, GREY, GRID, ORANGE, SHARE_AXIS, Chart, chart, guide, plain

_MATRIX_CLASSES = 100
_LARGEST = 1e6  # where an infinite contribution is drawn
_LEAST_SHARE = 1e-5  # where a share of 0 is drawn on a log-odds axis
_ODDS_TICKS = [1e-4, 0.001, 0.01, 0.1, 0.5, 0.9, 0.99, 0.999, 0.9999]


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
    names = [plain(row["label"], longest) for row in shown]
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
    height = max(220 if size == 2 else 340, size * (28 if size <= 20 else 11) + 90 + 5 * longest * upright)
    numbers = [
        {"x": j, "y": i, "text": f"{counts[i, j]:,}", "showarrow": False}
        | ({"font": {"color": "white"}} if shares[i, j] > 0.4 else {})
        for i, j in (np.argwhere(counts).tolist() if size <= 20 else [])
    ]
    return chart([trace], "Predicted", "True", x, y, height=height, annotations=numbers)


def reliability(figures: dict[str, Any]) -> Chart:
    bins = figures["reliability"]
    notes = [f"{b['rows']:,} rows: says {b['confidence']:.1%}, is right in {b['accuracy']:.1%}" for b in bins]
    points = _bubbles(bins, [b["confidence"] for b in bins], [b["accuracy"] for b in bins], notes)
    return chart([guide([0, 1], [0, 1]), points], "Stated confidence", "Share that is right", SHARE_AXIS, SHARE_AXIS)


def positive_reliability(figures: dict[str, Any]) -> Chart:
    """On log-odds axes, because nearly all of a rare class's probabilities are close to 0."""
    bins = figures["positive_reliability"]
    notes = [f"{b['rows']:,} rows: says {100 * b['probability']:.3g}%, is {100 * b['share']:.3g}%" for b in bins]
    stated = np.clip([b["probability"] for b in bins], _LEAST_SHARE, 1 - _LEAST_SHARE)
    # A bin with none or all of the class is drawn hollow, at the nearest share that its rows cannot rule out.
    unseen = np.array([0.5 / (b["rows"] + 1) for b in bins])
    shares = np.array([b["share"] for b in bins])
    found = np.select([shares == 0, shares == 1], [np.minimum(unseen, stated), np.maximum(1 - unseen, stated)], shares)
    x, y = _log_odds(stated), _log_odds(found)
    points = _bubbles(bins, x, y, notes)
    points["marker"]["symbol"] = ["circle" if 0 < share < 1 else "circle-open" for share in shares]
    span = [min(*x, *y) - 0.7, max(*x, *y) + 0.7]
    ticks = _ODDS_TICKS[:: 2 if span[1] - span[0] > 14 else 1]
    axis = {"range": span, "tickvals": _log_odds(ticks), "ticktext": [f"{100 * tick:g}%" for tick in ticks]}
    return chart([guide(span, span), points], "Stated probability", "Actual share", axis, axis)


def precision_recall(figures: dict[str, Any]) -> Chart:
    points, chance = figures["precision_recall"], figures["positive_share"]
    notes = [
        f"threshold {p['probability']!r}: precision {p['precision']:.1%}, recall {p['recall']:.1%}" for p in points
    ]
    curve = _curve([p["recall"] for p in points], [p["precision"] for p in points], notes)
    return chart([guide([0, 1], [chance] * 2), curve], "Recall", "Precision", SHARE_AXIS, SHARE_AXIS)


def accuracy_coverage(figures: dict[str, Any]) -> Chart:
    points, wanted = figures["accuracy_coverage"], figures["wanted_accuracy"]
    notes = [
        f"minimum confidence {p['min_confidence']!r}: {p['coverage']:.1%} of the rows, {p['accuracy']:.1%} right"
        for p in points
    ]
    accuracies = [p["accuracy"] for p in points]
    curve = _curve([p["coverage"] for p in points], accuracies, notes)
    y = {"range": [min(*accuracies, wanted) - 0.02, 1.005], "tickformat": ".0%"}
    return chart([guide([0, 1], [wanted] * 2), curve], "Share of the rows that get a label", "Accuracy", SHARE_AXIS, y)


def waterfall(mistake: dict[str, Any], with_columns: bool) -> Chart:
    *features, prior, rest = mistake["explanation"]
    entries = [prior, *features, rest]
    values = np.clip([entry["contribution"] for entry in entries], -_LARGEST, _LARGEST).tolist()
    names = [*(_feature_name(entry, with_columns) for entry in entries), "<b>total</b>"]
    trace = {
        "type": "waterfall", "orientation": "h", "y": list(range(len(names))), "x": [*values, 0],
        "measure": ["relative"] * len(values) + ["total"],
        "text": [f"{value:+.2f}" for value in (*values, sum(values))],
        "textposition": "outside", "cliponaxis": False, "connector": {"line": {"color": GRID}},
        "hovertext": [*(_feature_name(entry, with_columns, 200) for entry in entries), ""], "hoverinfo": "text",
        "increasing": {"marker": {"color": ORANGE}}, "decreasing": {"marker": {"color": BLUE}},
        "totals": {"marker": {"color": GREY}},
    }  # fmt: skip
    path = np.cumsum([0, *values])
    room = 0.2 * max(np.ptp(path), 1e-9)
    y = {"tickvals": list(range(len(names))), "ticktext": names, "autorange": "reversed", "showgrid": False}
    title = f"log-odds of {plain(mistake['predicted'], 24)} over {plain(mistake['runner_up'], 24)}"
    return chart([trace], title, "", {"range": [path.min() - room, path.max() + room]}, y, height=80 + 22 * len(names))


def _feature_name(entry: dict[str, Any], with_columns: bool, longest: int = 36) -> str:
    if entry["column"] is None:
        return {PRIOR: "<i>prior</i>", REST: "<i>all the rest</i>"}[entry["feature"]]
    qualified = with_columns and entry["column"] != entry["feature"]
    return plain(f"{entry['column']}: {entry['feature']}" if qualified else entry["feature"], longest)


def _bubbles(bins: list[dict[str, Any]], x: list[float], y: list[float], notes: list[str]) -> Chart:
    most = max(row["rows"] for row in bins)
    marker = {"size": [6 + 16 * (row["rows"] / most) ** 0.5 for row in bins], "color": BLUE}
    return _curve(x, y, notes) | {"mode": "markers", "marker": marker}


def _curve(x: list[float], y: list[float], notes: list[str]) -> Chart:
    style = {"mode": "lines+markers" if len(x) < 5 else "lines", "line": {"color": BLUE}, "cliponaxis": False}
    return {"x": x, "y": y, "hovertext": notes, "hoverinfo": "text"} | style


def _log_odds(shares: Any) -> list[float]:
    return (np.log(shares) - np.log1p(-np.asarray(shares))).tolist()
