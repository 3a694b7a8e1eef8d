"""Learn from labelled rows, and add the result to a model as its current version."""

from typing import Any

from spark_nb.app import console
from spark_nb.app.arguments import Parser, given_settings
from spark_nb.app.commands import options
from spark_nb.app.io.paths import check_apart
from spark_nb.app.run import Run
from spark_nb.app.steps.quality_gate import Gate, add_gate
from spark_nb.app.steps.version_report import show_version, unchanged_facts, version_facts
from spark_nb.core.columns.schema import roles
from spark_nb.core.model.metadata import batch_ids
from spark_nb.core.settings import SETTINGS
from spark_nb.core.spec import Spec
from spark_nb.errors import NoRows

show = show_version


def configure(parser: Parser) -> None:
    options.add_input(parser)
    options.add_model(parser)
    parser.settings(SETTINGS)
    options.add_batches(parser, made_up=True)
    add_gate(parser)


def execute(run: Run) -> dict[str, Any]:
    args, given = run.args, given_settings(run.args)
    spec, gate, batches = Spec(**given), Gate(run), batch_ids(args.batch_id)
    options.check_batches(run)
    run.check_paths()
    store = run.store()
    store.check_writable()
    head, spark = store.head(), run.spark
    from spark_nb.app.io import sources
    from spark_nb.app.io.batch_ids import batches_in
    from spark_nb.spark.training.fit import fit_distributed
    from spark_nb.spark.training.publish import publish_version

    try:
        source = sources.read(run, args.input, args.where, roles(spec, "label", "weight"))
        for folder in source.folders:
            check_apart("--model", store.root, {"the input": folder})
        gate.prepare(spec)
        with run.step("Tuning and training" if spec.tune else "Training"):
            if args.batch_col:
                batches = batch_ids(batches_in(source.frame, args.batch_col))
            with fit_distributed(source.frame, spec, given, batches) as (blocks, metadata):
                state = publish_version(spark, blocks, store, metadata, "train", gate.approve)
    except NoRows:
        if not args.allow_empty:
            raise
        return unchanged_facts(None, "the input has no rows")
    facts = {**version_facts(state), "input": source.facts, **gate.facts}
    entries = [store.entry(number) for number in range(head + 1, store.head() + 1)]
    if others := [entry.model_id for entry in entries if entry.model_id != state.model_id]:
        console.log(f"warning: another writer published {', '.join(others)} meanwhile; inspect lists all versions")
        facts["published_meanwhile"] = others
    return facts
