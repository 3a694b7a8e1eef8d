"""The slices of a table that `--partition` names: every combination of the values given for its columns."""

import math
import operator
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import reduce
from itertools import product
from typing import NamedTuple

from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F
from pyspark.sql import types as T

from spark_nb.app.io import ranges
from spark_nb.core.columns.schema import locate
from spark_nb.errors import InputError
from spark_nb.spark.quoting import quoted

PartitionValues = Mapping[str, str | Sequence[str]]  # as typed, by column


class Key(NamedTuple):
    column: str
    dtype: T.DataType
    texts: tuple[str, ...]  # the values as Spark itself spells them, so that 2026-1-5 and 2026-01-05 are one slice
    in_range: frozenset[str]  # those that only a range names
    typed: str  # the values and ranges as they were given

    def value(self, text: str) -> Column:
        return F.lit(text).cast(self.dtype)

    def is_in(self, texts: Sequence[str]) -> Column:
        column = F.col(quoted(self.column))
        return column == self.value(texts[0]) if len(texts) == 1 else column.isin(list(map(self.value, texts)))


class Slice(NamedTuple):
    values: dict[str, str]  # by column
    in_range: bool  # if so, it is left alone when it has no rows

    @property
    def folders(self) -> list[str]:
        return [f"{escaped(column)}={escaped(text)}" for column, text in self.values.items()]

    def __str__(self) -> str:
        return "/".join(f"{column}={text}" for column, text in self.values.items())


class PartitionSpec(tuple[Key, ...]):
    """With no keys, the whole table is the one slice."""

    @classmethod
    def of(cls, frame: DataFrame, values: PartitionValues) -> "PartitionSpec":
        typed: dict[int, list[str]] = {}
        for index, given in zip(locate(values, frame.columns), values.values(), strict=True):
            typed.setdefault(index, []).extend([given] if isinstance(given, str) else given)
        keys = [_key(frame, frame.schema.fields[index], texts) for index, texts in typed.items()]
        ranges.check_count(math.prod(len(key.texts) for key in keys))
        return cls(keys)

    def in_types_of(self, table: DataFrame) -> "PartitionSpec":
        """The same slices in the same order, under the names and types that another table has for the columns."""
        keys = []
        for column in (column for column in self.columns if column.lower() not in map(str.lower, table.columns)):
            raise InputError(f"the output has no column {column!r} for --partition; write to a new table")
        for key, index in zip(self, locate(self.columns, table.columns), strict=True):
            field = table.schema.fields[index]
            if len(set(texts := _spelled(table, field, key.texts))) < len(texts):
                raise InputError(f"two values of --partition {key.column} are one value in the output; give only one")
            in_range = frozenset(new for old, new in zip(key.texts, texts, strict=True) if old in key.in_range)
            keys.append(Key(field.name, field.dataType, tuple(texts), in_range, key.typed))
        return PartitionSpec(keys)

    @property
    def columns(self) -> list[str]:
        return [key.column for key in self]

    @property
    def slices(self) -> list[Slice]:
        return [
            Slice(
                dict(zip(self.columns, texts, strict=True)),
                any(text in key.in_range for key, text in zip(self, texts, strict=True)),
            )
            for texts in product(*(key.texts for key in self))
        ]

    @property
    def slice_number(self) -> Column | None:
        """For a row that meets the condition, the index of its slice in `slices`. None if there is only one."""
        number = None
        for key in (key for key in self if len(key.texts) > 1):
            values = F.array(*map(key.value, key.texts))  # Spark 3.5's F.array_position looks only for a constant
            position = F.call_function("array_position", values, F.col(quoted(key.column))) - 1
            number = position if number is None else number * len(key.texts) + position
        return None if number is None else number.cast("int")

    @property
    def condition(self) -> Column:
        return reduce(operator.and_, [key.is_in(key.texts) for key in self]) if self else F.lit(True)

    def condition_of(self, numbers: Iterable[int]) -> Column:
        """The condition for some of the slices, at least one."""
        slices, last_values = self.slices, dict[tuple[str, ...], list[str]]()
        if len(numbers := list(numbers)) == len(slices):
            return self.condition
        for *leading, last in (slices[number].values.values() for number in numbers):
            last_values.setdefault(tuple(leading), []).append(last)
        tests = [
            reduce(operator.and_, map(Key.is_in, self, [*([text] for text in leading), last]))
            for leading, last in last_values.items()
        ]
        return _balanced(operator.or_, tests)

    def __str__(self) -> str:
        return "/".join(f"{key.column}={key.typed if len(key.texts) > 1 else key.texts[0]}" for key in self)


def escaped(text: str) -> str:
    """As Spark and Hive spell it in the name of a partition's folder."""
    return re.sub(r"""[\x01-\x1f"#%'*/:=?\\\x7f{\[\]^]""", lambda found: f"%{ord(found[0]):02X}", text)


def _key(frame: DataFrame, field: T.StructField, typed: list[str]) -> Key:
    column_type = "number" if isinstance(field.dataType, T.NumericType) else field.dataType.typeName()
    texts, from_range = [], []
    for text in typed:
        values = ranges.expand(field.name, text, column_type)
        texts += values or [text]
        from_range += [bool(values)] * len(values or [text])
    spelled = _spelled(frame, field, texts)
    named = {text for text, ranged in zip(spelled, from_range, strict=True) if not ranged}
    return Key(field.name, field.dataType, tuple(dict.fromkeys(spelled)), frozenset(spelled) - named, ",".join(typed))


def _spelled(frame: DataFrame, field: T.StructField, texts: Sequence[str]) -> list[str]:
    dtype = field.dataType.simpleString()
    one_row = frame.sparkSession.sql("VALUES (0)").select(F.array(*map(F.lit, texts)).alias("texts"))
    spelled = one_row.selectExpr(f"transform(texts, text -> cast(try_cast(text AS {dtype}) AS string))").collect()[0][0]
    for text, standard in zip(texts, spelled, strict=True):
        if not standard:
            raise InputError(f"--partition {field.name}={text} is no value of type {dtype}; correct it")
    return spelled


def _balanced(join: Callable[[Column, Column], Column], tests: list[Column]) -> Column:
    """A chain of thousands of ORs would overflow the optimiser's stack."""
    half = len(tests) // 2
    return join(_balanced(join, tests[:half]), _balanced(join, tests[half:])) if half else tests[0]
