"""Change settings that need no data, such as smoothing, priors, pruning or the model type, as a new version."""

from dataclasses import replace
from typing import Any

from spark_nb.app import versions
from spark_nb.app.arguments import Parser, given_settings
from spark_nb.app.commands import options
from spark_nb.app.run import Run
from spark_nb.core.revising import REVISABLE, revised, revised_lineage
from spark_nb.errors import InputError, nearest

show = versions.show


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
    spec = replace(old := version.manifest.spec, **changes)
    if spec == old:
        return versions.unchanged(version, "the model has these settings already")
    lineage = revised_lineage(version.manifest.lineage, old, spec, version.complete)
    if version.complete:
        return versions.published(versions.publish_sum(run, [version], spec, lineage, head))
    knowledge = revised(version.knowledge(), spec)
    knowledge.check()
    run.store().add(knowledge, "revise", head)
    return versions.published(knowledge)
