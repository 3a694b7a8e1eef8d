"""A model's settings and calibration in words, for the terminal and the report."""

import re
from typing import Any

from spark_nb.core.settings import SETTINGS
from spark_nb.core.spec import KINDS

_CONTROL = re.compile(r"[\x00-\x08\x0a-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069]")


def printable(value: object) -> str:
    """Text in which no character can steer the terminal or forge a log line."""
    return _CONTROL.sub(lambda found: ascii(found[0])[1:-1], str(value))


def counted(number: int, noun: str, plural: str = "") -> str:
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"


def setting_text(value: Any) -> str:
    """A setting's value as it is written on a command line."""
    if isinstance(value, dict):
        return ",".join(f"{label}={number}" for label, number in value.items())
    if isinstance(value, bool):
        return "yes" if value else "no"
    return ", ".join(map(str, value)) if isinstance(value, list | tuple) else str(value)


def chosen_settings(facts: dict[str, Any]) -> dict[str, str]:
    """The label, and the settings that are not at their defaults, less the lists of columns."""
    return {
        name.replace("_", "-"): setting_text(value)
        for name, value in facts["settings"].items()
        if name == "label" or (name not in KINDS and value not in (SETTINGS[name].default, []))
        if name != "token_rule" or facts["settings"]["text"]
    }


def calibration_line(facts: dict[str, Any]) -> dict[str, str]:
    if not (fit := facts.get("calibration")):
        return {}
    days, updates = round(fit["age_days"]), fit["updates_since"]
    age = f"{counted(days, 'day')} ago" if days else "today"
    since = f"; {counted(updates, 'update')} since" if updates else ""
    what = f"{counted(fit['weights'], 'weight')} fitted" if fit["weights"] else "fitted"
    if not fit["applied"]:  # an update or a merge may also have dropped it
        what = "not applied; last tried" if updates else "not applied, as it was no better than the plain model"
    line = f"{what} on {counted(fit['held_out_rows'], 'held-out row')}, {age}{since}"
    return {"calibration": f"{line}. {fit['note']}" if fit["note"] else line}
