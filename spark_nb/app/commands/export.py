"""Write one version as a single checksummed file, which a service opens with spark_nb.load."""

from argparse import Namespace
from typing import Any

from spark_nb.app import console
from spark_nb.app.arguments import Parser
from spark_nb.app.commands import options
from spark_nb.app.run import Run
from spark_nb.store.export import EXPORT, export_bytes
from spark_nb.store.format import checksum


def configure(parser: Parser) -> None:
    options.add_model(parser, pinned=True)
    parser.option("output", "the file to write", needed=True, metavar="FILE")
    parser.switch("overwrite", "replace an earlier export")


def execute(run: Run) -> dict[str, Any]:
    run.check_paths()
    files, path = run.file_output(EXPORT)
    state = run.version().state(to_score=True)
    files.write(path, data := export_bytes(state))
    written = {"name": run.args.output, "bytes": len(data), "sha256": checksum(data)}
    return {"model_id": state.model_id, "output": written}


def show(facts: dict[str, Any], args: Namespace) -> None:
    written = facts["output"]
    lines = {"file": args.output, "model version": facts["model_id"], "bytes": written["bytes"]}
    console.fields(lines | {"SHA-256": written["sha256"]})
