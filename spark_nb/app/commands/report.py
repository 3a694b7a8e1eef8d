"""Write one self-contained web page on what the model learned and, with --input, how well it does."""

from argparse import Namespace
from typing import Any

from spark_nb.app import console
from spark_nb.app.arguments import Parser
from spark_nb.app.commands import options
from spark_nb.app.io.formats.precheck import check_columns
from spark_nb.app.run import Run
from spark_nb.app.steps.describe import describe
from spark_nb.core.columns.schema import source_roles
from spark_nb.core.model.state import ModelState
from spark_nb.errors import InputError, NoRows
from spark_nb.report.notebook import PAGE, TOP_FEATURES, check_installed


def configure(parser: Parser) -> None:
    options.add_model(parser, pinned=True)
    options.add_input(parser, needed=False)
    parser.option("label", "the column of true labels (default: as in training)", metavar="COL")
    parser.option("positive", "of two classes, the one to find (default: a rare one, or the second)", metavar="LABEL")
    parser.option("output", "the HTML file to write", needed=True, metavar="FILE")
    parser.switch("overwrite", "replace an earlier report")
    parser.switch("show_rows", "also show the input rows of the most confident mistakes")


def execute(run: Run) -> dict[str, Any]:
    args = run.args
    check_installed()
    if not args.input and (args.show_rows or args.where or args.label or args.positive):
        raise InputError("--show-rows, --where, --label and --positive have no effect without --input; add it")
    run.check_paths()
    files, path = run.file_output(PAGE)
    state = options.state_to_score(run)
    model = describe(run.store().open(state.model_id), state, TOP_FEATURES)
    figures, mistakes = _evaluated(run, state) if args.input else ({}, [])
    from spark_nb.report import page

    files.write(path, page.render(model, figures, mistakes, args.show_rows).encode(errors="replace"))
    return {"model_id": state.model_id, **figures}


def _evaluated(run: Run, state: ModelState) -> tuple[dict[str, Any], list[dict[str, Any]]]:
    model, args = state.classifier, run.args
    model.classes.positive(args.positive)  # a wrong label is refused before Spark starts
    check_columns(run, args.input, wanted := source_roles(model.spec, "label"))
    run.start_spark()
    from spark_nb.app.io import sources
    from spark_nb.spark.scoring.evaluate import evaluate_for_report
    from spark_nb.spark.scoring.udf import Scorer

    try:
        frame = sources.read(run, args.input, args.where, wanted).frame
        with run.step("Evaluating"):
            return evaluate_for_report(Scorer(model), frame, model.spec, args.positive)
    except NoRows:
        if not args.allow_empty:
            raise
        return {}, []


def show(facts: dict[str, Any], args: Namespace) -> None:
    console.fields({"report": args.output, "model version": facts["model_id"]})
