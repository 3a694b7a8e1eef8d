"""Make an earlier version the current one. No version is deleted."""

from argparse import Namespace
from typing import Any

from spark_nb.app import console
from spark_nb.app.arguments import Parser
from spark_nb.app.commands import options
from spark_nb.app.run import Run
from spark_nb.store.history import roll_back


def configure(parser: Parser) -> None:
    options.add_model(parser)
    parser.option("model_version", "the id of the version to go to (default: the one before)", metavar="ID")


def execute(run: Run) -> dict[str, Any]:
    run.check_paths()
    return roll_back(run.store(), run.args.model_version)


def show(facts: dict[str, Any], args: Namespace) -> None:
    console.fields({"current version": facts["model_id"], "was": facts["previous"] or "none"})
