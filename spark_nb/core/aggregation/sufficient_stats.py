"""All that a model has learned: its statistics, by key. The log-table is derived from them."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any

from spark_nb.core import stats
from spark_nb.core.columns.labels import Classes, merge_spellings
from spark_nb.core.stats import Statistic, Tally
from spark_nb.core.stats.remainder import Remainder

CLASSES, TALLY = "classes", "tally"  # the two keys beside those of `Spec.groups`


@dataclass(frozen=True, eq=False)
class SufficientStats:
    label_type: str
    statistics: dict[str, Any]
    remainders: dict[str, Remainder] = field(default_factory=dict)  # only where a model serves known requests

    def __post_init__(self) -> None:
        """Two spellings of one label, such as "1" and "1.0", may have come from different partitions or days."""
        labels = self.statistics[CLASSES].classes if CLASSES in self.statistics else ()
        classes, indices = merge_spellings(labels)
        if len(classes) < len(labels):
            for key, statistic in self.statistics.items():
                self.statistics[key] = statistic.regrouped(classes, indices[statistic.indices_in(labels)])

    @classmethod
    def of_parts(cls, label_type: str, parts: Iterable[tuple[str, Statistic]]) -> "SufficientStats":
        """From any parts at all."""
        return cls(label_type, {key: stats.merge(same) for key, same in _by_key(parts).items()})

    @classmethod
    def of_blocks(cls, label_type: str, blocks: Iterable[tuple[str, bytes]]) -> "SufficientStats":
        """From parts that are merged already."""

        def order(classes: Sequence[str]) -> Sequence[str]:
            return Classes(classes, label_type).texts

        return cls(label_type, {key: stats.unpack_shards(same, order) for key, same in _by_key(blocks).items()})

    @property
    def tally(self) -> Tally:
        return self.statistics.get(TALLY) or Tally()

    @property
    def classes(self) -> Classes:
        return Classes(self.statistics[CLASSES].classes if CLASSES in self.statistics else (), self.label_type)

    @property
    def table_bytes(self) -> int:
        return sum(statistic.table_bytes for statistic in self.statistics.values())

    @property
    def facts(self) -> dict[str, Any]:
        """The rows read and all that was skipped, for a report."""
        rows = ["rows_read", "rows_without_label", "rows_with_zero_weight"]
        return self.tally.to_report(rows, ["missing_cells", "invalid_utf8_rows"])


def _by_key(parts: Iterable[tuple[str, Any]]) -> dict[str, list[Any]]:
    grouped = defaultdict(list)
    for key, part in parts:
        grouped[key].append(part)
    return grouped
