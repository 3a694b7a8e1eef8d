"""A bounded sample of all the columns and struct fields of a DataFrame, in this process."""

from collections.abc import Iterator

import pyarrow as pa
from pyspark.sql import DataFrame
from pyspark.sql import functions as F
from pyspark.sql import types as T

from spark_nb.core import derived
from spark_nb.core.columns.schema import check_type
from spark_nb.core.spec import Spec
from spark_nb.errors import NoRows
from spark_nb.spark import compat
from spark_nb.spark.schema import UNREADABLE, InputColumns, arrow_type, resolve

_MOST_ROWS, _MOST_CELLS, _MOST_CHARACTERS = 20_000, 2_000_000, 1000


def collect_sample(frame: DataFrame, label: str, spec: Spec | None = None) -> tuple[pa.Table, str]:
    """The sample, and the label's name in it. The order of the rows has no say in which are taken."""
    field = resolve(frame, [label], spec)[0].field
    check_type(label, "label", arrow_type(field.dataType), field.dataType.simpleString(), Spec())
    computed = [definition.name for definition in derived.parse_definitions(spec.derive if spec else ()).values()]
    paths = {path.casefold(): path for path in [*_leaves(frame.schema.fields), *computed, field.name]}
    fields = resolve(frame, paths.values(), spec)
    inputs = InputColumns([one.field.name for one in fields], fields)
    narrow = inputs.select(frame)
    cut = (
        F.substring(name, 1, _MOST_CHARACTERS).alias(name) if dtype == T.StringType() else name
        for name, dtype in zip(narrow.columns, inputs.types, strict=True)
    )
    table = compat.collected(narrow.select(*cut).orderBy(F.rand(0)).limit(min(_MOST_ROWS, _MOST_CELLS // len(fields))))
    if table is None:
        raise NoRows()
    return table.rename_columns(inputs.names), field.name


def _leaves(fields: list[T.StructField], prefix: str = "") -> Iterator[str]:
    """The paths of the columns and struct fields that can be read and can cross into Python."""
    for field in fields:
        path = prefix + field.name
        if isinstance(field.dataType, T.StructType):
            yield from _leaves(field.dataType.fields, f"{path}.")
        elif arrow_type(field.dataType) is not None and UNREADABLE not in field.metadata:
            yield path
