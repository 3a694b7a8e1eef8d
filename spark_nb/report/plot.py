"""What all charts share. plotly.js reads some HTML in labels, so users' text goes through `plain`."""

import html
from typing import Any

from spark_nb.core.inspection.wording import printable

Chart = dict[str, Any]
BLUE, ORANGE, GREY, GRID = "#2563b0", "#d9701a", "#8a94a0", "#e8ebef"
LINES = [BLUE, ORANGE, "#1b8a5a", "#b0389a", "#6b52c7", "#9a7b00", "#0e8fa3", "#c23b3b"]
SHARE_AXIS = {"range": [0, 1.03], "tickformat": ".0%"}
LEGEND: dict[str, Any] = {"showlegend": True, "legend": {"orientation": "h", "y": 1, "yanchor": "bottom", "x": 0}}


def guide(x: list[float], y: list[float]) -> Chart:
    """A dotted line to compare with."""
    return {"x": x, "y": y, "mode": "lines", "line": {"color": GREY, "dash": "dot", "width": 1}, "hoverinfo": "skip"}


def plain(value: object, longest: int) -> str:
    text = printable(value)
    return html.escape(text if len(text) <= longest else text[: longest - 1] + "…", quote=False)


def chart(traces: list[Chart], x_title: str, y_title: str, x: Chart, y: Chart, height: int = 340, **more: Any) -> Chart:
    common = {"gridcolor": GRID, "zeroline": False, "automargin": True, "fixedrange": True}
    layout = {
        "xaxis": common | {"title": {"text": x_title, "standoff": 10}} | x,
        "yaxis": common | {"title": {"text": y_title, "standoff": 10}} | y,
        "height": height, "margin": {"l": 10, "r": 16, "t": 10, "b": 30}, "showlegend": False,
        "font": {"family": "system-ui, sans-serif", "size": 12, "color": "#2b333c"},
    }  # fmt: skip
    return {"data": traces, "layout": layout | more}
