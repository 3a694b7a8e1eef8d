"""Add new rows to the current version, as a new version. A batch that the model holds is never counted again."""

from typing import Any

from spark_nb.app.arguments import Parser, given_settings
from spark_nb.app.commands import options
from spark_nb.app.run import Run
from spark_nb.app.steps.quality_gate import Gate, add_gate
from spark_nb.app.steps.version_report import show_version, unchanged_facts, version_facts
from spark_nb.core.columns.schema import roles
from spark_nb.core.model.merge import check_addable, check_decay
from spark_nb.core.model.metadata import UNNAMED, batch_ids
from spark_nb.core.model.revise import revise_metadata
from spark_nb.core.settings import Role, settings_with
from spark_nb.errors import InputError, NoRows
from spark_nb.store.format import Manifest

show = show_version


def configure(parser: Parser) -> None:
    options.add_input(parser)
    options.add_model(parser)
    options.add_batches(parser, made_up=False)
    parser.option("decay", "multiply the old statistics by this first", 1.0, type=float, metavar="F")
    parser.settings(settings_with(Role.DECISION, Role.LIMIT))
    add_gate(parser)


def execute(run: Run) -> dict[str, Any]:
    args, gate = run.args, Gate(run)
    options.check_batches(run)
    if not (args.batch_id or args.batch_col):
        raise InputError("update needs --batch-id or --batch-col, so that a retry cannot count the rows twice")
    check_decay(args.decay)
    named = () if args.batch_col else batch_ids(args.batch_id)
    run.check_paths()
    version = run.version()
    check_addable(version.manifest.spec, "updated", version.has_unpruned)
    _check_named(version.manifest, args.batch_col)
    if version.manifest.metadata.holds(named):
        return _held(run, named)
    run.start_spark()
    from spark_nb.app.io import sources
    from spark_nb.app.io.batch_ids import batch_of, batches_in
    from spark_nb.spark.training.update import PendingBatch, update_store

    def choose(manifest: Manifest) -> PendingBatch | None:
        _check_named(manifest, args.batch_col)
        spec = manifest.spec.replace(**given_settings(args))
        metadata, frame = revise_metadata(manifest.metadata, manifest.spec, spec), source.frame
        fresh = sorted(set(named) - set(metadata.batches))
        if not fresh or (not args.batch_col and metadata.holds(named)):
            return None
        if len(fresh) < len(named):
            frame = frame.where(batch_of(frame, args.batch_col).isin(fresh))
        return PendingBatch(frame, spec, metadata.plus(fresh))

    try:
        source = sources.read(run, args.input, args.where, roles(version.manifest.spec, "label", "weight"))
        gate.prepare(version.manifest.spec)
        with run.step("Updating"):
            named = named or batch_ids(batches_in(source.frame, args.batch_col))
            outcome = update_store(run.store(), choose, args.decay, "update", gate.approve)
    except NoRows:
        if not args.allow_empty:
            raise
        return unchanged_facts(version, "the input has no rows")
    if not outcome:
        return _held(run, named)
    state, pending = outcome
    held = {"rows_held": state.stats.facts["rows_read"]}
    return {**version_facts(state), **pending, **held, "input": source.facts, **gate.facts}


def _check_named(manifest: Manifest, column: str | None) -> None:
    if column and any(batch.startswith(UNNAMED) for batch in manifest.batches):
        raise InputError(
            f"the model does not know which values of {column!r} it was trained on, so they could count twice; "
            f"train it with --batch-col {column}, or name this batch with --batch-id"
        )


def _held(run: Run, batches: tuple[str, ...]) -> dict[str, Any]:
    reason = f"the model already holds batch {', '.join(batches[:5])}{', ...' * (len(batches) > 5)}"
    return unchanged_facts(run.version(), reason)
