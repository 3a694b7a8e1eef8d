"""A small table of categories and Gaussians as Spark expressions, which tests hold equal to the UDF.

For such rows the trip to Python costs several times as much as the arithmetic. The weights still come from the
core's tables; only the sums and the softmax are spelled out again.
"""

import json
from collections.abc import Iterable, Mapping
from itertools import count
from typing import Any, NamedTuple

import numpy as np
from pyspark.sql import DataFrame
from pyspark.sql.types import NullType, StringType

from spark_nb.core.arrays import Ints
from spark_nb.core.model import Model, Part
from spark_nb.core.posterior import FLOOR, TIE
from spark_nb.spark.columns import Inputs, quoted, spelled_as_in_python
from spark_nb.spark.sizing import is_large

_MOST_WEIGHTS = 60  # columns × classes; past this the UDF is the faster
_MOST_VALUES = 256
# Spark compiles a stage into one method, and the JVM only interprets a method of over 8,000 bytes, which is several
# times as slow. The rest of that room is for what the user does next.
_MOST_CODE = 7300


class _Code(NamedTuple):
    """About how many bytes of JVM code each step takes, as measured on Spark 4.1."""

    reading: int
    sums: int
    softmax: int

    @classmethod
    def of(cls, frame: DataFrame, model: Model) -> "_Code":
        gaussians, categories, classes = len(model.spec.gaussian), len(model.spec.categorical), len(model.classes)
        reading = 45 * len(frame.columns) + 220 * gaussians + 330 * categories
        sums = 30 * gaussians * classes + 45 * categories * (classes - 1)
        return cls(reading, sums, 250 * classes + 15 * classes**2)


def suits(frame: DataFrame, inputs: Inputs, model: Model) -> bool:
    types = {name: field.dataType for name, field in zip(*inputs, strict=True)}

    def simple(part: Part) -> bool:
        group = part.cells.context.group
        if group.kind != "category":
            return (group.kind, group.family) == ("number", "gaussian")
        dtype = types[group.columns[0]]
        as_trained = spelled_as_in_python(dtype) and (dtype == StringType()) != bool(part.cells.form)
        small = 0 < len(part.table.terms) <= _MOST_VALUES and as_trained
        # A repaired value stands for invalid bytes, which the JVM would not match with it.
        return small and not part.table.zeros and "\ufffd" not in "".join(part.table.terms.to_pylist())

    classes = len(model.classes)
    fits = classes > 1 and classes * len(types) <= _MOST_WEIGHTS and NullType() not in types.values()
    plain = model.thresholds is None and not model.calibration
    code = _Code.of(frame, model)
    compiles = max(code.reading, code.softmax) + 45 * len(frame.columns) <= _MOST_CODE  # before and after the sums
    return fits and plain and compiles and all(map(simple, model.parts)) and is_large(frame)


def with_scores(frame: DataFrame, inputs: Inputs, model: Model, struct: str) -> DataFrame:
    """The frame with one more column, whose fields are those of `outputs.for_pipelines`."""
    steps, classes = _Steps(frame, struct), range(len(model.classes))
    names = {name: quoted(field.name) for name, field in zip(*inputs, strict=True)}
    sums = [[_double(value)] for value in model.log_prior]
    categories = [part for part in model.parts if part.cells.terms is not None]
    for part, hashes in zip(categories, _hashes(frame, categories), strict=True):
        for total, term in zip(sums[1:], _category(steps, part, names, hashes), strict=True):
            total.append(term)
    for part in (part for part in model.parts if part.cells.terms is None):
        for by_class in _gaussians(steps, part, names):
            for total, term in zip(sums, by_class, strict=True):
                total.append(term)
    steps.each([])
    if sum(_Code.of(frame, model)) > _MOST_CODE:  # a lambda takes the sums out of the stage, and cuts it in two
        sums[0].append(f"transform(array({next(iter(names.values()))}), cell -> 0D)[0]")
    joint = steps.each(" + ".join(total) for total in sums)
    (top,) = steps.each([f"greatest({', '.join(joint)})"])
    prior = model.log_prior - model.log_prior.max()
    gaps = [f"if({top} > {_double(-np.inf)}, {joint[k]} - {top}, {_double(prior[k])})" for k in classes]
    both = steps.each([*gaps, *(f"exp({gap})" for gap in gaps)], last=True)
    relative, odds = both[: len(gaps)], both[len(gaps) :]
    predicted = f"CASE {' '.join(f'WHEN {odds[k]} >= {_double(1 - TIE)} THEN {k}' for k in classes)} ELSE 0 END"
    raw = [f"greatest({score}, {_double(FLOOR)})" for score in relative]
    if len(raw) == 2:
        raw = [f"{score} - ({raw[0]} + {raw[1]}) / 2" for score in raw]
    fields = {
        "predictedLabel": _item(model.classes.values, model.classes.type_name, predicted),
        "prediction": _item(model.classes.as_doubles().tolist(), "double", predicted),
        "probability": "array(" + ", ".join(f"{one} / ({' + '.join(odds)})" for one in odds) + ")",
        "rawPrediction": f"array({', '.join(raw)})",
    }
    scores = f"struct({', '.join(f'{sql} AS {name}' for name, sql in fields.items())}) AS {quoted(struct)}"
    return steps.frame.selectExpr("*", scores).drop(*steps.names)


class _Steps:
    """Named intermediate values, each computed once."""

    def __init__(self, frame: DataFrame, prefix: str) -> None:
        self.frame, self._prefix = frame, prefix
        self.names: list[str] = []
        self._pending: list[str] = []

    def name(self, sql: str) -> str:
        """Usable after the next `each`."""
        self.names.append(f"{self._prefix}_{len(self.names)}")
        self._pending.append(f"{sql} AS {quoted(self.names[-1])}")
        return quoted(self.names[-1])

    def each(self, expressions: Iterable[str], last: bool = False) -> list[str]:
        """The last step is a generator. Through projections alone, the optimiser would copy every expression
        into each later filter, and multiply their size at each step."""
        names = list(map(self.name, expressions))
        added = [f"inline(array(struct({', '.join(self._pending)})))"] if last else self._pending
        self.frame, self._pending = self.frame.selectExpr("*", *added), []
        return names


def _gaussians(steps: _Steps, part: Part, names: Mapping[str, str]) -> Iterable[list[str]]:
    table = part.table
    for place, used in enumerate(table.used):
        cell = f"coalesce(double({names[part.cells.context.group.columns[used]]}), {_double(np.nan)})"
        x = steps.name(f"nanvl({cell} + {cell} * 0D, 0D)")  # ∞ · 0 is NaN too
        there = steps.name(f"nanvl(1D + {cell} * 0D, 0D)")
        numbers = (map(_double, values[:, place]) for values in (table.mean, table.scale, table.log_peak))
        yield [
            f"({there} * {peak} - {_squared(f'({x} - {mean}) * {there} * {scale}')})"
            for mean, scale, peak in zip(*numbers, strict=True)
        ]


def _hashes(frame: DataFrame, parts: list[Part]) -> list[Ints]:
    """What the JVM makes of each part's values, asked in one query."""
    arrays = [f"transform({_array(part.table.terms.to_pylist(), 'string')}, text -> xxhash64(text))" for part in parts]
    found = frame.sparkSession.sql(f"SELECT {', '.join(arrays)} FROM VALUES (0)").collect()[0] if parts else ()
    return [np.array(hashes, np.int64) for hashes in found]


def _category(steps: _Steps, part: Part, names: Mapping[str, str], hashes: Ints) -> list[str]:
    """For each class but the first, its weight less the first's, which leaves the probabilities as they are.

    A value's row is found through a collision-free hash table and one exact comparison.
    """
    values, cell = part.table.terms.to_pylist(), f"string({names[part.cells.context.group.columns[0]]})"
    shift, mask = next(
        (shift, 2**bits - 1)
        for bits in count(1)
        for shift in range(64 - bits)
        if np.bincount(hashes >> shift & 2**bits - 1).max() == 1
    )
    slots = np.zeros(mask + 1, int)
    slots[hashes >> shift & mask] = range(len(values))
    number = _item(slots.tolist(), "int", f"int(shiftright(xxhash64({cell}), {shift}) & {mask})")
    row = steps.name(f"coalesce(({number} + 1) * int({_item(values, 'string', number)} <=> {cell}), 0)")
    weights = part.table.weights.by_term()[:-1]
    gaps = weights[:, 1:] - weights[:, :1]
    return [f"get(array({', '.join(map(_double, [0, *by_value]))}), {row})" for by_value in gaps.T]


def _squared(sql: str) -> str:
    return f"({sql}) * ({sql})"


def _double(value: float) -> str:
    return f"{float(value)!r}D" if np.isfinite(value) else f"coalesce(double('{value}'), 0D)"  # typed as never null


def _item(items: list[Any], item_type: str, place: str) -> str:
    return f"get({_array(items, item_type)}, {place})"  # brackets would add the code for an error


def _array(items: list[Any], item_type: str) -> str:
    """An array that the optimiser folds to a literal. In hexadecimal, no value can be taken for SQL."""
    return f"from_json(string(X'{json.dumps(items).encode().hex()}'), 'array<{item_type}>')"
