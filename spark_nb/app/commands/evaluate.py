"""Measure a model against the label column of the input."""

from argparse import Namespace
from typing import Any

from spark_nb.app import console
from spark_nb.app.arguments import Parser
from spark_nb.app.commands import options
from spark_nb.app.run import Run
from spark_nb.errors import NoRows


def configure(parser: Parser) -> None:
    options.add_input(parser)
    options.add_model(parser, pinned=True)
    parser.option("label", "the column of true labels (default: as in training)", metavar="COL")
    parser.settings(options.AT_SCORING)


def execute(run: Run) -> dict[str, Any]:
    run.check_paths()
    knowledge = options.knowledge_to_score(run)
    model = knowledge.model
    run.start_spark()
    from spark_nb.app import sources
    from spark_nb.spark.scoring import Scorer

    try:
        source = sources.read(run, run.args.input, run.args.where)
        with run.step("Evaluating"):
            figures = Scorer(model).evaluate(source.frame, knowledge.spec).facts(model)
    except NoRows:
        if not run.args.allow_empty:
            raise
        return {"model_id": knowledge.model_id}
    return {"model_id": knowledge.model_id, **figures, "input": source.facts}


def show(facts: dict[str, Any], args: Namespace) -> None:
    if not facts["rows_read"]:
        print("The input has no rows.")
        return
    names = {"model version": "model_id", "rows": "rows_evaluated", "accuracy": "accuracy", "macro-F1": "macro_f1"}
    names |= {"log loss": "log_loss", "calibration error": "ece"}
    console.fields({words: facts[key] for words, key in names.items()} | console.skipped(facts))
    header = ["label", "rows", "precision", "recall", "f1"]
    console.table(header, [[str(row["label"]), *(row[key] for key in header[1:])] for row in facts["per_class"]])
