"""Show a model's settings, columns, classes, top features and versions."""

import json
from argparse import Namespace
from typing import Any

from spark_nb.app import console
from spark_nb.app.arguments import Parser, positive
from spark_nb.app.commands import options
from spark_nb.app.run import Run
from spark_nb.app.steps.describe import describe, show_leaderboard
from spark_nb.core.inspection.wording import calibration_line, chosen_settings

_MOST_CLASSES = 6  # for which the numeric columns are shown
_FIGURES = {"accuracy": "accuracy", "roc_auc": "ROC AUC", "macro_f1": "macro-F1"}


def configure(parser: Parser) -> None:
    options.add_model(parser, pinned=True)
    parser.option("top", "how many features to show for each class (default: 8)", 8, type=positive, metavar="N")
    parser.switch("json", "print JSON")


def execute(run: Run) -> dict[str, Any]:
    run.check_paths()
    store = run.store()
    only_staged = [] if store.head() or run.args.model_version else store.staged()
    version = store.open(only_staged[-1].model_id) if only_staged else run.version()
    return describe(version, version.state(to_score=True), run.args.top)


def show(facts: dict[str, Any], args: Namespace) -> None:
    if args.json:
        print(json.dumps(facts, indent=2))
        return
    batches = facts["batches"]
    lines = {
        "version": facts["model_id"],
        "created": facts["created"].replace("T", " ").replace("Z", " UTC"),
        "batches": f"{len(batches):,}" + (f", the last being {batches[-1]}" if batches else ""),
    }
    console.fields(lines | chosen_settings(facts) | calibration_line(facts), fit=True)
    columns = [[column["column"], column["family"], column["terms"] or ""] for column in facts["columns"]]
    console.table(["column", "family", "terms"], columns, fit=True)
    if weights := facts.get("column_weights"):
        console.table(
            ["column or pair", "typical effect on the log-odds"],
            [[w["column"], w["weight"]] for w in weights],
            fit=True,
        )
    _show_classes(facts)
    _show_numeric_columns(facts)
    show_leaderboard(facts["leaderboard"])
    _show_versions(facts)


def _show_classes(facts: dict[str, Any]) -> None:
    several = sum(bool(column["terms"]) for column in facts["columns"]) > 1

    def in_words(features: list[dict[str, Any]]) -> str:
        by_column = {f["column"]: [g["feature"] for g in features if g["column"] == f["column"]] for f in features}
        return "; ".join(f"{column}: " * several + ", ".join(names) for column, names in by_column.items())

    rows = [
        [str(row["label"]), round(row["rows"]), row["prior"], in_words(row["features"])] for row in facts["classes"]
    ]
    console.table(["label", "rows", "prior", "top features"], rows, 100, fit=True)


def _show_numeric_columns(facts: dict[str, Any]) -> None:
    labels = [str(row["label"]) for row in facts["classes"][:_MOST_CLASSES]]
    rows = [
        [column["column"] * (index == 0), label, f"{column['mean'][index]:.4g} ± {column['deviation'][index]:.3g}"]
        for column in facts["numeric_columns"]
        for index, label in enumerate(labels)
    ]
    if rows:
        console.table(["column", "label", "mean ± deviation"], rows, 10 * len(labels), fit=True)


def _show_versions(facts: dict[str, Any]) -> None:
    """Newest first, with two of the figures that each version had on its validation rows."""
    entries = [*reversed(facts["staged"]), *reversed(facts["history"])]
    states = ["staged"] * len(facts["staged"]) + ["current"] * bool(facts["history"])
    states += ["pruned" * entry["pruned"] for entry in entries[len(states) :]]
    keys = [key for key in _FIGURES if any(key in (entry["validation"] or ()) for entry in entries)][:2]
    rows = [
        [
            entry["model_id"],
            entry["action"],
            entry["time"][:10],
            *((entry["validation"] or {}).get(k) for k in keys),
            is_,
        ]
        for entry, is_ in zip(entries, states, strict=True)
    ]
    console.table(["version", "by", "on", *(_FIGURES[key] for key in keys), ""], rows, fit=True)
