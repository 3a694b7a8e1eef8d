"""Change settings such as smoothing, priors or pruning, or refit the calibration, as a new version."""

from typing import Any

from spark_nb.app.arguments import Parser
from spark_nb.app.commands import options
from spark_nb.app.run import Run
from spark_nb.app.steps.publishing import Publishing, add_publishing, read_changes
from spark_nb.app.steps.version_report import show_version
from spark_nb.core.model.revise import REVISABLE, prunes_alike, revise_metadata, revise_spec
from spark_nb.errors import InputError
from spark_nb.spark.training.summing import publish_sum
from spark_nb.store.format import STATISTICS

show = show_version


def configure(parser: Parser) -> None:
    options.add_model(parser)
    parser.settings(REVISABLE)
    parser.several("unset", "settings to put back to their defaults, such as min-df or calibrate", "NAME", default=[])
    options.add_input(parser, needed=False, may_be_empty=False)
    add_publishing(parser)


def execute(run: Run) -> dict[str, Any]:
    changes, publishing = read_changes(run, (*REVISABLE, "calibrate")), Publishing(run)
    if not changes:
        raise InputError("revise was given nothing to change; name a setting, such as --smoothing 0.1")
    run.check_paths()
    publisher = publishing.publisher(after=run.store().head())
    with run.store().holding() as version:
        old = version.manifest.spec
        spec = revise_spec(old, changes, bool(run.args.validate_on))
        if spec == old and "target_precision" not in changes:
            return publishing.conclude_unchanged("the model has these settings already")
        metadata = revise_metadata(version.manifest.metadata, old, spec, version.has_unpruned)
        publishing.gate.prepare(spec, metadata)
        if prunes_alike(old, spec):
            state = publisher.publish_revision(version, spec, metadata)
        else:
            state = publish_sum(run.start_spark, [version], spec, metadata, publisher.sharing(version, STATISTICS))
    return publishing.conclude(state)
