"""The batches that an input holds, as the values of one of its columns."""

from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F

from spark_nb.core.columns.schema import locate
from spark_nb.errors import InputError, NoRows
from spark_nb.spark.schema import quoted

_MOST = 100_000


def batch_of(frame: DataFrame, name: str) -> Column:
    return F.trim(F.col(quoted(frame.columns[locate([name], frame.columns)[0]])).cast("string"))


def batches_in(frame: DataFrame, name: str) -> list[str]:
    found = [row[0] for row in frame.select(batch_of(frame, name)).distinct().limit(_MOST + 1).collect()]
    if not found:
        raise NoRows()
    if len(found) > _MOST:
        raise InputError(
            f"--batch-col {name} has more than {_MOST:,} distinct values; name a coarser one, such as the day"
        )
    if not all(found):
        raise InputError(f"--batch-col {name} is empty in some rows; fill it, or leave them out with --where")
    return sorted(found)
