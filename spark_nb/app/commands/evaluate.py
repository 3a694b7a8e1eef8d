"""Measure a model against the label column of the input."""

from argparse import Namespace
from typing import Any

from spark_nb.app import console
from spark_nb.app.arguments import Parser, share
from spark_nb.app.commands import options
from spark_nb.app.io.formats.precheck import check_columns
from spark_nb.app.run import Run
from spark_nb.core.columns.schema import source_roles
from spark_nb.core.evaluation.metrics import WANTED_PRECISION, extra_column_specs
from spark_nb.core.evaluation.sums import TOP_K
from spark_nb.core.evaluation.thresholds import thresholds_flag
from spark_nb.core.inspection.wording import calibration_line
from spark_nb.core.model.decision import positive_class
from spark_nb.errors import InputError, NoRows

_FIGURES = {
    "model_id": "model version",
    "rows_evaluated": "rows",
    "weight": "weighted by",
    "accuracy": "accuracy",
    "baseline_accuracy": "majority baseline",
    **{f"top_{k}_accuracy": f"top-{k} accuracy" for k in TOP_K},
    "macro_f1": "macro-F1",
    "log_loss": "log loss",
    "ece": "calibration error",
    "brier": "Brier score",
    "positive": "positive class",
    "roc_auc": "ROC AUC",
    "average_precision": "average precision",
}


def configure(parser: Parser) -> None:
    options.add_input(parser)
    options.add_model(parser, pinned=True)
    parser.option("label", "the column of true labels (default: as in training)", metavar="COL")
    parser.option("positive", "of two classes, the one to find (default: the second)", metavar="LABEL")
    parser.option(
        "precision",
        "find the threshold and the minimum confidence that reach this (default: 0.95)",
        type=share,
        metavar="P",
    )
    parser.option("by", "also give the figures for each value of this column", metavar="COL")
    parser.option(
        "weight", "weigh the rows by this column, or with no name by the model's", nargs="?", const="", metavar="COL"
    )
    parser.settings(options.AT_SCORING)


def execute(run: Run) -> dict[str, Any]:
    run.check_paths()
    args = run.args
    weight, args.weight = args.weight, None  # it weighs the figures, and is no setting of the model
    state = options.state_to_score(run)
    model = state.classifier
    if weight == "" and not (weight := state.spec.weight):
        raise InputError("the model was trained without weights, so --weight needs a column; name it")
    positive = positive_class(model.spec, model.classes, args.positive)
    precision = WANTED_PRECISION if args.precision is None else args.precision
    wanted: dict[str, str] = {}
    for extra in extra_column_specs(model.spec, weight, args.by):
        wanted |= source_roles(extra)
    wanted |= source_roles(model.spec, "label")
    check_columns(run, args.input, wanted)
    run.start_spark()
    from spark_nb.app.io import sources
    from spark_nb.spark.scoring.evaluate import evaluate
    from spark_nb.spark.scoring.udf import Scorer

    try:
        source = sources.read(run, args.input, args.where, wanted)
        with run.step("Evaluating"):
            evaluation = evaluate(Scorer(model), source.frame, model.spec, positive, weight, args.by)
        figures = evaluation.to_report(model, precision)
    except NoRows:
        if not run.args.allow_empty:
            raise
        return {"model_id": state.model_id}
    return {
        "model_id": state.model_id,
        **figures,
        "calibration": state.metadata.to_report()["calibration"],
        "input": source.facts,
    }


def show(facts: dict[str, Any], args: Namespace) -> None:
    if not facts["rows_read"]:
        print("The input has no rows.")
        return
    lines = {words: facts[key] for key, words in _FIGURES.items() if key in facts}
    lines["majority baseline"] = f"{facts['baseline_accuracy']:.4f}, by always predicting {facts['baseline_label']}"
    skipped = console.skipped(facts | {"rows_below_min_confidence": 0})  # the line on coverage has those
    console.fields(lines | _decision_lines(facts) | calibration_line(facts) | skipped)
    header = ["label", "rows", "precision", "recall", "f1"]
    console.table(header, [[str(row["label"]), *(row[key] for key in header[1:])] for row in facts["per_class"]])
    if segments := facts.get("segments"):
        keys = ["rows_evaluated", "accuracy", "baseline_accuracy", "roc_auc" if "roc_auc" in facts else "macro_f1"]
        largest = sorted(segments.items(), key=lambda item: -item[1]["rows_evaluated"])
        rows = [[value, *(figures.get(key, "") for key in keys)] for value, figures in largest]
        console.table([console.printable(facts["by"]), *map(_FIGURES.__getitem__, keys)], rows)


def _decision_lines(facts: dict[str, Any]) -> dict[str, str]:
    lines, wanted = {}, f"{facts['wanted_accuracy'] * 100:g}%"
    if "coverage" in facts:
        lines["with a label"] = f"{facts['coverage']:.1%} of the rows, at accuracy {facts['covered_accuracy']:.4f}"
    if "threshold" in facts:
        found = "no threshold reaches it"
        if point := facts["threshold"] or facts.get("odds_threshold"):
            found = f"{thresholds_flag(point['thresholds'])} recalls {point['recall']:.1%}"
        lines[f"for {wanted} precision"] = found
    found = "no minimum confidence reaches it"
    if point := facts["confidence_threshold"]:
        found = f"--min-confidence {point['min_confidence']!r} labels {point['coverage']:.1%} of rows"
        found = "no minimum confidence is needed" if point["coverage"] == 1 else found
    return lines | {f"for {wanted} accuracy": found}
