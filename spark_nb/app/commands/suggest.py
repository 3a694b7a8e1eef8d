"""Look at the columns, and print a commented config that `train` accepts."""

import json
from argparse import Namespace
from typing import Any

from spark_nb.app import console
from spark_nb.app.arguments import Parser
from spark_nb.app.commands import options
from spark_nb.app.io.formats.precheck import check_columns
from spark_nb.app.run import Run
from spark_nb.core.inspection.profiling import suggest_columns
from spark_nb.core.settings import SETTINGS
from spark_nb.core.spec import KINDS


def configure(parser: Parser) -> None:
    options.add_input(parser, may_be_empty=False)
    parser.option("label", "the column to predict", needed=True, metavar="COL")


def execute(run: Run) -> dict[str, Any]:
    args = run.args
    run.check_paths()
    check_columns(run, args.input, {args.label: "label"})
    run.start_spark()
    from spark_nb.app.io import sources
    from spark_nb.spark.row_sample import collect_sample

    source = sources.read(run, args.input, args.where, {args.label: "label"})
    with run.step("Looking at the columns"):
        table, label = collect_sample(source.frame, args.label)
    advice = suggest_columns(table, label, untyped=source.facts["format"] in ("csv", "tsv"))
    shareable = {key: value for key, value in args.read_option.items() if run.hide(value) == value}
    return {"rows_read": len(table), "label": label, "columns": [c._asdict() for c in advice], "read_option": shareable}


def show(facts: dict[str, Any], args: Namespace) -> None:
    columns = facts["columns"]
    lines = [f"# Judged from {facts['rows_read']:,} rows. Use it with: spark-nb train --config FILE"]
    lines += [f"{key} = {_quoted(value)}" for key in ("input", "format", "where") if (value := getattr(args, key))]
    lines += ['model = "model"', f"label = {_quoted(facts['label'])}"]
    for role in KINDS:
        chosen = [column for column in columns if column["role"] == role]
        if chosen and not SETTINGS[role].type.repeated:
            lines += ["", f"{role} = {_quoted(chosen[0]['column'])}  # {chosen[0]['reason']}"]
        elif chosen:
            lines += ["", f"{role} = [", *(f"  {_quoted(c['column'])},  # {c['reason']}" for c in chosen), "]"]
    if left_out := [column for column in columns if not column["role"]]:
        lines += [
            "",
            "# Left out:",
            *(f"#   {'LEAK ' * c['leaks']}{_quoted(c['column'])}: {c['reason']}" for c in left_out),
        ]
    lines += ["", "# tune = true  # weighs the columns, finds useful pairs, and calibrates the probabilities"]
    if facts["read_option"]:
        lines += ["", "[read-option]", *(f"{_quoted(key)} = {_quoted(v)}" for key, v in facts["read_option"].items())]
    print(*lines, sep="\n")


def _quoted(text: str) -> str:
    """A TOML string that is also safe at a terminal."""
    return "".join(c if console.printable(c) == c else f"\\u{ord(c):04x}" for c in json.dumps(text, ensure_ascii=False))
