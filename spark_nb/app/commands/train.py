"""Learn from labelled rows, and add the result to a model as its current version."""

from dataclasses import replace
from typing import Any

from spark_nb.app.arguments import Parser
from spark_nb.app.commands import options
from spark_nb.app.io.formats.precheck import check_columns
from spark_nb.app.run import Run
from spark_nb.app.steps.publishing import Publishing, add_publishing, read_changes
from spark_nb.app.steps.version_report import show_version
from spark_nb.core import derived
from spark_nb.core.columns.schema import roles, source_roles
from spark_nb.core.inspection.profiling import may_choose_columns
from spark_nb.core.model.batches import batch_ids
from spark_nb.core.model.carry_over import DECISIONS, explain_carried
from spark_nb.core.model.metadata import TrainingMetadata, warn
from spark_nb.core.model.state import ModelState
from spark_nb.core.settings import SETTINGS
from spark_nb.core.spec import Spec
from spark_nb.errors import NoRows

show = show_version
_TARGETS = ("label", "weight", "fold_col")


def configure(parser: Parser) -> None:
    options.add_input(parser)
    options.add_model(parser)
    parser.settings(SETTINGS)
    parser.several("unset", "settings not to carry over from the current version, such as thresholds", "NAME", [])
    options.add_batches(parser, made_up=True)
    add_publishing(parser)


def execute(run: Run) -> dict[str, Any]:
    changes, publishing = read_changes(run, DECISIONS), Publishing(run)
    given = {name: value for name, value in changes.items() if value is not None}
    if not may_choose_columns(given):
        Spec(**given)
    batch_ids(run.args.batch_id)
    options.check_batches(run)
    run.check_paths()
    store = run.store()
    store.check_writable()
    head, carried = store.head(), publishing.carry_over(changes)
    try:
        with explain_carried(carried):
            state, facts = _train(run, given | carried, publishing)
    except NoRows:
        if not run.args.allow_empty:
            raise
        return publishing.conclude_unchanged("the input has no rows") | {"model_id": None}
    if others := [entry.model_id for entry in store.log.newest_first(head) if entry.model_id != state.model_id]:
        warn(f"another writer published {', '.join(others)} meanwhile; inspect lists all versions")
        facts["published_meanwhile"] = others[::-1]
    return publishing.conclude(state) | facts


def _train(run: Run, given: dict[str, Any], publishing: Publishing) -> tuple[ModelState, dict[str, Any]]:
    args, facts = run.args, {}
    if may_choose_columns(given):
        given, facts["columns"] = _choose_columns(run, given)
    spec = Spec(**given)
    if not facts:
        derived.check_used(spec.derive, [*roles(spec, *_TARGETS), args.batch_col])
    check_columns(run, args.input, needed := source_roles(spec, *_TARGETS), [args.batch_col])
    publishing.gate.check_columns(spec)
    run.start_spark()
    from spark_nb.app.steps.labelled_input import LabelledInput
    from spark_nb.spark.training.fit import fit_distributed
    from spark_nb.spark.training.publish import publish_version

    rows = LabelledInput(run, "--input", args.input, args.where, needed)
    with run.step("Tuning and training" if spec.tune else "Training"):
        sizes = {b.id: b.rows for b in rows.find_batches(args.batch_col, spec).batches} if args.batch_col else {}
        batches = tuple(sizes) or batch_ids(args.batch_id)
        publishing.gate.prepare(spec, rows.record_in(TrainingMetadata(batches), batches, sizes), rows)
        publisher = publishing.publisher()
        if args.validate_on and (target := spec.target_precision):  # the gate fits it, so no rows are held out for it
            spec, approve = spec.replace(target_precision=None, thresholds=None), publisher.approve
            publisher = replace(
                publisher,
                approve=lambda new: approve(new.with_decision_rule(new.spec.replace(target_precision=target))),
            )
        with fit_distributed(rows.frame, spec, given, batches) as (blocks, metadata):
            state = publish_version(run.spark, blocks, rows.record_in(metadata, batches, sizes), publisher)
    return state, {**facts, "input": rows.facts}


def _choose_columns(run: Run, given: dict[str, Any]) -> tuple[dict[str, Any], list[dict[str, Any]]]:
    """Derived columns are among the candidates. The batch column is not, as later rows never share its values."""
    args, spec = run.args, Spec(label=given.get("label"), derive=given.get("derive"))
    needed = {name: role for name, role in source_roles(spec, "label").items() if role != "features"}
    check_columns(run, args.input, needed, [args.batch_col])
    run.start_spark()
    from spark_nb.app.io import sources
    from spark_nb.spark.schema import resolve
    from spark_nb.spark.training.columns import choose_columns

    source, names = sources.read(run, args.input, args.where, needed), [one.partition("=")[0] for one in spec.derive]
    computed = {name: found.column for name, found in zip(names, resolve(source.frame, names, spec), strict=True)}
    frame = source.frame.withColumns(computed) if computed else source.frame
    if args.batch_col and args.batch_col.casefold() != spec.label.casefold():
        frame = frame.drop(args.batch_col)
    with run.step("Looking at the columns"):
        given, advice = choose_columns(frame, given, untyped=source.facts["format"] in ("csv", "tsv"))
    return given, [column._asdict() for column in advice]
