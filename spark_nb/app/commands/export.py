"""Write one version as a single checksummed file, which a service opens with spark_nb.load."""

from argparse import Namespace
from typing import Any

from spark_nb.app import console
from spark_nb.app.arguments import Parser
from spark_nb.app.commands import options
from spark_nb.app.io.paths import TABLE
from spark_nb.app.run import Run
from spark_nb.errors import InputError
from spark_nb.store.export import write_export
from spark_nb.store.format import checksum


def configure(parser: Parser) -> None:
    options.add_model(parser, pinned=True)
    parser.option("output", "the file to write", needed=True, metavar="FILE")
    parser.switch("overwrite", "replace an earlier export")


def execute(run: Run) -> dict[str, Any]:
    args = run.args
    if args.output.startswith(TABLE):
        raise InputError("an export is a file; give --output a path such as model.nb")
    run.check_paths()
    state = run.version().state(to_score=True)
    files, path = run.locate(args.output)
    data = write_export(state, files, path, args.overwrite)
    return {"model_id": state.model_id, "output": {"name": args.output, "bytes": len(data), "sha256": checksum(data)}}


def show(facts: dict[str, Any], args: Namespace) -> None:
    written = facts["output"]
    lines = {"file": args.output, "model version": facts["model_id"], "bytes": written["bytes"]}
    console.fields(lines | {"SHA-256": written["sha256"]})
