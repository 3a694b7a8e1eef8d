"""Draw rows from the model, to see what it takes a typical row of each class to be."""

from argparse import Namespace
from typing import Any

from spark_nb.app import console
from spark_nb.app.arguments import Parser, count, positive
from spark_nb.app.commands import options
from spark_nb.app.io.ownership import sample_of
from spark_nb.app.io.paths import TABLE
from spark_nb.app.run import Run
from spark_nb.core.inspection.generate import RowGenerator
from spark_nb.core.model.state import ModelState
from spark_nb.errors import InputError
from spark_nb.uris import overlap


def configure(parser: Parser) -> None:
    options.add_model(parser, pinned=True)
    parser.option("rows", "how many rows to draw", needed=True, type=positive, metavar="N")
    parser.option("class", "draw only this class", metavar="LABEL")
    parser.option("seed", "the same seed gives the same rows (default: 0)", 0, type=count, metavar="N")
    options.add_output(parser)


def execute(run: Run) -> dict[str, Any]:
    args, label = run.args, getattr(run.args, "class")
    run.check_paths()
    state = options.state_to_score(run)
    generator = RowGenerator(state, None if label is None else state.pruned_stats.classes.index_of(label, "--class"))
    options.check_output(run, kind := sample_of(generator.columns))
    output = args.output.casefold() if args.output.startswith(TABLE) else run.locate(args.output).path
    _check_not_trained_on(state, args.output, [output])
    spark = run.spark
    from spark_nb.app.io.partitions import PartitionSpec
    from spark_nb.app.io.sinks import open_sink
    from spark_nb.app.io.sinks.base import Scored
    from spark_nb.app.steps.earlier_sample import check_is_sample
    from spark_nb.spark.schema import scratch_column
    from spark_nb.spark.scoring.generate import generate_rows

    sink, column = open_sink(run, kind, PartitionSpec()), scratch_column()
    _check_not_trained_on(state, args.output, sink.paths)  # a table is recorded by its folder
    check_is_sample(sink, args.output, kind, generator, state.spec, args.seed)
    with run.step("Drawing"):
        sink.publish(Scored(generate_rows(spark, generator, args.rows, args.seed, column), column, lambda _: [0]))
    return {"model_id": state.model_id, "rows_written": args.rows}


def _check_not_trained_on(state: ModelState, output: str, paths: list[str]) -> None:
    """Training rows may have just a sample's columns, and would then pass for an earlier sample."""
    if any(overlap(path, source["location"]) for path in paths for source in state.metadata.sources):
        raise InputError(f"--output {output} overlaps what the model was trained on; write the sample elsewhere")


def show(facts: dict[str, Any], args: Namespace) -> None:
    console.fields({"output": args.output, "model version": facts["model_id"], "rows drawn": facts["rows_written"]})
