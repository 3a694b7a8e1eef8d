"""Make a staged version the current one."""

from typing import Any

from spark_nb.app.arguments import Parser
from spark_nb.app.commands import options, rollback
from spark_nb.app.run import Run
from spark_nb.store.history import promote

show = rollback.show


def configure(parser: Parser) -> None:
    options.add_model(parser)
    parser.option("model_version", "the id of the version, as inspect lists it", needed=True, metavar="ID")


def execute(run: Run) -> dict[str, Any]:
    run.check_paths()
    return promote(run.store(), run.args.model_version)
