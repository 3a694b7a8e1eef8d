"""Change settings that need no data, such as smoothing, priors, pruning or the model type, as a new version."""

from typing import Any

from spark_nb.app.arguments import Parser, given_settings
from spark_nb.app.commands import options
from spark_nb.app.run import Run
from spark_nb.app.steps.version_report import publish_sum, show_version, unchanged_facts, version_facts
from spark_nb.core.model.revise import REVISABLE, revise_metadata, revise_state
from spark_nb.errors import InputError, nearest

show = show_version


def configure(parser: Parser) -> None:
    options.add_model(parser)
    parser.settings(REVISABLE)
    parser.several("unset", "settings to put back to their defaults, such as min-df or calibrate", "NAME", default=[])


def execute(run: Run) -> dict[str, Any]:
    changes, known = given_settings(run.args), (*REVISABLE, "calibrate")
    for name in run.args.unset:
        if name.replace("-", "_") not in known:
            raise InputError(f"--unset cannot reset {name!r}; {nearest(name, (k.replace('_', '-') for k in known))}")
        changes.setdefault(name.replace("-", "_"), None)
    if not changes:
        raise InputError("revise was given nothing to change; name a setting, such as --smoothing 0.1")
    run.check_paths()
    head, version = run.store().head(), run.version()
    spec = (old := version.manifest.spec).replace(**changes)
    if spec == old:
        return unchanged_facts(version, "the model has these settings already")
    metadata = revise_metadata(version.manifest.metadata, old, spec, version.has_unpruned)
    if version.has_unpruned:
        return version_facts(publish_sum(run, [version], spec, metadata, head))
    state = revise_state(version.state(), spec)
    state.check()
    run.store().add(state, "revise", head)
    return version_facts(state)
