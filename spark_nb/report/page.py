"""Fills the template."""

from collections.abc import Sequence
from pkgutil import get_data
from typing import Any

from jinja2 import Environment, StrictUndefined
from markupsafe import Markup

from spark_nb.core.evaluation.metrics import RARE_SHARE
from spark_nb.core.evaluation.thresholds import thresholds_flag
from spark_nb.core.inspection.wording import calibration_line, chosen_settings, printable, setting_text
from spark_nb.report import evaluation_charts, model_charts

_MOST_CLASSES, _MOST_CURVES, _MOST_PAIRS = 200, 12, 10
_EVALUATION_CHARTS = {  # by the figure that each draws
    "confusion": evaluation_charts.confusion,
    "reliability": evaluation_charts.reliability,
    "positive_reliability": evaluation_charts.positive_reliability,
    "precision_recall": evaluation_charts.precision_recall,
    "accuracy_coverage": evaluation_charts.accuracy_coverage,
}


def render(model: dict[str, Any], figures: dict[str, Any], mistakes: Sequence[dict[str, Any]], show_rows: bool) -> str:
    """`model` is from `describe_state`, and has `history` too where the model is stored."""
    classes, several = model["classes"], len(model["columns"]) > 1
    mistakes = mistakes if show_rows else list(map(_without_input, mistakes))
    gaussians = [column for column in model["numeric_columns"] if column["family"] == "gaussian"][:_MOST_CURVES]
    histograms = model["histograms"]
    validated = [version for version in model.get("history", []) if version.get("validation")]
    specs = {key.replace("_", "-"): draw(figures) for key, draw in _EVALUATION_CHARTS.items() if key in figures}
    if "positive-reliability" in specs:  # for two classes it says all that the other does
        specs["reliability"] = specs.pop("positive-reliability")
    specs |= {f"curve-{at}": model_charts.gaussians(column, classes) for at, column in enumerate(gaussians)}
    specs |= {f"histogram-{at}": model_charts.histogram(column, classes) for at, column in enumerate(histograms)}
    specs |= {f"mistake-{at}": evaluation_charts.waterfall(mistake, several) for at, mistake in enumerate(mistakes)}
    if validated:
        specs["history"] = model_charts.validation_history(validated)
    rare = min(share := figures.get("positive_share", 0.5), 1 - share) < RARE_SHARE
    wrong = [cell for cell in figures.get("confusion", []) if cell["label"] != cell["predicted"]]
    largest = sorted(classes, key=lambda row: -row["rows"])
    environment = Environment(autoescape=True, undefined=StrictUndefined, trim_blocks=True, finalize=_harmless)
    environment.filters |= {"formatted": format, "setting": setting_text, "flag": thresholds_flag}
    return environment.from_string(_text(__name__, "template.html")).render(
        model=model,
        figures=figures,
        settings=chosen_settings(model) | calibration_line(model),
        classes=largest[:_MOST_CLASSES] if len(classes) > _MOST_CLASSES else classes,
        per_class=sorted(figures.get("per_class", []), key=lambda row: row["f1"])[:_MOST_CLASSES],
        confused=sorted(wrong, key=lambda cell: -cell["rows"])[:_MOST_PAIRS],
        rare=rare,
        tiles=_tiles(figures, rare) if figures else [],
        gaussians=gaussians,
        histograms=histograms,
        weights=model["column_weights"],
        validated=validated,
        mistakes=mistakes,
        several=several,
        specs=specs,
        plotly=Markup(_text("plotly", "package_data/plotly.min.js")),
    )


def _without_input(mistake: dict[str, Any]) -> dict[str, Any]:
    entries = [entry | {"feature": "(a new word)"} if entry["is_new"] else entry for entry in mistake["explanation"]]
    return mistake | {"row": {}, "explanation": entries}


def _tiles(figures: dict[str, Any], rare: bool) -> list[tuple[str, str, str]]:
    """The headline figures: a title, a value and a note. Where a class is rare, the baseline and ranking lead."""
    baseline = ("Majority baseline", f"{figures['baseline_accuracy']:.1%}", f"always {figures['baseline_label']}")
    top_3 = f"in the top 3: {figures['top_3_accuracy']:.1%}" if "top_3_accuracy" in figures else ""
    accuracy = ("Accuracy", f"{figures['accuracy']:.1%}", top_3)
    ranking = []
    if "roc_auc" in figures:
        ranking = [
            ("Average precision", f"{figures['average_precision']:.3f}", f"{figures['positive_share']:.3f} by chance"),
            ("ROC AUC", f"{figures['roc_auc']:.3f}", "0.5 by chance"),
        ]
    return [
        *([baseline, *ranking, accuracy] if rare else [accuracy, baseline, *ranking]),
        ("Macro-F1", f"{figures['macro_f1']:.3f}", ""),
        ("Log loss", f"{figures['log_loss']:.3f}", f"Brier score {figures['brier']:.3f}"),
        ("Calibration error", f"{figures['ece']:.1%}", ""),
    ]


def _text(package: str, name: str) -> str:
    return (get_data(package, name) or b"").decode()


def _harmless(value: Any) -> Any:
    return printable(value) if type(value) is str else value
