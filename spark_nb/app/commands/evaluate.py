"""Measure a model against the label column of the input."""

from argparse import Namespace
from typing import Any

from spark_nb.app import console
from spark_nb.app.arguments import Parser, share
from spark_nb.app.commands import options
from spark_nb.app.run import Run
from spark_nb.app.steps.describe import calibration_line
from spark_nb.core.columns.schema import roles
from spark_nb.core.evaluation.metrics import WANTED_PRECISION
from spark_nb.errors import InputError, NoRows


def configure(parser: Parser) -> None:
    options.add_input(parser)
    options.add_model(parser, pinned=True)
    parser.option("label", "the column of true labels (default: as in training)", metavar="COL")
    parser.option("positive", "of two classes, the one to find (default: the second)", metavar="LABEL")
    parser.option("precision", "report the threshold that reaches this (default: 0.95)", type=share, metavar="X")
    parser.settings(options.AT_SCORING)


def execute(run: Run) -> dict[str, Any]:
    run.check_paths()
    state = options.state_to_score(run)
    model, args = state.classifier, run.args
    positive = model.classes.positive(args.positive)
    if args.precision is not None and len(model.classes) != 2:
        raise InputError(f"--precision needs two classes, and the model has {len(model.classes)}; drop it")
    precision = WANTED_PRECISION if args.precision is None else args.precision
    run.start_spark()
    from spark_nb.app.io import sources
    from spark_nb.spark.scoring.evaluate import evaluate
    from spark_nb.spark.scoring.udf import Scorer

    try:
        source = sources.read(run, args.input, args.where, roles(model.spec, "label"))
        with run.step("Evaluating"):
            figures = evaluate(Scorer(model), source.frame, model.spec, positive).to_report(model, precision)
    except NoRows:
        if not run.args.allow_empty:
            raise
        return {"model_id": state.model_id}
    return {
        "model_id": state.model_id,
        **figures,
        "calibration": state.metadata.facts["calibration"],
        "input": source.facts,
    }


def show(facts: dict[str, Any], args: Namespace) -> None:
    if not facts["rows_read"]:
        print("The input has no rows.")
        return
    names = {"model version": "model_id", "rows": "rows_evaluated", "accuracy": "accuracy", "macro-F1": "macro_f1"}
    names |= {"log loss": "log_loss", "calibration error": "ece", "Brier score": "brier"}
    names |= {"ROC AUC": "roc_auc", "average precision": "average_precision"}
    lines = {words: facts[key] for words, key in names.items() if key in facts}
    if "threshold" in facts:
        point, finding = facts["threshold"], f"for precision {facts['wanted_precision']:g}"
        reached = point and f"P({facts['positive']}) >= {point['probability']:.6g}, which recalls {point['recall']:.1%}"
        lines[finding] = reached or "no threshold reaches it"
    console.fields(lines | calibration_line(facts) | console.skipped(facts))
    header = ["label", "rows", "precision", "recall", "f1"]
    console.table(header, [[str(row["label"]), *(row[key] for key in header[1:])] for row in facts["per_class"]])
