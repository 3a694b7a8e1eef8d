"""minDF and vocabSize, in steps that each need only one shard of a vocabulary."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from spark_nb.core import compute as pc
from spark_nb.core.aggregation.sufficient_stats import SufficientStats
from spark_nb.core.arrays import Flags, Floats, contiguous
from spark_nb.core.families.discrete import amounts
from spark_nb.core.spec import Spec
from spark_nb.core.stats import Counts
from spark_nb.core.stats.counts import by_term


class VocabularyFilter(NamedTuple):
    """Which terms stay: those in enough documents that rank no lower than the last one admitted."""

    min_documents: float
    last: tuple[float, str] | None = None  # its frequency and the term

    @classmethod
    def of(cls, spec: Spec, documents: float) -> "VocabularyFilter":
        least = spec.min_df or 0
        return cls(least * documents if least < 1 else least)

    @classmethod
    def within(cls, counts: Counts, spec: Spec) -> "VocabularyFilter":
        """All the steps at once, for a whole vocabulary."""
        cut = cls.of(spec, float(counts.class_weights.sum()))
        return cut.ending_at(cut.leaders(counts, spec)) if spec.vocab_size else cut

    def ending_at(self, leaders: pa.Table) -> "VocabularyFilter":
        if not len(leaders):
            return self
        return self._replace(last=(leaders["frequency"][-1].as_py(), leaders["term"][-1].as_py()))

    def leaders(self, counts: Counts, spec: Spec) -> pa.Table:
        """The terms of this shard that might be among the `vocabSize` most frequent."""
        table = pa.table({"term": counts.terms, "frequency": _frequency(counts, spec)})
        return merge_top_terms([table.filter(self._common(counts))], spec)

    def apply(self, counts: Counts, spec: Spec) -> Counts:
        keep = self.keeps(counts, spec)
        return replace(counts.take(np.flatnonzero(keep)), dropped=float(by_term(counts.totals)[~keep].sum()))

    def keeps(self, counts: Counts, spec: Spec) -> Flags:
        keep = self._common(counts)
        if self.last:
            frequency = _frequency(counts, spec)
            early = pc.less_equal(counts.terms, self.last[1]).to_numpy(zero_copy_only=False)
            keep &= (frequency > self.last[0]) | ((frequency == self.last[0]) & early)
        return keep

    def _common(self, counts: Counts) -> Flags:
        return _rounded(by_term(counts.documents)) >= _rounded(np.array([self.min_documents]))


def merge_top_terms(leaders: Sequence[pa.Table], spec: Spec) -> pa.Table:
    """The `vocabSize` most frequent terms, in order. Ties go by term."""
    table = pa.concat_tables(leaders)
    size = spec.vocab_size or len(table)
    if len(table) > size:
        frequency = contiguous(table["frequency"]).to_numpy()
        table = table.filter(frequency >= np.partition(frequency, -size)[-size])
    return table.take(pc.sort_indices(table, [("frequency", "descending"), ("term", "ascending")])[:size])


def prune(stats: SufficientStats, spec: Spec) -> SufficientStats:
    """For statistics that fit in one process."""
    if not spec.prunes:
        return stats
    statistics = dict(stats.statistics)
    for key in text_keys(spec):
        statistics[key] = VocabularyFilter.within(statistics[key], spec).apply(statistics[key], spec)
    return replace(stats, statistics=statistics)


def text_keys(spec: Spec) -> list[str]:
    return [group.key for group in spec.groups if group.kind.prunable]


def _frequency(counts: Counts, spec: Spec) -> Floats:
    return _rounded(by_term(amounts(counts, spec.term_weight)))


def _rounded(values: Floats) -> Floats:
    """To 36 bits, so that the order in which weights were summed cannot break a tie."""
    mantissa, exponent = np.frexp(values)
    return np.ldexp(np.round(mantissa * 2.0**36), exponent - 36)
