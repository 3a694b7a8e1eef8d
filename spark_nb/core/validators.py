"""Each check gives a setting's value in its standard form, or raises a ValueError that says what it must be."""

import math
import re
from collections.abc import Callable, Iterable, Mapping
from numbers import Real
from typing import Any


def name(value: Any) -> str:
    if not isinstance(value, str) or not value:
        raise ValueError("a non-empty string")
    return value


def names(value: Any) -> tuple[str, ...]:
    items = tuple(value) if isinstance(value, Iterable) and not isinstance(value, str) else (None,)
    if not all(isinstance(item, str) for item in items):
        raise ValueError("a list of strings")
    return tuple(map(str, items))


def non_negative_float(value: Any) -> float:
    if isinstance(value, bool) or not isinstance(value, Real) or not 0 <= float(value) < math.inf:
        raise ValueError("a finite number, 0 or more")
    return float(value)


def positive_int(most: int) -> Callable[[Any], int]:
    def check(value: Any) -> int:
        number = isinstance(value, Real) and not isinstance(value, bool)
        if not (number and 1 <= value <= most and value == int(value)):
            raise ValueError(f"a whole number from 1 to {most:,}")
        return int(value)

    return check


def one_of(*choices: str) -> Callable[[Any], str]:
    def check(value: Any) -> str:
        if value not in choices:
            raise ValueError(f"one of {', '.join(choices)}")
        return str(value)

    return check


def metric(value: Any) -> str:
    return one_of("accuracy", "macro_f1", "log_loss")(str(value).lower().replace("-", "_"))


def boolean(value: Any) -> bool:
    if not isinstance(value, bool):
        raise ValueError("true or false")
    return value


def pattern(value: Any) -> str:
    try:
        groups = re.compile(name(value)).groups
    except re.error as error:
        raise ValueError(f"a Python regular expression ({error})") from None
    if groups > 1:
        raise ValueError("a pattern with at most one capturing group; write the others as (?:...)")
    return str(value)


def _by_label(value: Mapping[Any, Any]) -> dict[str, float]:
    return {str(label): non_negative_float(number) for label, number in value.items()}


def priors(value: Any) -> str | dict[str, float]:
    if isinstance(value, str) and value == "uniform":
        return value
    if not isinstance(value, Mapping):
        raise ValueError("'uniform', or a probability for each label, such as spam=0.01,ham=0.99")
    shares = _by_label(value)
    if abs(sum(shares.values()) - 1) > 1e-6:
        raise ValueError("probabilities that sum to 1")
    return shares


def thresholds(value: Any) -> tuple[float, ...] | dict[str, float]:
    if isinstance(value, str) or not isinstance(value, Iterable):
        raise ValueError("a number for each class, in sorted order or keyed by label")
    bars = _by_label(value) if isinstance(value, Mapping) else tuple(map(non_negative_float, value))
    if list(bars.values() if isinstance(bars, dict) else bars).count(0) > 1:
        raise ValueError("numbers of which at most one is 0")
    return bars
