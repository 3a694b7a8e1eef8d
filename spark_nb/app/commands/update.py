"""Add new rows to the current version, as a new version. A batch that the model holds is never counted again."""

from typing import TYPE_CHECKING, Any

from spark_nb.app.arguments import Parser
from spark_nb.app.commands import options
from spark_nb.app.io.formats.precheck import check_columns
from spark_nb.app.run import Run
from spark_nb.app.steps.publishing import Publishing, add_publishing, read_changes
from spark_nb.app.steps.version_report import show_version
from spark_nb.core.columns.schema import source_roles
from spark_nb.core.evaluation.thresholds import warn_if_threshold_is_old
from spark_nb.core.model.batches import UNNAMED, Batch, batch_ids, list_some, match_held
from spark_nb.core.model.merge import check_addable, check_decay
from spark_nb.core.model.metadata import TrainingMetadata, warn
from spark_nb.core.model.revise import revise_metadata, revise_spec
from spark_nb.core.settings import Role, settings_with
from spark_nb.errors import InputError, NoRows
from spark_nb.store.format import Manifest

if TYPE_CHECKING:
    from spark_nb.spark.lifecycle.update import PendingBatch

show = show_version
_WARNINGS = 10


def configure(parser: Parser) -> None:
    options.add_input(parser)
    options.add_model(parser)
    options.add_batches(parser, made_up=False)
    parser.option("decay", "multiply the old statistics by this before each batch", 1.0, type=float, metavar="FACTOR")
    parser.settings(settings_with(Role.DECISION, Role.LIMIT))
    add_publishing(parser)


def execute(run: Run) -> dict[str, Any]:
    args, changes, publishing = run.args, read_changes(run), Publishing(run)
    options.check_batches(run)
    if not (args.batch_id or args.batch_col):
        raise InputError("update needs --batch-id or --batch-col, so that a retry cannot count the rows twice")
    check_decay(args.decay)
    named = () if args.batch_col else batch_ids(args.batch_id)
    run.check_paths()
    version = run.version()
    check_addable(version.manifest.spec, "updated", version.has_unpruned)
    revise_spec(version.manifest.spec, changes, bool(args.validate_on))
    _check_named(version.manifest, args.batch_col)
    if version.manifest.metadata.holds(named):
        return publishing.conclude_unchanged(f"the model already holds batch {list_some(named)}")
    spec = version.manifest.spec
    check_columns(run, args.input, source_roles(spec, "label", "weight"), [] if spec.derive else [args.batch_col])
    publishing.gate.check_columns(spec)
    run.start_spark()
    from spark_nb.spark.lifecycle.update import update_store

    try:
        with run.step("Updating"):
            update = _Update(run, version.manifest, named, changes, publishing)
            outcome = update_store(publishing.publisher(), update.choose)
    except NoRows:
        if not args.allow_empty:
            raise
        return publishing.conclude_unchanged("the input has no rows")
    if not outcome:
        return publishing.conclude_unchanged(f"the model already holds batch {list_some(update.ids)}") | update.facts
    state, added = outcome
    if not args.validate_on:
        warn_if_threshold_is_old(spec, state.spec)
    return publishing.conclude(state) | added | {"rows_held": state.stats.facts["rows_read"]} | update.facts


class _Update:
    """The input, and which of its rows a version lacks. That is asked again if another writer is quicker."""

    def __init__(
        self, run: Run, manifest: Manifest, named: tuple[str, ...], changes: dict[str, Any], publishing: Publishing
    ) -> None:
        from spark_nb.app.steps.labelled_input import LabelledInput
        from spark_nb.spark.lifecycle.new_rows import with_label_type

        self._args, self._changes, self._gate = run.args, changes, publishing.gate
        args, spec = run.args, manifest.spec
        self._input = rows = LabelledInput(
            run, "--input", args.input, args.where, source_roles(spec, "label", "weight")
        )
        rows.frame = with_label_type(rows.frame, spec, manifest.label_type)  # which makes a blank label null
        self._column = rows.find_batches(args.batch_col, spec) if args.batch_col else None
        self.ids = [batch.id for batch in self._column.batches] if self._column else list(named)
        self.facts: dict[str, Any] = {"input": rows.facts}

    def choose(self, manifest: Manifest) -> "PendingBatch | None":
        from spark_nb.spark.lifecycle.new_rows import NewRows
        from spark_nb.spark.lifecycle.update import PendingBatch

        args, column, frame = self._args, self._column, self._input.frame
        _check_named(manifest, args.batch_col)
        spec = revise_spec(manifest.spec, self._changes, bool(args.validate_on))
        metadata = revise_metadata(manifest.metadata.with_batch_rows(manifest.facts), manifest.spec, spec)
        rows, sizes = NewRows(frame, args.decay), {}
        if column:
            held = match_held(column.batches, metadata.batches)
            fresh = [batch for batch in column.batches if batch.id not in held]
            self.facts["batches_without_labels"] = column.unlabelled
            self.facts["batches_grown"] = _find_late_rows(column.batches, held, metadata)
            sizes, in_turn = {batch.id: batch.rows for batch in fresh}, args.decay != 1 and len(fresh) > 1
            frame = frame.where(column.selects(frame, fresh))
            rows = NewRows(frame, args.decay, len(fresh), column.age_among(frame, fresh) if in_turn else None)
            ids = list(sizes)
            self._input.check_new(spec, metadata, column, ids)
        else:
            ids = [] if metadata.holds(self.ids) else self.ids
            if ids:
                self._input.check_not_repeated(spec, metadata)
        self.facts["batches_added"] = ids
        if not ids:
            return None
        metadata = self._input.record_in(metadata.plus(ids), ids, sizes)
        self._gate.prepare(spec, metadata, self._input)
        return PendingBatch(rows, spec, metadata)


def _find_late_rows(batches: list[Batch], held: dict[str, str], metadata: TrainingMetadata) -> list[dict[str, Any]]:
    """Held batches that have more labelled rows now. Which of their rows are the new ones cannot be told."""
    counted = {ours: metadata.batch_rows[theirs] for ours, theirs in held.items() if theirs in metadata.batch_rows}
    grown = [batch for batch in batches if batch.rows > counted.get(batch.id, batch.rows)]
    for batch in grown[-_WARNINGS:]:
        warn(
            f"batch {batch.id} now has {batch.rows:,} labelled rows, and {counted[batch.id]:,} were counted; "
            "train again to learn the rest"
        )
    if len(grown) > _WARNINGS:
        warn(f"{len(grown) - _WARNINGS:,} earlier batches have grown too; --report lists them")
    return [{"batch": batch.id, "rows_counted": counted[batch.id], "rows_now": batch.rows} for batch in grown]


def _check_named(manifest: Manifest, column: str | None) -> None:
    if not column:
        return
    if any(batch.startswith(UNNAMED) for batch in manifest.batches):
        raise InputError(
            f"the model does not know which values of {column!r} it was trained on, so they could count twice; "
            f"train it with --batch-col {column}, or name this batch with --batch-id"
        )
    if manifest.batch_col and manifest.batch_col.casefold() != column.casefold():
        raise InputError(
            f"the model's batches are values of {manifest.batch_col!r}, so by {column!r} its rows could count twice; "
            f"pass --batch-col {manifest.batch_col}, name this batch with --batch-id, or train it again"
        )
