"""Writes docs/settings.md from the settings' own declarations."""

from pathlib import Path

from spark_nb.core.setting_types import BOOLEAN
from spark_nb.core.settings import SETTINGS, Role, flag, settings_with

INTRODUCTION = """# Settings

Each setting is a flag of `train`, a key of its TOML config, and a parameter of `NaiveBayes`. A setting that would have
no effect is refused. Those marked † can also be given for one run of `score` or `evaluate`.

`make docs` generates this page from the code.
"""
SECTIONS = {
    "Columns": ((Role.TARGET, Role.FEATURES), "[Choosing a family](families.md) says which flag suits which column."),
    "What is counted": ((Role.COUNTS,), "The statistics depend on these, so changing one means training again."),
    "The log-table": (
        (Role.TABLE,),
        "`revise` changes these without the data, except to or from `lognorm`, `tfidf` or Gaussian Vectors.",
    ),
    "Decisions": ((Role.DECISION,), "These turn scores into a prediction. `revise` and `update` can change them."),
    "Tuning": ((Role.TUNING,), "See [tuning and calibration](tuning.md)."),
    "Limits": ((Role.LIMIT,), "Past a [limit](performance.md#limits), a job stops with an error that names it."),
}


def _row(name: str) -> str:
    setting = SETTINGS[name]
    value = "" if setting.type is BOOLEAN else f" {setting.type.metavar}{' ...' * setting.type.repeated}"
    default = "" if setting.default in (None, ()) or setting.type is BOOLEAN else f"`{setting.default}`"
    cells = f"`{flag(name)}{value}`{' †' * setting.per_run}", f"`{setting.param}`", default, setting.doc
    return f"| {' | '.join(cells[:3])} | {cells[3][0].upper()}{cells[3][1:]} |"


def reference() -> str:
    lines = [INTRODUCTION]
    for title, (roles, text) in SECTIONS.items():
        lines += [f"## {title}\n\n{text}\n", "| Flag | Parameter | Default | Meaning |", "|---|---|---|---|"]
        lines += [*map(_row, settings_with(*roles)), ""]
    return "\n".join(lines)


if __name__ == "__main__":
    Path(__file__).with_name("settings.md").write_text(reference())
