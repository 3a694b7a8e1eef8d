"""A retrain keeps the decisions that were set on the version that it replaces."""

from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from spark_nb.core.settings import flag, named
from spark_nb.core.spec import Spec
from spark_nb.errors import InputError

DECISIONS = ("priors", "thresholds", "min_confidence", "target_precision")


def decisions_in(spec: Spec) -> dict[str, Any]:
    return {name: value for name in DECISIONS if (value := getattr(spec, name)) is not None}


def decisions_to_carry(current: Spec, classes: Sequence[str], given: Collection[str]) -> dict[str, Any]:
    """The current version's decisions, less those that were given anew or unset."""
    carried = decisions_in(current)
    if isinstance(current.thresholds, tuple):  # by label, so that a changed set of classes cannot shift them
        padded = len(current.thresholds) != len(classes)  # each label is then its own index, and some had no rows
        carried["thresholds"] = {
            label: current.thresholds[int(label) if padded else index] for index, label in enumerate(classes)
        }
    if "thresholds" in given or (current.target_precision and "target_precision" in given):
        return {name: carried[name] for name in ("priors", "min_confidence") if name in carried and name not in given}
    return {name: value for name, value in carried.items() if name not in given}


@contextmanager
def explain_carried(carried: Collection[str], to_drop: str = "") -> Iterator[None]:
    """Say where a setting came from, when an error is about one that the user did not give."""
    try:
        yield
    except InputError as error:
        if not (name := next((name for name in carried if named(name) in str(error)), None)):
            raise
        fix = to_drop or f"pass --unset {flag(name)[2:]}"
        error.args = (f"{error} (that setting was carried over from the current version; set it anew, or {fix})",)
        raise
