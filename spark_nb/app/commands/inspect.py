"""Show a model's settings, classes and versions."""

import json
from argparse import Namespace
from typing import Any

from spark_nb.app import console
from spark_nb.app.arguments import Parser
from spark_nb.app.commands import options
from spark_nb.app.run import Run
from spark_nb.core.spec import SETTINGS


def configure(parser: Parser) -> None:
    options.add_model(parser, pinned=True)
    parser.switch("json", "print JSON")


def execute(run: Run) -> dict[str, Any]:
    run.check_paths()
    manifest = run.version().manifest
    history = run.store().history()
    return {
        "model_id": manifest.model_id,
        "created": manifest.created,
        "settings": manifest.settings,
        "classes": manifest.classes,
        "batches": manifest.batches,
        "training": manifest.facts,
        "current": history[-1].model_id,
        "history": [{"model_id": entry.model_id, "action": entry.action, "time": entry.time} for entry in history],
    }


def show(facts: dict[str, Any], args: Namespace) -> None:
    if args.json:
        print(json.dumps(facts, indent=2))
        return
    lines = {"version": facts["model_id"], "created": facts["created"], "batches": len(facts["batches"])}
    for name, value in facts["settings"].items():
        if name == "label" or value != SETTINGS[name].default:
            lines[name.replace("_", "-")] = ", ".join(map(str, value)) if isinstance(value, list) else str(value)
    console.fields({name: value for name, value in lines.items() if value != ""})
    console.table(["label", "rows"], [[str(row["label"]), f"{row['rows']:,.10g}"] for row in facts["classes"]])
    moves = [[move["model_id"], move["action"], move["time"], ""] for move in reversed(facts["history"])]
    moves[0][-1] = "current"
    console.table(["version", "made current by", "at", ""], moves)
