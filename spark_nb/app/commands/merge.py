"""Add up models that were trained apart, as a new version. It takes the settings of the first."""

from typing import Any

from spark_nb.app import console
from spark_nb.app.arguments import Parser
from spark_nb.app.commands import options
from spark_nb.app.run import Run
from spark_nb.app.steps.publishing import Publishing, add_publishing, read_changes
from spark_nb.app.steps.version_report import show_version
from spark_nb.core.evaluation.thresholds import warn_if_threshold_is_old
from spark_nb.core.model.carry_over import DECISIONS, decisions_in, explain_carried
from spark_nb.core.model.merge import MergePart, plan_merge
from spark_nb.core.model.revise import REVISABLE, revise_metadata, revise_spec
from spark_nb.core.settings import flag
from spark_nb.errors import InputError
from spark_nb.spark.lifecycle.summing import publish_sum
from spark_nb.store.versions import Version

show = show_version


def configure(parser: Parser) -> None:
    parser.several("from", "the models to add up, each at its current version", "MODEL", needed=True)
    options.add_model(parser)
    parser.settings(REVISABLE)
    parser.several("unset", "settings to leave out of the result, such as thresholds or calibrate", "NAME", [])
    add_publishing(parser)
    parser.defaults |= {"format": None, "read_option": {}}  # for the validation rows


def execute(run: Run) -> dict[str, Any]:
    paths, publishing = getattr(run.args, "from"), Publishing(run)
    changes = read_changes(run, (*REVISABLE, "calibrate"))
    if twice := [path for path in paths if paths.count(path) > 1]:
        raise InputError(f"--from names {twice[0]} twice, so its batches would count twice; name it once")
    run.check_paths()
    run.store().check_writable()
    head, versions = run.store().head(), {path: run.store(path).open() for path in paths}
    parts = {path: _part(version) for path, version in versions.items()}
    first, metadata = plan_merge(parts)
    spec = revise_spec(first, changes, bool(run.args.validate_on))
    for name in REVISABLE:
        if name not in changes and any(getattr(part.spec, name) != getattr(spec, name) for part in parts.values()):
            console.log(f"The models differ in {flag(name)}; the result takes {getattr(spec, name)}")
    metadata = revise_metadata(metadata, first, spec)
    carried = publishing.carry_over([*decisions_in(spec), *(name for name in changes if name in DECISIONS)])
    with explain_carried(carried):
        spec = spec.replace(**carried)
        publishing.gate.prepare(spec, metadata)
        state = publish_sum(run.start_spark, list(versions.values()), spec, metadata, publishing.publisher(head))
    if not run.args.validate_on:
        warn_if_threshold_is_old(spec, state.spec)
    return publishing.conclude(state) | {"from": {path: one.entry.model_id for path, one in versions.items()}}


def _part(version: Version) -> MergePart:
    manifest = version.manifest
    return MergePart(manifest.spec, manifest.metadata, manifest.class_rows, version.has_unpruned)
