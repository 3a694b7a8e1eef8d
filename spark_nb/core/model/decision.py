"""The decision rule: which class is predicted from the probabilities, and when none is."""

from typing import NamedTuple

import numpy as np

from spark_nb.core.arrays import Flags, Floats, Ints
from spark_nb.core.columns.labels import Classes
from spark_nb.core.settings import named
from spark_nb.core.spec import Spec
from spark_nb.errors import InputError

TIE = 1e-11  # probabilities this close, relatively, differ only by the order in which their terms were summed


class DecisionRule(NamedTuple):
    thresholds: Floats | None = None  # as in MLlib, the class with the largest probability / threshold wins
    cutoff: tuple[int, float] | None = None  # or else, of two classes, this one wins from this probability up
    min_confidence: float | None = None

    @classmethod
    def of(cls, spec: Spec, classes: Classes) -> "DecisionRule":
        target_class(spec, classes)
        given, rule = spec.thresholds, cls(min_confidence=spec.min_confidence)
        if given is None:
            return rule
        if not isinstance(given, dict):
            if _indexes_by_label(given, classes):
                given = tuple(given[int(label)] for label in classes.values)
            if len(given) != len(classes):
                raise InputError(
                    f"{named('thresholds')} has {len(given)} values for {len(classes)} classes; give one for each"
                )
            return rule._replace(thresholds=np.array(given))
        if (len(given), len(classes)) != (1, 2):
            return rule._replace(thresholds=classes.arrange(given, "thresholds"))
        ((label, threshold),) = given.items()
        if threshold > 1:
            raise InputError(f"{named('thresholds')} for one class is a probability; give a number from 0 to 1")
        return rule._replace(cutoff=(classes.index_of(label, named("thresholds")), threshold))

    @property
    def picks_likeliest(self) -> bool:
        return self.thresholds is None and self.cutoff is None

    def predict(self, probability: Floats) -> Ints:
        """The class of each row. Ties between thresholds go to the first class."""
        if self.cutoff:
            index, threshold = self.cutoff
            return np.where(_reaches(probability[:, index], threshold), index, 1 - index)
        with np.errstate(divide="ignore", invalid="ignore", over="ignore"):
            merit = np.where(probability > 0, probability / (1 if self.thresholds is None else self.thresholds), 0)
        return (merit >= merit.max(axis=1, keepdims=True) * (1 - TIE)).argmax(axis=1)

    def abstains(self, confidence: Floats) -> Flags:
        return ~_reaches(confidence, self.min_confidence or 0)


def target_class(spec: Spec, classes: Classes) -> int | None:
    """The class that has a target precision, if one has."""
    if not spec.target_precision:
        return None
    if len(classes) != 2:
        raise InputError(
            f"{named('target_precision')} needs two classes, and the model has {len(classes)}; "
            f"use {named('min_confidence')} or {named('thresholds')} instead"
        )
    return classes.index_of(next(iter(spec.target_precision)), named("target_precision"))


def positive_class(spec: Spec, classes: Classes, label: object | None = None, default: int = 1) -> int:
    """Of two classes: the one that is named, or else the one that the decision rule is set for, or else `default`."""
    for by_label in (spec.target_precision, spec.thresholds):
        if label is None and len(classes) == 2 and isinstance(by_label, dict) and len(by_label) == 1:
            (label,) = by_label
    return default if label is None else classes.positive(label)


def _indexes_by_label(thresholds: tuple[float, ...], classes: Classes) -> bool:
    """Whether there is a threshold for each of the labels 0 to K - 1, of which the training rows may lack some."""
    first, last = classes.values[0], classes.values[-1]
    return not isinstance(first, str) and first >= 0 and last + 1 == len(thresholds)


def _reaches(probability: Floats, threshold: float) -> Flags:
    return probability >= threshold - TIE * min(threshold, 1 - threshold)
