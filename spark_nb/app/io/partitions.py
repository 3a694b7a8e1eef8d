"""The slice of a table that `--partition` names."""

import operator
import re
from collections.abc import Mapping
from functools import reduce
from typing import NamedTuple

from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F
from pyspark.sql.types import DataType

from spark_nb.core.columns.schema import locate
from spark_nb.errors import InputError
from spark_nb.spark.schema import quoted


class Key(NamedTuple):
    column: str
    dtype: DataType
    text: str  # the value as Spark itself spells it, so that 2026-1-5 and 2026-01-05 are one slice

    @property
    def value(self) -> Column:
        return F.lit(self.text).cast(self.dtype)


class PartitionSpec(tuple[Key, ...]):
    """An empty slice is the whole table."""

    @classmethod
    def of(cls, frame: DataFrame, values: Mapping[str, str]) -> "PartitionSpec":
        keys = []
        for index, text in zip(locate(values, frame.columns), values.values(), strict=True):
            name, dtype = frame.columns[index], frame.schema.fields[index].dataType
            spelled = F.expr(f"cast(try_cast(text AS {dtype.simpleString()}) AS string)")
            one_row = frame.sparkSession.sql("VALUES (0)").select(F.lit(text).alias("text"))
            if not (standard := one_row.select(spelled).collect()[0][0]):
                raise InputError(f"--partition {name}={text} is no value of type {dtype.simpleString()}; correct it")
            keys.append(Key(name, dtype, standard))
        return cls(keys)

    @property
    def columns(self) -> list[str]:
        return [key.column for key in self]

    @property
    def condition(self) -> Column:
        tests = [F.col(quoted(key.column)) == key.value for key in self]
        return reduce(operator.and_, tests) if tests else F.lit(True)

    @property
    def folders(self) -> list[str]:
        return [f"{_escaped(key.column)}={_escaped(key.text)}" for key in self]

    def __str__(self) -> str:
        return "/".join(f"{key.column}={key.text}" for key in self)


def _escaped(text: str) -> str:
    """As Spark and Hive spell it in the name of a partition's folder."""
    return re.sub(r"""[\x01-\x1f"#%'*/:=?\\\x7f{\[\]^]""", lambda found: f"%{ord(found[0]):02X}", text)
