"""The types that a setting can have. Each knows how to check a value, and how to read one from a command line."""

import csv
import io
import json
import math
import re
from collections.abc import Callable, Collection, Iterable, Mapping
from numbers import Real
from typing import Any, NamedTuple

_MOST_SMOOTHING = 1e150  # it drowns any count, as a larger value would, and sums of it cannot overflow


class SettingType(NamedTuple):
    check: Callable[[Any], Any]  # returns the standard form, or raises a ValueError that says what the value must be
    metavar: str
    parse: Callable[[str], Any] = str
    repeated: bool = False  # whether the value is a list, of which `parse` reads one item


def _name(value: Any) -> str:
    if not isinstance(value, str) or not value:
        raise ValueError("a non-empty string")
    return value


def _names(value: Any) -> tuple[str, ...]:
    items = tuple(value) if isinstance(value, Iterable) and not isinstance(value, str) else (None,)
    if not all(isinstance(item, str) for item in items):
        raise ValueError("a list of strings")
    return tuple(map(str, items))


def split_pair(pair: str) -> tuple[str, ...]:
    """The columns of `a,b`. As in CSV, a name that holds a comma stands in double quotes."""
    return tuple(next(csv.reader([pair], skipinitialspace=True), ()))


def join_pair(columns: Collection[str]) -> str:
    """The one spelling of a pair, whatever the order of its columns."""
    line = io.StringIO()
    spaced = any(name.startswith(" ") for name in columns)  # unquoted, the space would be skipped in reading
    csv.writer(line, quoting=csv.QUOTE_ALL if spaced else csv.QUOTE_MINIMAL).writerow(sorted(columns))
    return line.getvalue().removesuffix("\r\n")


def _pairs(value: Any) -> tuple[str, ...]:
    items = value if isinstance(value, Iterable) and not isinstance(value, str) else [()]
    pairs = [split_pair(item) if isinstance(item, str) else _names(item) for item in items]
    if not all(len({name.casefold() for name in pair}) == len(pair) == 2 and all(pair) for pair in pairs):
        raise ValueError("a list of pairs of two different columns, such as 'country,device'")
    return tuple(dict.fromkeys(map(join_pair, pairs)))


def _non_negative(value: Any) -> float:
    if isinstance(value, bool) or not isinstance(value, Real) or not 0 <= float(value) < math.inf:
        raise ValueError("a finite number, 0 or more")
    return float(value)


def _smoothing(value: Any) -> float:
    return min(_non_negative(value), _MOST_SMOOTHING)


def _probability(value: Any) -> float:
    if isinstance(value, bool) or not isinstance(value, Real) or not 0 <= float(value) <= 1:
        raise ValueError("a number from 0 to 1")
    return float(value)


def _class_probability(value: Any) -> dict[str, float]:
    if not isinstance(value, Mapping) or len(value) != 1:
        raise ValueError("one class and a number, such as fraud=0.9")
    return {str(label): _probability(number) for label, number in value.items()}


def _definitions(value: Any) -> tuple[str, ...]:
    items = [f"{name}={sql}" for name, sql in value.items()] if isinstance(value, Mapping) else _names(value)
    parts = [[part.strip() for part in item.split("=", 1)] for item in items]
    if not all(len(pair) == 2 and all(pair) for pair in parts):
        raise ValueError("a list of NAME=SQL, such as hour=hour(created_at)")
    return tuple(map("=".join, parts))


def _boolean(value: Any) -> bool:
    if not isinstance(value, bool):
        raise ValueError("true or false")
    return value


def _pattern(value: Any) -> str:
    try:
        groups = re.compile(_name(value)).groups
    except re.error as error:
        raise ValueError(f"a Python regular expression ({error})") from None
    if groups > 1:
        raise ValueError("a pattern with at most one capturing group; write the others as (?:...)")
    return str(value)


def _by_label(value: Mapping[Any, Any]) -> dict[str, float]:
    return {str(label): _non_negative(number) for label, number in value.items()}


def _priors(value: Any) -> str | dict[str, float]:
    if isinstance(value, str) and value == "uniform":
        return value
    if not isinstance(value, Mapping):
        raise ValueError("'uniform', or a probability for each label, such as spam=0.01,ham=0.99")
    shares = _by_label(value)
    if abs(sum(shares.values()) - 1) > 1e-6:
        raise ValueError("probabilities that sum to 1")
    return shares


def _thresholds(value: Any) -> tuple[float, ...] | dict[str, float]:
    if isinstance(value, str) or not isinstance(value, Iterable):
        raise ValueError("a number for each class, in sorted order or keyed by label")
    bars = _by_label(value) if isinstance(value, Mapping) else tuple(map(_non_negative, value))
    if list(bars.values() if isinstance(bars, dict) else bars).count(0) > 1:
        raise ValueError("numbers of which at most one is 0")
    return bars


def parse_by_label(text: str) -> Any:
    """`a=0.1,b=0.9`, `0.1,0.9`, `uniform`, or JSON for labels that hold a comma."""
    try:
        if text.lstrip().startswith(("{", "[")):
            return json.loads(text)
        items = [item.rpartition("=") for item in text.split(",")]
        if "=" not in text:
            return text if text.isalpha() else [float(number) for _, _, number in items]
        numbers = {label.strip(): float(number) for label, _, number in items}
    except ValueError:
        raise ValueError(f"cannot read {text!r}; write it like spam=0.01,ham=0.99") from None
    if len(numbers) < len(items):
        raise ValueError(f"{text!r} names a label twice")
    return numbers


def integer(most: int) -> SettingType:
    def check(value: Any) -> int:
        number = isinstance(value, Real) and not isinstance(value, bool)
        if not (number and 1 <= value <= most and value == int(value)):
            raise ValueError(f"a whole number from 1 to {most:,}")
        return int(value)

    return SettingType(check, "N", int)


def choice(*choices: str) -> SettingType:
    def check(value: Any) -> str:
        if (standard := str(value).lower().replace("-", "_")) not in choices:
            raise ValueError(f"one of {', '.join(choices)}")
        return standard

    return SettingType(check, "{" + ",".join(choices) + "}")


COLUMN = SettingType(_name, "COL")
COLUMNS = SettingType(_names, "COL", repeated=True)
PAIRS = SettingType(_pairs, "COL,COL", repeated=True)
WORDS = SettingType(_names, "WORD", repeated=True)
NUMBER = SettingType(_non_negative, "NUMBER", float)
SMOOTHING = SettingType(_smoothing, "NUMBER", float)
PROBABILITY = SettingType(_probability, "P", float)
CLASS_PROBABILITY = SettingType(_class_probability, "CLASS=P", parse_by_label)
DEFINITIONS = SettingType(_definitions, "NAME=SQL", repeated=True)
BOOLEAN = SettingType(_boolean, "")
PATTERN = SettingType(_pattern, "REGEX")
PRIORS = SettingType(_priors, "LABEL=P,...", parse_by_label)
THRESHOLDS = SettingType(_thresholds, "LABEL=T,...", parse_by_label)
