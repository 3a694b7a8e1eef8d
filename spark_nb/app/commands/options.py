"""Options that several commands take."""

from dataclasses import replace

from spark_nb.app.arguments import Parser, count, given_settings
from spark_nb.app.io.ownership import OutputKind, check_replaceable
from spark_nb.app.run import Run
from spark_nb.app.steps import drift_gate
from spark_nb.core.model.state import ModelState
from spark_nb.core.settings import SETTINGS
from spark_nb.errors import InputError

FORMATS = ("parquet", "orc", "csv", "tsv", "json", "delta", "iceberg")
AT_SCORING = [name for name, setting in SETTINGS.items() if setting.per_run]


def _format(text: str) -> str:
    return {"jsonl": "json", "ndjson": "json"}.get(text.lower(), text.lower())


def add_input(parser: Parser, needed: bool = True, may_be_empty: bool = True) -> None:
    parser.option("input", "a path or URI, or table:catalog.db.name", needed=needed, metavar="DATA")
    parser.option("format", "the format of an input path (default: by its extension)", type=_format, choices=FORMATS)
    parser.pairs("read_option", "how to read the input, such as encoding=windows-1252")
    parser.option("where", "a SQL filter on the input", metavar="SQL")
    if may_be_empty:
        parser.switch("allow_empty", "an input with no rows is no error")


def add_model(parser: Parser, pinned: bool = False) -> None:
    parser.option("model", "the model's folder or URI", needed=True, metavar="PATH")
    if pinned:
        parser.option("model_version", "the id of a version (default: the current one)", metavar="ID")


def add_output(parser: Parser) -> None:
    parser.option("output", "a folder or URI, or table:catalog.db.name", needed=True, metavar="DATA")
    parser.option(
        "output_format",
        "the format of a new output (default: by its extension, or parquet)",
        type=_format,
        choices=FORMATS,
    )
    parser.switch("overwrite", "replace an earlier output of this kind")


def add_scores(parser: Parser) -> None:
    add_output(parser)
    parser.pairs(
        "partition", "read and replace only this slice; a range V1..V2 or a repeated key names several", many=True
    )
    parser.several("keep", "the input columns to keep (default: all)", "COL")
    parser.option(
        "top_k", "how many classes `probabilities` holds; 0 for all (default: 10)", 10, type=count, metavar="N"
    )
    parser.option("explain", "add `explanation`, with this many features", 0, type=count, metavar="N")
    parser.option("prefix", "put this before the name of each new column", "", metavar="TEXT")
    drift_gate.add_limits(parser)


def add_batches(parser: Parser, made_up: bool) -> None:
    parser.several("batch_id", "names for the batches that the input covers" + " (default: a new one)" * made_up, "ID")
    parser.option("batch_col", "a column whose values name the batches, such as the day", metavar="COL")


def check_batches(run: Run) -> None:
    if run.args.batch_id and run.args.batch_col:
        raise InputError("--batch-id and --batch-col both name the batches; give one of them")


def check_output(run: Run, kind: OutputKind) -> None:
    """The commonest refusals, given before Spark starts."""
    args = run.args
    if not run.is_local(args.output) or getattr(args, "partition", None):
        return
    if (location := run.locate(args.output)).lake_table():
        return
    if location.names() and not args.overwrite:
        raise InputError(
            f"{args.output} already exists; choose another path, or pass --overwrite if it holds {kind.name}"
        )
    check_replaceable(location, kind)


def state_to_score(run: Run) -> ModelState:
    """The chosen version, under any settings that were given for this run."""
    state = run.version().state(to_score=True)
    state = replace(state, spec=state.spec.replace(**given_settings(run.args)))
    state.check()
    return state
