"""Make an earlier version the current one. No version is deleted."""

from argparse import Namespace
from typing import Any

from spark_nb.app import console
from spark_nb.app.arguments import Parser
from spark_nb.app.commands import options
from spark_nb.app.run import Run
from spark_nb.errors import InputError
from spark_nb.store.versions import Entry


def configure(parser: Parser) -> None:
    options.add_model(parser)
    parser.option("model_version", "the id of the version to go to (default: the one before)", metavar="ID")


def execute(run: Run) -> dict[str, Any]:
    run.check_paths()
    store = run.store()
    head, history = store.head(), store.history()
    version = store.open(run.args.model_version or _before_current(history))
    version.state(to_score=True)  # never point to a damaged version
    if version.entry.model_id != history[-1].model_id:
        store.point_to(version.entry.model_id, version.entry.manifest, "rollback", after=head)
    return {"model_id": version.entry.model_id, "previous": history[-1].model_id}


def _before_current(history: list[Entry]) -> str | None:
    """What was current when the current version first appeared, so that each rollback goes further back."""
    if not history:
        return None
    ids = [entry.model_id for entry in history]
    if not (first := ids.index(ids[-1])):
        raise InputError(f"version {ids[-1]} is the model's first; name another with --model-version")
    return ids[first - 1]


def show(facts: dict[str, Any], args: Namespace) -> None:
    console.fields({"current version": facts["model_id"], "was": facts["previous"]})
