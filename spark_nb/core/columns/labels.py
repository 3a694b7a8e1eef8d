"""Labels travel as text, so that statistics merge whatever their type, and get the type back at the end."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
import pyarrow as pa

from spark_nb.core.arrays import Floats, Ints
from spark_nb.core.columns.categories import LooseIndex, categories
from spark_nb.core.columns.types import is_string
from spark_nb.core.conversions import from_strings, to_numpy
from spark_nb.core.settings import named
from spark_nb.core.spec import Spec
from spark_nb.core.text.canonical import unify
from spark_nb.errors import InputError, nearest

LABEL_TYPES = {
    "string": pa.string(),
    "boolean": pa.bool_(),
    "tinyint": pa.int8(),
    "smallint": pa.int16(),
    "int": pa.int32(),
    "bigint": pa.int64(),
    "float": pa.float32(),
    "double": pa.float64(),
}
LARGEST_DOUBLE = 2**53  # past this, ids that differ may have been rounded to one label


def unfit_label(name: str) -> tuple[str, str]:
    """The words before and after a floating-point value that cannot be a label."""
    fault = ", which is not a whole number of at most 2^53; name a column of classes, or cast it to string"
    return f"label column {name!r} holds ", fault


def read_labels(column: pa.Array, name: str) -> tuple[list[str], Ints]:
    """The distinct labels as text, and each row's index among them: -1 for a null or NaN."""
    if pa.types.is_floating(column.type):
        values = to_numpy(column)
        unfit = np.isfinite(values) & ((values != np.floor(values)) | (np.abs(values) > LARGEST_DOUBLE))
        if unfit.any():
            raise InputError(str(values[unfit][0]).join(unfit_label(name)))
    texts, codes, _ = categories(column)
    labels = texts.to_pylist()
    if pa.types.is_decimal(column.type) and (
        odd := [text for text in labels if "." in text or abs(int(text)) >= 2**63]
    ):
        raise InputError(f"label column {name!r} holds {odd[0]}, which is no 64-bit whole number; cast it to string")
    if not is_string(column.type) or len(distinct := (merged := merge_spellings(labels))[0]) == len(labels):
        return labels, codes
    return distinct, np.append(merged[1], -1)[codes]


def merge_spellings(labels: Sequence[str]) -> tuple[list[str], Ints]:
    """The distinct labels, where "1" and "1.0" or "True" and "true" are one, and the index of each among them.

    A label keeps its spelling if it has only one. Of several, the choice does not depend on their order.
    """
    values = unify(from_strings(labels)).to_pylist()
    chosen: dict[str, str] = {}
    for value, label in zip(values, labels, strict=True):
        chosen[value] = min(chosen.get(value, label), label, key=lambda text: (text != value, text))
    indices = {value: index for index, value in enumerate(chosen)}
    return list(chosen.values()), np.array([indices[value] for value in values], np.int64)


def read_labels_of(column: pa.Array, name: str, classes: "Classes") -> tuple[list[str], Ints]:
    """As `read_labels`. A label that `classes` lacks, but that is a spelling of just one of them, becomes that one."""
    labels, codes = read_labels(column, name)
    if (indices := classes.indices_of(labels)).min(initial=0) < 0:
        typed = not is_string(column.type) or classes.type_name != "string"
        loose = LooseIndex(pa.array(classes.texts, pa.string()), typed).find(pa.array(labels, pa.string()))
        indices = np.where(indices < 0, loose, indices)
    return [classes.texts[k] if k < len(classes) else label for k, label in zip(indices, labels, strict=True)], codes


def check_class_count(count: int, spec: Spec) -> None:
    if count > spec.max_classes:
        raise InputError(
            f"label column {spec.label!r} has more than {spec.max_classes:,} distinct values, like an id; "
            f"name the column of classes, or raise {named('max_classes')}"
        )


class Classes:
    """A model's labels in sorted order: as text, and in their own type."""

    def __init__(self, texts: Iterable[str], type_name: str) -> None:
        self.type_name = type_name
        self.texts = tuple(sorted(texts, key=self._value))
        self.values: list[Any] = [self._value(text) for text in self.texts]
        self._index_by_value = {value: index for index, value in enumerate(self.values)}

    def __len__(self) -> int:
        return len(self.texts)

    def to_arrow(self) -> pa.Array:
        return pa.array(self.values, LABEL_TYPES[self.type_name])

    def as_doubles(self) -> Floats:
        """What Spark's evaluators compare: the labels if doubles hold them exactly, or else their indices."""
        numeric = self.type_name not in ("string", "boolean")
        exact = numeric and all(float(value) == value for value in self.values)
        return np.array(self.values if exact else range(len(self)), np.float64)

    def index_of(self, label: object, option: str) -> int:
        """The class that a user names."""
        try:
            return self._index_by_value[self._value(str(label))]
        except (KeyError, ValueError):
            if (index := int(self.indices_of([str(label)])[0])) >= 0:
                return index
            raise InputError(f"{option} names the unknown label {label!r}; {nearest(str(label), self.texts)}") from None

    def indices_of(self, texts: Iterable[str]) -> Ints:
        """The class of each label, or -1."""
        labels = list(texts)
        known = {text: index for index, text in enumerate(self.texts)}
        if not known.keys() >= set(labels):
            values = unify(pa.array([*known, *labels], pa.string())).to_pylist()
            known, labels = dict(zip(values, known.values(), strict=False)), values[len(known) :]
        return np.array([known.get(label, -1) for label in labels], np.int64)

    def positive(self, label: object | None) -> int:
        """Of two classes, the one that a user names, or else the second."""
        if label is not None and len(self) != 2:
            raise InputError(f"a positive class (--positive) needs two classes, and the model has {len(self)}; drop it")
        return 1 if label is None else self.index_of(label, "--positive")

    def arrange(self, by_label: Mapping[str, float], setting: str) -> Floats:
        """A setting that gives each label a number, in the order of the classes."""
        numbers = np.full(len(self), np.nan)
        for label, number in by_label.items():
            numbers[self.index_of(label, named(setting))] = number
        if len(absent := np.flatnonzero(np.isnan(numbers))):
            raise InputError(f"{named(setting)} leaves out label {self.texts[absent[0]]!r}; name every class")
        return numbers

    def _value(self, text: str) -> Any:
        if self.type_name == "string":
            return text
        if self.type_name == "boolean":
            return {"false": False, "true": True}[text.lower()]
        if self.type_name in ("float", "double") or not text.lstrip("-").isdigit():
            return float(text)
        return int(text)
