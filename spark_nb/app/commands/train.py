"""Learn from labelled rows, and add the result to a model as its current version."""

from typing import Any

from spark_nb.app import console, versions
from spark_nb.app.arguments import Parser, given_settings
from spark_nb.app.commands import options
from spark_nb.app.gate import Gate, add_gate
from spark_nb.app.places import check_apart
from spark_nb.app.run import Run
from spark_nb.core.columns.schema import roles
from spark_nb.core.lineage import batch_ids
from spark_nb.core.spec import SETTINGS, Spec
from spark_nb.errors import NoRows

show = versions.show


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
    from spark_nb.app import sources
    from spark_nb.app.batches import batches_in
    from spark_nb.spark import fitting, storing

    try:
        source = sources.read(run, args.input, args.where, roles(spec, "label", "weight"))
        for folder in source.folders:
            check_apart("--model", store.root, {"the input": folder})
        gate.prepare(spec)
        with run.step("Tuning and training" if spec.tune else "Training"):
            if args.batch_col:
                batches = batch_ids(batches_in(source.frame, args.batch_col))
            with fitting.counted(source.frame, spec, given, batches) as (blocks, lineage):
                knowledge = storing.publish(spark, blocks, store, lineage, "train", gate.approve)
    except NoRows:
        if not args.allow_empty:
            raise
        return versions.unchanged(None, "the input has no rows")
    facts = {**versions.published(knowledge), "input": source.facts, **gate.facts}
    entries = [store.entry(number) for number in range(head + 1, store.head() + 1)]
    if others := [entry.model_id for entry in entries if entry.model_id != knowledge.model_id]:
        console.log(f"warning: another writer published {', '.join(others)} meanwhile; inspect lists all versions")
        facts["published_meanwhile"] = others
    return facts
