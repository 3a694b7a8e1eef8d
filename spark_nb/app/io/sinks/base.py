"""What every kind of output does, and the steps that the tables share."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from typing import NamedTuple, Protocol

from pyspark import StorageLevel
from pyspark.sql import DataFrame
from pyspark.sql import functions as F
from pyspark.sql.types import StructField

from spark_nb.app.io.partitions import PartitionSpec
from spark_nb.core.stats import Tally
from spark_nb.errors import InputError
from spark_nb.spark.quoting import quoted
from spark_nb.spark.scoring.tallies import totals


class Scored(NamedTuple):
    frame: DataFrame
    tally_column: str  # not written; see `Scorer.with_struct`
    # From the tallies, by the slices' numbers, it gives the slices to replace. It raises if none may be published.
    approve: Callable[[dict[int, Tally]], list[int]]
    is_placeholder: bool = False  # the input has no file, so there are no rows and their columns are unknown


class Sink(Protocol):
    format: str

    @property
    def paths(self) -> list[str]:
        """Where it writes. A table that does not exist yet has none."""

    def existing_table(self) -> DataFrame | None:
        """The rows of a table. Plain files give None."""

    def holds_rows(self) -> bool: ...

    def publish(self, scored: Scored) -> list[int]:
        """Gives the numbers of the slices that were replaced."""


def conform(scored: Scored, table: DataFrame, part: PartitionSpec, name: str) -> Scored:
    """The rows with a table's columns in its order. The partition columns, and only those, are converted."""
    tallies = scored.tally_column
    if scored.is_placeholder:
        return scored._replace(frame=table.limit(0).withColumn(tallies, F.lit(None).cast("binary")))
    types = {key.column: key.dtype for key in part}
    ours, theirs = (
        [field for field in frame.schema if field.name.lower() not in map(str.lower, [tallies, *types])]
        for frame in (scored.frame, table)
    )
    check_types(ours, theirs, name, same_columns=True)
    given = {field.name.lower(): field for field in scored.frame.schema}
    columns = []
    for column in table.columns:
        field = given[column.lower()]
        values = F.col(quoted(field.name))
        converted = column in types and types[column] != field.dataType
        columns.append((values.cast("string").cast(types[column]) if converted else values).alias(column))
    return scored._replace(frame=scored.frame.select(*columns, tallies))


@contextmanager
def approve_first(scored: Scored) -> Iterator[tuple[DataFrame, list[int]]]:
    """For a write that commits as it ends: the rows, once scored and approved, and the slices to replace."""
    with ExitStack() as stack:
        with suppress(Exception):  # where the platform refuses to cache, the rows are scored a second time
            stack.callback(scored.frame.persist(StorageLevel.DISK_ONLY).unpersist)
        # A filter for the rows that have a tally would be pushed below the UDF, which would then count only those.
        blobs = scored.frame.select(F.collect_list(scored.tally_column)).collect()[0][0]
        yield scored.frame.drop(scored.tally_column), scored.approve(totals(blobs))


def check_types(ours: Sequence[StructField], theirs: Sequence[StructField], output: str, same_columns: bool) -> None:
    """A slice whose types differ from the other slices' would make the whole table unreadable."""
    new, old = ({field.name.lower(): field.dataType.simpleString() for field in side} for side in (ours, theirs))
    for name in [*new, *old] if same_columns else [name for name in new if name in old]:
        if new.get(name) != old.get(name):
            raise InputError(
                f"column {name!r} is {new.get(name, 'absent')} in the scores, but {old.get(name, 'absent')} in "
                f"{output}; choose columns with --keep, alter the table, or write to a new one"
            )
