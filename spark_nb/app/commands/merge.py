"""Add up models that were trained apart, as a new version. It takes the settings of the first."""

from typing import Any

from spark_nb.app import console
from spark_nb.app.arguments import Parser, given_settings
from spark_nb.app.commands import options
from spark_nb.app.run import Run
from spark_nb.app.steps.version_report import publish_sum, show_version, version_facts
from spark_nb.core.model.merge import check_addable, check_alike
from spark_nb.core.model.metadata import TrainingMetadata
from spark_nb.core.model.revise import REVISABLE, revise_metadata
from spark_nb.core.settings import flag
from spark_nb.errors import InputError

show = show_version


def configure(parser: Parser) -> None:
    parser.several("from", "the models to add up, each at its current version", "MODEL", needed=True)
    options.add_model(parser)
    parser.settings(REVISABLE)


def execute(run: Run) -> dict[str, Any]:
    paths, given = getattr(run.args, "from"), given_settings(run.args)
    if twice := [path for path in paths if paths.count(path) > 1]:
        raise InputError(f"--from names {twice[0]} twice, so its batches would count twice; name it once")
    run.check_paths()
    run.store().check_writable()
    head, parts = run.store().head(), {path: run.store(path).open() for path in paths}
    specs = {path: version.manifest.spec for path, version in parts.items()}
    check_alike(specs)
    for path, version in parts.items():
        check_addable(specs[path], "merged", version.has_unpruned)
    spec = specs[paths[0]].replace(**given)
    metadata = TrainingMetadata.merged({path: version.manifest.metadata for path, version in parts.items()})
    metadata = revise_metadata(metadata, specs[paths[0]], spec)
    for name in REVISABLE:
        if name not in given and any(getattr(other, name) != getattr(spec, name) for other in specs.values()):
            console.log(f"The models differ in {flag(name)}; the result takes {getattr(spec, name)}, from the first")
    state = publish_sum(run, list(parts.values()), spec, metadata, head)
    return {**version_facts(state), "from": {path: version.entry.model_id for path, version in parts.items()}}
