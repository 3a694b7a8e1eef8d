"""Learn from labelled rows, and add the result to a model as its current version."""

from argparse import Namespace
from typing import Any

from spark_nb.app import console
from spark_nb.app.arguments import Parser, given_settings
from spark_nb.app.commands import options
from spark_nb.app.gate import Gate, add_gate
from spark_nb.app.places import check_apart
from spark_nb.app.run import Run
from spark_nb.core.knowledge import Knowledge
from spark_nb.core.lineage import new_id
from spark_nb.core.spec import SETTINGS, Spec
from spark_nb.core.stats import Counts
from spark_nb.errors import NoRows


def configure(parser: Parser) -> None:
    options.add_input(parser)
    options.add_model(parser)
    parser.settings(SETTINGS)
    parser.several("batch_id", "names for the batches that the input covers (default: a new unique one)", "ID")
    add_gate(parser)


def execute(run: Run) -> dict[str, Any]:
    args = run.args
    spec, gate = Spec(**given_settings(args)), Gate(run)
    run.check_paths()
    store = run.store()
    store.check_writable()
    spark = run.spark
    from spark_nb.app import sources
    from spark_nb.spark import storing, training

    batches = list(dict.fromkeys(args.batch_id or [new_id()]))
    try:
        source = sources.read(run, args.input, args.where)
        for folder in source.folders:
            check_apart("--model", store.root, {"the input": folder})
        gate.prepare(spec)
        head = store.head()
        with run.step("Training"), training.count(source.frame, spec) as blocks:
            knowledge = storing.publish(spark, blocks, store, batches, "train", gate.approve)
    except NoRows:
        if not args.allow_empty:
            raise
        return {"published": False}
    facts = {**published(knowledge), "input": source.facts, **gate.facts}
    entries = [store.entry(number) for number in range(head + 1, store.head() + 1)]
    if others := [entry.model_id for entry in entries if entry.model_id != knowledge.model_id]:
        console.log(f"warning: another writer published {', '.join(others)} meanwhile; inspect lists all versions")
        facts["published_meanwhile"] = others
    return facts


def published(knowledge: Knowledge) -> dict[str, Any]:
    """The facts of a new version."""
    statistics = knowledge.kept.statistics
    counted = (group for group in knowledge.spec.groups if isinstance(statistics[group.key], Counts))
    sizes = {group.columns[0]: statistics[group.key].width or len(statistics[group.key].terms) for group in counted}
    return {
        "model_id": knowledge.model_id,
        "published": True,
        **knowledge.summary.facts,
        "classes": knowledge.summary.classes.values,
        "terms": sizes,
        "batches": len(knowledge.batches),
    }


def show(facts: dict[str, Any], args: Namespace) -> None:
    if not facts["published"]:
        print(f"Nothing changed: {console.printable(facts.get('reason', 'the input has no rows'))}.")
        return
    lines = {"model": args.model, "version": facts["model_id"], "rows read": facts["rows_read"]}
    lines["classes"] = len(facts["classes"])
    if facts["terms"]:
        lines["terms and categories"] = sum(facts["terms"].values())
    if validation := facts.get("validation"):
        lines |= {"validation accuracy": validation["accuracy"], "validation macro-F1": validation["macro_f1"]}
    console.fields(lines | console.skipped(facts) | {"time": f"{facts['seconds']} s"})
