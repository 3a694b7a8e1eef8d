"""What `--help` shows beside each flag's own line: the groups of flags, and an example of each command."""

import shutil
import textwrap
from argparse import RawDescriptionHelpFormatter

from spark_nb.core.settings import SETTINGS, Role

# In the order shown. A setting of the model is listed here only if its role would put it in the wrong group.
GROUPS = {
    "input": "examples examples_where from input format read_option where partition allow_empty",
    "model": "model model_version unset",
    "output": "output output_format overwrite keep top_k explain prefix show_rows top json",
    "columns": "derive",
    "text": "token_rule",
    "estimation": "",
    "decisions": "",
    "tuning": "",
    "rows to draw": "rows class seed",
    "batches": "batch_id batch_col decay",
    "evaluation": "positive precision by",
    "quality gate": "validate_on validate_where min max max_regression min_accuracy min_macro_f1 held_out",
    "drift limits": "allow_missing max_missing max_unseen max_mean_shift max_class_shift",
    "versions": "stage keep_versions grace_hours discard dry_run",
    "size limits": "",
    "the run": "config report master conf",
    "other options": "",
}
_BY_NAME = {name: title for title, names in GROUPS.items() for name in names.split()}
_BY_ROLE = {
    Role.TARGET: "columns",
    Role.FEATURES: "columns",
    Role.DECISION: "decisions",
    Role.TUNING: "tuning",
    Role.LIMIT: "size limits",
}

# Each is a list of lines, short enough for 80 columns.
EXAMPLES = {
    "suggest": ["--input tickets.parquet --label team > train.toml"],
    "train": ["--input tickets.parquet --model model --label team", "--text subject --categorical channel --tune"],
    "score": ["--input table:support.tickets --model model", "--output scores --partition day=2026-01-05 --keep id"],
    "evaluate": ["--input tickets.parquet --model model", "--where \"split = 'test'\" --by channel"],
    "update": ["--input table:support.labelled --model model", "--batch-col day --decay 0.99"],
    "merge": ["--from models/europe models/asia --model models/world"],
    "revise": ["--model model --smoothing 0.1 --min-df 2"],
    "classify": ["--examples labelled.csv --input new.csv", "--output scores.csv --label team --text subject"],
    "inspect": ["--model model --top 5"],
    "report": ["--model model --input test.parquet --output report.html"],
    "sample": ["--model model --class billing --rows 20 --output rows.csv"],
    "promote": ["--model model --model-version ID"],
    "rollback": ["--model model"],
    "prune": ["--model model --keep-versions 10 --dry-run"],
    "export": ["--model model --output model.nb"],
}


class Formatter(RawDescriptionHelpFormatter):
    """Keeps the lines of an example as they are."""

    def __init__(self, prog: str) -> None:
        super().__init__(prog, max_help_position=26)


def group_of(name: str) -> str:
    """The title under which an option is listed."""
    if name in _BY_NAME or name not in SETTINGS:
        return _BY_NAME.get(name, "other options")
    setting = SETTINGS[name]
    return _BY_ROLE.get(setting.role, "text" if setting.needs == "text" else "estimation")


def wrap(text: str, indent: int = 0) -> str:
    """`indent` is how far into the line the text starts."""
    width = max(shutil.get_terminal_size().columns - 2 - indent, 20)
    return textwrap.fill(text, width, break_on_hyphens=False).replace("\n", "\n" + " " * indent)


def format_example(command: str) -> str | None:
    lines = " \\\n      ".join(EXAMPLES.get(command, ()))
    return f"example:\n  spark-nb {command} {lines}" if lines else None
