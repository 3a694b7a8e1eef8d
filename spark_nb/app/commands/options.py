"""Options that several commands take."""

from dataclasses import replace

from spark_nb.app.arguments import Parser, count, given_settings
from spark_nb.app.run import Run
from spark_nb.core.knowledge import Knowledge
from spark_nb.errors import InputError

FORMATS = ("parquet", "orc", "delta", "iceberg")
AT_SCORING = ("priors", "thresholds", "max_document_mb")


def add_input(parser: Parser) -> None:
    parser.option("input", "a path or URI, or table:catalog.db.name", needed=True, metavar="DATA")
    parser.option("format", "the format of an input path (default: found out)", type=str.lower, choices=FORMATS)
    parser.pairs("read_option", "an option for Spark's reader")
    parser.option("where", "a SQL filter on the input", metavar="SQL")
    parser.switch("allow_empty", "an input with no rows is no error")


def add_model(parser: Parser, pinned: bool = False) -> None:
    parser.option("model", "the model's folder or URI", needed=True, metavar="PATH")
    if pinned:
        parser.option("model_version", "the id of a version (default: the current one)", metavar="ID")


def add_output(parser: Parser) -> None:
    parser.option("output", "a folder or URI, or table:catalog.db.name", needed=True, metavar="DATA")
    parser.option("output_format", "the format of a new output (default: parquet)", type=str.lower, choices=FORMATS)
    parser.switch("overwrite", "replace an existing output")
    parser.pairs("partition", "read this slice of the input, and replace this slice of the output")
    parser.several("keep", "the input columns to keep (default: all)", "COL")
    parser.option(
        "top_k", "how many classes `probabilities` holds; 0 for all (default: 10)", 10, type=count, metavar="N"
    )
    parser.option("prefix", "put this before the name of each new column", "", metavar="TEXT")


def check_output(run: Run) -> None:
    """The commonest refusal, given before Spark starts."""
    args = run.args
    if run.is_local(args.output) and not (args.overwrite or args.partition):
        place = run.place(args.output)
        if place.names() and not place.lake_table():
            raise InputError(f"{args.output} already exists; pass --overwrite to replace it")


def knowledge_to_score(run: Run) -> Knowledge:
    """The chosen version, under any settings that were given for this run."""
    knowledge = run.version().knowledge(to_score=True)
    return replace(knowledge, spec=replace(knowledge.spec, **given_settings(run.args)))
