"""The limits that a new version must meet on validation rows, by itself and against the current version."""

import math
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import pyarrow as pa

from spark_nb.core.evaluation.formulas import LOWER_IS_BETTER, RANKING
from spark_nb.core.evaluation.sums import TOP_K
from spark_nb.core.model.metadata import warn
from spark_nb.core.settings import flag
from spark_nb.core.text.canonical import canonicalize
from spark_nb.errors import InputError, nearest

MIN, MAX, MAX_REGRESSION = "min", "max", "max_regression"
_PER_CLASS = ("precision", "recall", "f1", "rows")
_FAULTS = ("rows_without_label", "rows_with_unknown_label", "rows_below_min_confidence")
_UNBOUNDED = ("log_loss", "brier", "rows", "rows_read", "rows_evaluated", *_FAULTS)
_SHARES = ("accuracy", "macro_f1", "ece", "coverage", "covered_accuracy", "baseline_accuracy", "positive_share")
_METRICS = (*_SHARES, *RANKING, *_PER_CLASS[:-1], *(f"top_{k}_accuracy" for k in TOP_K), *_UNBOUNDED)
_ROUNDING = 1e-12


class VersionRefused(InputError):
    """A new version did not pass the quality gate. `report` has its figures."""

    def __init__(self, reason: str, report: dict[str, Any] | None = None) -> None:
        super().__init__(f"{reason}, so it was not published and the current version stays; check the training data")
        self.report = report or {}


class Limit(NamedTuple):
    kind: str  # MIN, MAX or MAX_REGRESSION
    metric: str
    label: str | None
    value: float
    option: str  # as the user wrote it

    @classmethod
    def parse(cls, kind: str, text: str) -> "Limit":
        """From METRIC=X, or METRIC:CLASS=X."""
        (name, _, number), option = text.rpartition("="), f"{flag(kind)} {text}"
        metric, colon, label = name.partition(":")
        if (metric := metric.strip().lower().replace("-", "_")) not in _METRICS:
            raise InputError(f"{option} names no figure of evaluate; {nearest(metric, _METRICS)}")
        if metric in _PER_CLASS and not label:
            raise InputError(f"{option} needs a class; write it like {metric}:fraud={number}")
        if colon and metric not in (*_PER_CLASS, *RANKING):
            raise InputError(f"{option} names a class, but {metric} is a figure of all classes; leave the class out")
        try:
            value = float(number)
        except ValueError:
            value = math.nan
        if not (0 <= value < math.inf if metric in _UNBOUNDED else 0 <= value <= 1):
            raise InputError(f"{option} needs a number{', 0 or more' if metric in _UNBOUNDED else ' from 0 to 1'}")
        return cls(kind, metric, label or None, value, option)

    @property
    def name(self) -> str:
        return f"{self.metric} of {self.label!r}" if self.label else self.metric

    def read(self, figures: Mapping[str, Any]) -> float | None:
        """This limit's figure in a report of `evaluate`, if it is there."""
        if self.metric not in _PER_CLASS:
            return figures.get(self.metric)
        rows, labels = figures["per_class"], [self.label, *(str(row["label"]) for row in figures["per_class"])]
        for wanted, *known in (labels, canonicalize(pa.array(labels)).to_pylist()):
            if wanted in known:
                return rows[known.index(wanted)][self.metric]
        return None

    def find_breach(self, figures: Mapping[str, Any], current: Mapping[str, Any] | None) -> str | None:
        """How the new version breaks this limit. A figure that cannot be measured does not pass."""
        if (found := self.read(figures)) is None:
            return f"the new model has no {self.name} for {self.option} ({self._explain_absence(figures)})"
        stated = f"the new model's {self.name} is {_shown(found)}"
        if self.kind == MIN:
            return f"{stated}, below {self.option}" if found < self.value - _ROUNDING else None
        if self.kind == MAX:
            return f"{stated}, above {self.option}" if found > self.value + _ROUNDING else None
        if current is None:
            return None
        if (before := self.read(current)) is None:
            warn(f"the current version has no {self.name}, so {self.option} has nothing to compare with")
            return None
        worse = found - before if self.metric in (*LOWER_IS_BETTER, *_FAULTS) else before - found
        if worse > self.value + _ROUNDING:
            return f"{stated} against the current version's {_shown(before)}, which is past {self.option}"
        return None

    def _explain_absence(self, figures: Mapping[str, Any]) -> str:
        if self.metric in _PER_CLASS:
            known = (str(row["label"]) for row in figures["per_class"])
            return f"no validation row has that class; {nearest(str(self.label), known)}"
        if self.metric.startswith("top_"):
            return "it needs more classes than that"
        ranked = self.metric in (*RANKING, "positive_share")
        return "it needs two classes, and validation rows of both" if ranked else "it needs --min-confidence"


def parse_limits(**by_kind: Mapping[str, Any] | None) -> list[Limit]:
    return [Limit.parse(kind, f"{k}={v}") for kind, limits in by_kind.items() for k, v in (limits or {}).items()]


def ranked_class(limits: Sequence[Limit], positive: Any = None) -> Any:
    """The positive class: the one that is given, or that a limit such as average_precision:fraud names."""
    named = {limit.label for limit in limits if limit.metric in RANKING and limit.label}
    if len(named | ({str(positive)} if positive is not None else set())) > 1:
        raise InputError("the gate's ranking figures are for one positive class; name the same class everywhere")
    return next(iter(named), positive)


def figures_to_store(figures: Mapping[str, Any]) -> dict[str, Any]:
    """A report without its curves and its confusion matrix, whose size has no small bound."""
    return {name: value for name, value in figures.items() if name == "per_class" or not isinstance(value, list | dict)}


def _shown(number: float) -> str:
    return f"{number:,}" if isinstance(number, int) else f"{number:.4f}"
