"""How many rows and cells were read, skipped or repaired."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import Any, SupportsFloat

import numpy as np
import pyarrow as pa

from spark_nb.core.arrays import Ints
from spark_nb.core.conversions import from_strings, to_arrow
from spark_nb.core.stats.base import Statistic


class Tally(Statistic):
    """Counts and sums by event and column. Events that concern whole rows have the column ""."""

    KIND = "Tally"
    classes, table_bytes = (), 0

    def __init__(self) -> None:
        self._counts: dict[tuple[str, str], float] = defaultdict(float)

    def add(self, event: str, column: str, count: SupportsFloat) -> None:
        if count:
            self._counts[event, column] += float(count)

    def rows(self, event: str) -> int:
        return int(self.of(event, ""))

    def of(self, event: str, column: str) -> float:
        return self._counts.get((event, column), 0.0)

    def scaled(self, factor: float) -> "Tally":
        """Decay changes what rows weigh, and not how many were read."""
        return self

    def regrouped(self, classes: Sequence[str], indices: Ints) -> "Tally":
        return self

    def to_report(self, row_events: Iterable[str], column_events: Iterable[str]) -> dict[str, Any]:
        """The part of a report that these events make up."""
        facts: dict[str, Any] = {event: self.rows(event) for event in row_events}
        entries = sorted(self._counts.items())
        return facts | {event: {c: int(n) for (e, c), n in entries if e == event} for event in column_events}

    @classmethod
    def merge(cls, parts: Iterable["Tally"]) -> "Tally":
        merged = cls()
        for part in parts:
            for (event, column), count in part._counts.items():
                merged.add(event, column, count)
        return merged

    def to_arrow(self) -> pa.Table:
        events, columns = (from_strings(key[part] for key in self._counts).cast(pa.string()) for part in (0, 1))
        counts = to_arrow(np.fromiter(self._counts.values(), float))
        return pa.table({"event": events, "column": columns, "count": counts})

    @classmethod
    def from_arrow(cls, table: pa.Table) -> "Tally":
        tally = cls()
        for row in table.to_pylist():
            tally.add(**row)
        return tally
