"""Write one self-contained web page on what the model learned and, with --input, how well it does."""

from argparse import Namespace
from importlib.util import find_spec
from typing import Any

from spark_nb.app import console
from spark_nb.app.arguments import Parser
from spark_nb.app.commands import options
from spark_nb.app.io.paths import TABLE
from spark_nb.app.run import Run
from spark_nb.app.steps.describe import describe
from spark_nb.core.columns.schema import roles
from spark_nb.core.model.state import ModelState
from spark_nb.errors import InputError, NoRows

_FEATURES = 10


def configure(parser: Parser) -> None:
    options.add_model(parser, pinned=True)
    options.add_input(parser, needed=False)
    parser.option("label", "the column of true labels (default: as in training)", metavar="COL")
    parser.option("positive", "of two classes, the one to find (default: the second)", metavar="LABEL")
    parser.option("output", "the HTML file to write", needed=True, metavar="FILE")
    parser.switch("overwrite", "replace an existing file")
    parser.switch("show_rows", "also show the input rows of the most confident mistakes")


def execute(run: Run) -> dict[str, Any]:
    args = run.args
    for package in (package for package in ("jinja2", "plotly") if not find_spec(package)):
        raise InputError(f"report needs {package} on the driver; install it")
    if not args.input and (args.show_rows or args.where or args.label or args.positive):
        raise InputError("--show-rows, --where, --label and --positive have no effect without --input; add it")
    if args.output.startswith(TABLE):
        raise InputError("the report is a file; give --output a path such as report.html")
    run.check_paths()
    files, path = run.locate(args.output)
    if files.is_folder(path) or (files.exists(path) and not args.overwrite):
        raise InputError(f"{args.output} already exists; name another file, or pass --overwrite to replace a file")
    state = options.state_to_score(run)
    model = describe(run.store().open(state.model_id), state, _FEATURES)
    figures, mistakes = _evaluated(run, state) if args.input else ({}, [])
    from spark_nb.app.report import page

    files.write(path, page.render(model, figures, mistakes, args.show_rows).encode(errors="replace"))
    return {"model_id": state.model_id, **figures}


def _evaluated(run: Run, state: ModelState) -> tuple[dict[str, Any], list[dict[str, Any]]]:
    model, args = state.classifier, run.args
    positive = model.classes.positive(args.positive)
    run.start_spark()
    from spark_nb.app.io import sources
    from spark_nb.spark.scoring.evaluate import evaluate, misclassified_rows
    from spark_nb.spark.scoring.udf import Scorer

    scorer = Scorer(model)
    try:
        frame = sources.read(run, args.input, args.where, roles(model.spec, "label")).frame
        with run.step("Evaluating"):
            return evaluate(scorer, frame, model.spec, positive).to_report(model), misclassified_rows(
                scorer, frame, model.spec
            )
    except NoRows:
        if not args.allow_empty:
            raise
        return {}, []


def show(facts: dict[str, Any], args: Namespace) -> None:
    console.fields({"report": args.output, "model version": facts["model_id"]})
