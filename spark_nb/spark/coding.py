"""Sends string categories to the scoring UDF as one byte each, seven to a long.

Handing a short string to Python costs several times as much as scoring it. So for a small vocabulary the JVM
finds the value's number, through a collision-free hash table and one exact comparison.
"""

import json
from itertools import count
from typing import NamedTuple

import numpy as np
import pyarrow as pa
from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F
from pyspark.sql.types import StringType

from spark_nb.core.model import Model
from spark_nb.spark import compat
from spark_nb.spark.columns import Inputs

WORTHWHILE_BYTES = 8 << 20  # below this much input, planning the look-ups takes longer than they save
_MOST_VALUES, _MOST_COLUMNS = 254, 35  # past these, the generated code grows too large for the JVM to compile
_PER_LONG = 7
_UNSEEN, _MISSING = 254, 255


class Coding(NamedTuple):
    plain: list[str]  # the columns that cross as they are
    coded: dict[str, list[str]]  # the others, each with its values

    @classmethod
    def of(cls, frame: DataFrame, inputs: Inputs, model: Model) -> "Coding":
        strings = {name for name, field in zip(*inputs, strict=True) if field.dataType == StringType()}
        coded = {}
        if strings & set(model.spec.categorical) and (compat.estimated_bytes(frame) or 0) >= WORTHWHILE_BYTES:
            for part in model.parts:
                group = part.context.group
                if group.kind == "category" and group.columns[0] in strings:
                    values = part.table.terms[: _MOST_VALUES + 1].to_pylist()
                    # A repaired value stands for bytes that the JVM could not match with it.
                    if 0 < len(values) <= _MOST_VALUES and "\ufffd" not in "".join(values):
                        coded[group.columns[0]] = values
        coded = dict(list(coded.items())[:_MOST_COLUMNS])
        return cls([name for name in inputs.names if name not in coded], coded)

    def columns(self, frame: DataFrame, inputs: Inputs) -> list[Column]:
        columns = dict(zip(inputs.names, inputs.columns(), strict=True))
        longs: list[Column] = []
        for place, (name, hashes) in enumerate(zip(self.coded, self._hashes(frame), strict=True)):
            code = _code(columns[name], self.coded[name], hashes).cast("long")
            if shift := 8 * (place % _PER_LONG):
                longs[-1] = longs[-1].bitwiseOR(F.shiftleft(code, shift))
            else:
                longs.append(code)
        return [columns[name] for name in self.plain] + longs

    def table(self, arrays: tuple[pa.Array, ...]) -> pa.Table:
        """The columns again, on the Python side."""
        columns = dict(zip(self.plain, arrays, strict=False))
        for place, (name, values) in enumerate(self.coded.items()):
            long, byte = divmod(place, _PER_LONG)
            codes = arrays[len(self.plain) + long].to_numpy().view(np.uint8)[byte::8]
            numbers = pa.array(np.minimum(codes, len(values), dtype=np.int32), mask=codes == _MISSING)
            columns[name] = pa.DictionaryArray.from_arrays(numbers, [*values, "\ufffd"], safe=False)
        return pa.table(columns)

    def _hashes(self, frame: DataFrame) -> list[list[int]]:
        if not self.coded:
            return []
        hashes = [F.transform(_constant(values, "string"), lambda v: F.xxhash64(v)) for values in self.coded.values()]
        return list(frame.sparkSession.sql("VALUES (0)").select(*hashes).collect()[0])


def _code(column: Column, values: list[str], hashes: list[int]) -> Column:
    known = np.array(hashes, np.int64)
    size = next(size for size in count(1 + len(known) ** 2 // 12) if np.bincount(known % size).max() == 1)
    slots = np.zeros(size, int)
    slots[known % size] = range(len(known))
    number = _constant(slots.tolist(), "int")[F.pmod(F.xxhash64(column), F.lit(size)).cast("int")]
    found = _constant(values, "string")[number] == column
    return F.when(column.isNull(), _MISSING).when(found, number).otherwise(_UNSEEN)


def _constant(items: list[str] | list[int], item_type: str) -> Column:
    """An array that the optimiser folds to a literal, made with one call into the JVM."""
    return F.from_json(F.lit(json.dumps(items)), f"array<{item_type}>")
