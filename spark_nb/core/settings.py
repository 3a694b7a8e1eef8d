"""How a setting is declared. Flags, Params, merge checks and `revise` all derive from that one declaration."""

from collections.abc import Callable
from enum import Enum, auto
from typing import Any, NamedTuple

from spark_nb.core.setting_types import SettingType
from spark_nb.errors import InputError, nearest


class Role(Enum):
    TARGET = auto()  # names the label or the weights, which another input may call otherwise
    FEATURES = auto()  # names feature columns
    COUNTS = auto()  # shapes the statistics, so changing it needs the data
    TABLE = auto()  # shapes the log-table that is derived from the statistics
    DECISION = auto()  # turns the table's scores into a prediction
    TUNING = auto()  # asks for fitting on held-out rows
    LIMIT = auto()


class Setting(NamedTuple):
    default: Any
    param: str  # its name in pyspark.ml
    type: SettingType
    role: Role
    doc: str
    needs: str = ""  # the kind of column without which it would do nothing
    per_run: bool = False  # whether one scoring run may override it
    counted_as: Callable[[Any], object] | None = None  # the part of its value that the statistics depend on


SETTINGS: dict[str, Setting] = {}


def settings_with(*roles: Role) -> list[str]:
    return [name for name, setting in SETTINGS.items() if setting.role in roles]


def flag(name: str) -> str:
    return "--" + name.replace("_", "-")


def named(name: str) -> str:
    """A setting as messages show it, for readers who came by Python and by command line."""
    return f"{SETTINGS[name].param} ({flag(name)})"


def checked(name: str, value: Any) -> Any:
    """A setting's value in its standard form. None stands for the default."""
    if name not in SETTINGS:
        raise InputError(f"unknown setting {name!r}; {nearest(name, SETTINGS)}")
    if value is None or (name == "weight" and value == ""):  # MLlib's way to say "no weights"
        return SETTINGS[name].default
    try:
        return SETTINGS[name].type.check(value)
    except ValueError as expected:
        raise InputError(f"{named(name)} is {value!r}, but must be {expected}") from None
