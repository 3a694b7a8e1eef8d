"""Fills the template."""

from pkgutil import get_data
from typing import Any

from jinja2 import Environment, StrictUndefined
from markupsafe import Markup

from spark_nb.app import console
from spark_nb.app.report import charts
from spark_nb.app.steps.describe import calibration_line, chosen_settings

_MOST_CLASSES, _MOST_CURVES, _MOST_PAIRS = 200, 12, 10


def render(model: dict[str, Any], figures: dict[str, Any], mistakes: list[dict[str, Any]], show_rows: bool) -> str:
    labels = [str(row["label"]) for row in model["classes"]]
    gaussians = [column for column in model["numeric_columns"] if column["family"] == "gaussian"][:_MOST_CURVES]
    several = len(model["columns"]) > 1
    specs = {f"curve-{at}": charts.gaussians(column, labels) for at, column in enumerate(gaussians)}
    specs |= {f"mistake-{at}": charts.waterfall(mistake, several) for at, mistake in enumerate(mistakes)}
    if figures:
        specs |= {"confusion": charts.confusion(figures), "reliability": charts.reliability(figures)}
    if "precision_recall" in figures:
        specs["precision-recall"] = charts.precision_recall(figures)
    wrong = [cell for cell in figures.get("confusion", []) if cell["label"] != cell["predicted"]]
    largest = sorted(model["classes"], key=lambda row: -row["rows"])
    environment = Environment(autoescape=True, undefined=StrictUndefined, trim_blocks=True, finalize=_harmless)
    environment.filters["formatted"] = format
    return environment.from_string(_text(__name__, "template.html")).render(
        model=model,
        figures=figures,
        settings=chosen_settings(model) | calibration_line(model),
        classes=largest[:_MOST_CLASSES] if len(labels) > _MOST_CLASSES else model["classes"],
        per_class=sorted(figures.get("per_class", []), key=lambda row: row["f1"])[:_MOST_CLASSES],
        confused=sorted(wrong, key=lambda cell: -cell["rows"])[:_MOST_PAIRS],
        gaussians=gaussians,
        mistakes=[mistake | {"row": mistake["row"] if show_rows else {}} for mistake in mistakes],
        several=several,
        specs=specs,
        plotly=Markup(_text("plotly", "package_data/plotly.min.js")),
    )


def _text(package: str, name: str) -> str:
    return (get_data(package, name) or b"").decode()


def _harmless(value: Any) -> Any:
    return console.printable(value) if type(value) is str else value
