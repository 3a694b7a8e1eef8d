"""What every kind of output does."""

import secrets
from collections.abc import Callable, Sequence
from typing import NamedTuple, Protocol

from pyspark.sql import DataFrame
from pyspark.sql.types import StructField

from spark_nb.core.stats import Tally
from spark_nb.errors import InputError


class Scored(NamedTuple):
    frame: DataFrame
    tally_column: str  # not written; see `Scorer.column`
    approve: Callable[[Tally], None]  # raises to keep the rows from being published


def tally_column() -> str:
    """A name that no user's column has, and that needs no quoting."""
    return f"tally_{secrets.token_hex(8)}"


class Sink(Protocol):
    format: str
    location: str  # empty for a table that does not exist yet

    def holds_rows(self) -> bool: ...

    def publish(self, scored: Scored) -> Tally: ...


def check_types(ours: Sequence[StructField], theirs: Sequence[StructField], output: str, same_columns: bool) -> None:
    """A slice whose types differ from the other slices' would make the whole table unreadable."""
    new, old = ({field.name.lower(): field.dataType.simpleString() for field in side} for side in (ours, theirs))
    for name in [*new, *old] if same_columns else [name for name in new if name in old]:
        if new.get(name) != old.get(name):
            raise InputError(
                f"column {name!r} is {new.get(name, 'absent')} in the scores, but {old.get(name, 'absent')} in "
                f"{output}; choose columns with --keep, alter the table, or write to a new one"
            )
