"""Show a model's settings, columns, classes, most telling features and versions."""

import json
from argparse import Namespace
from typing import Any

from spark_nb.app import console
from spark_nb.app.arguments import Parser, positive
from spark_nb.app.commands import options
from spark_nb.app.run import Run
from spark_nb.app.steps.describe import calibration_line, chosen_settings, describe, show_leaderboard


def configure(parser: Parser) -> None:
    options.add_model(parser, pinned=True)
    parser.option("top", "how many features to show for each class (default: 8)", 8, type=positive, metavar="N")
    parser.switch("json", "print JSON")


def execute(run: Run) -> dict[str, Any]:
    run.check_paths()
    version = run.version()
    return describe(version, version.state(to_score=True), run.args.top)


def show(facts: dict[str, Any], args: Namespace) -> None:
    if args.json:
        print(json.dumps(facts, indent=2))
        return
    lines = {"version": facts["model_id"], "created": facts["created"], "batches": len(facts["batches"])}
    console.fields(lines | chosen_settings(facts) | calibration_line(facts))
    console.table(
        ["column", "family", "terms"], [[c["column"], c["family"], c["terms"] or ""] for c in facts["columns"]]
    )
    several = sum(bool(column["terms"]) for column in facts["columns"]) > 1
    classes = [
        [
            str(row["label"]),
            round(row["rows"]),
            row["prior"],
            ", ".join(f"{f['column']}={f['feature']}" if several else f["feature"] for f in row["features"]),
        ]
        for row in facts["classes"]
    ]
    console.table(["label", "rows", "prior", "most telling"], classes, 100)
    if numeric := facts["numeric_columns"]:
        labels = [str(row["label"]) for row in facts["classes"][:6]]
        means = [
            [c["column"], *(f"{m:.4g} ± {d:.3g}" for m, d in zip(c["mean"][:6], c["deviation"], strict=False))]
            for c in numeric
        ]
        console.table(["mean ± deviation", *map(console.printable, labels)], means)
    show_leaderboard(facts["leaderboard"], 5)
    moves = [[move["model_id"], move["action"], move["time"], ""] for move in reversed(facts["history"])]
    moves[0][-1] = "current"
    console.table(["version", "made current by", "at", ""], moves)
