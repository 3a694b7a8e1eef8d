"""Change settings such as smoothing, priors or pruning, or refit the calibration, as a new version."""

from dataclasses import replace
from typing import Any

from spark_nb.app.arguments import Parser
from spark_nb.app.commands import options
from spark_nb.app.io.formats.precheck import check_columns
from spark_nb.app.run import Run
from spark_nb.app.steps.publishing import Publishing, add_publishing, read_changes
from spark_nb.app.steps.version_report import show_version
from spark_nb.core.columns.schema import source_roles
from spark_nb.core.model.metadata import TrainingMetadata
from spark_nb.core.model.revise import REVISABLE, prunes_alike, revise_metadata, revise_spec
from spark_nb.core.model.state import ModelState
from spark_nb.core.spec import Spec
from spark_nb.errors import InputError
from spark_nb.spark.lifecycle.summing import publish_sum
from spark_nb.store.format import STATISTICS
from spark_nb.store.publisher import Publisher

show = show_version


def configure(parser: Parser) -> None:
    options.add_model(parser)
    parser.settings(REVISABLE)
    parser.several("unset", "settings to put back to their defaults, such as min-df or calibrate", "NAME", default=[])
    parser.option("calibrate", "fit the calibration and weights again, on --input", action="store_true")
    options.add_input(parser, needed=False, may_be_empty=False)
    add_publishing(parser)


def execute(run: Run) -> dict[str, Any]:
    changes, publishing = read_changes(run, (*REVISABLE, "calibrate")), Publishing(run)
    args, recalibrating = run.args, bool(changes.get("calibrate"))
    if recalibrating and not args.input:
        raise InputError("--calibrate needs labelled rows that the model has not counted; add --input")
    if (args.input or args.where) and not recalibrating:
        raise InputError("revise reads --input only to calibrate; add --calibrate, or use update to count the rows")
    if not changes:
        raise InputError("revise was given nothing to change; name a setting, such as --smoothing 0.1")
    run.check_paths()
    publisher = publishing.publisher(after=run.store().head())
    with run.store().holding() as version:
        old = version.manifest.spec
        spec = revise_spec(old, changes, recalibrating or bool(args.validate_on))
        if spec == old and not recalibrating and not (args.validate_on and changes.get("target_precision")):
            return publishing.conclude_unchanged("the model has these settings already")
        metadata = revise_metadata(version.manifest.metadata, old, spec, version.has_unpruned, recalibrating)
        if recalibrating:
            publisher = _recalibrating(run, spec, metadata, publisher)
        publishing.gate.prepare(spec, metadata)
        if prunes_alike(old, spec):
            state = publisher.publish_revision(version, spec, metadata)
        else:
            state = publish_sum(run.start_spark, [version], spec, metadata, publisher.sharing(version, STATISTICS))
    return publishing.conclude(state)


def _recalibrating(run: Run, spec: Spec, metadata: TrainingMetadata, publisher: Publisher) -> Publisher:
    """The fit comes before the gate, which then judges the calibrated model."""
    args, needed = run.args, source_roles(spec, "label", "weight")
    if (args.input, args.where) == (args.validate_on, args.validate_where):
        raise InputError("--validate-on is not held out: the calibration is fitted to those rows; give other rows")
    check_columns(run, args.input, needed)
    run.start_spark()
    from spark_nb.app.steps.labelled_input import LabelledInput
    from spark_nb.spark.lifecycle.new_rows import with_label_type
    from spark_nb.spark.training.refit import recalibrate

    rows = LabelledInput(run, "--input", args.input, args.where, needed)
    rows.check_unseen("the model", spec, metadata)

    def approve(state: ModelState) -> ModelState:
        with run.step("Calibrating"):
            state = recalibrate(state, with_label_type(rows.frame, spec, state.stats.label_type))
        return publisher.approve(state)

    return replace(publisher, approve=approve)
