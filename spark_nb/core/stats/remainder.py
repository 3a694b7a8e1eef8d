"""What a family still needs to know of the terms that no request holds."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from spark_nb.core.arrays import Flags, Floats, Ints
from spark_nb.core.matrices import csr_matrix
from spark_nb.core.stats.counts import Counts


class Remainder(NamedTuple):
    """Their number, and their cells grouped by class and by how many rows held the term."""

    terms: int
    groups: Counts  # a "term" is that number of rows; a cell has the sum of the totals, and the number of cells
    lone: float  # the total of those that only one row held

    @classmethod
    def split(cls, counts: Counts, wanted: Flags, kept: Flags) -> tuple[Counts, "Remainder"]:
        """Of the terms that pruning has `kept`: the wanted ones, and the others."""
        cells = counts.matrix[np.flatnonzero(kept & ~wanted)]
        rows = pa.array(np.ascontiguousarray(cells.data.imag)).dictionary_encode()
        shape = (len(rows.dictionary), len(counts.classes))
        summed = csr_matrix((cells.data.real + 1j, (rows.indices.to_numpy(), cells.indices)), shape=shape)
        groups = replace(counts, terms=rows.dictionary.cast(pa.large_string()), matrix=summed, form="")
        sums = cells @ np.ones(shape[1])
        known = replace(
            counts.take(np.flatnonzero(kept & wanted)), dropped=float(counts.totals[np.flatnonzero(~kept)].sum())
        )
        return known, cls(cells.shape[0], groups, sums.real[sums.imag <= 1].sum())

    @classmethod
    def merge(cls, parts: Sequence["Remainder"]) -> "Remainder":
        terms, groups, lone = zip(*parts, strict=True)
        return cls(sum(terms), Counts.merge(groups), sum(lone))

    @property
    def table_bytes(self) -> int:
        """As `Counts.table_bytes`, for terms of a usual length."""
        return int(12 * self.groups.matrix.data.imag.sum() + 60 * self.terms)

    def aligned(self, classes: Sequence[str]) -> "Remainder":
        return self._replace(groups=self.groups.aligned(classes))

    def entries(self) -> tuple[Ints, Floats, Floats, Floats]:
        """For each group: its class, the rows that held each term, the number of terms, and their total."""
        cells = self.groups.matrix
        rows = np.repeat(self.groups.terms.cast(pa.float64()).to_numpy(), np.diff(cells.indptr))
        return cells.indices, rows, cells.data.imag, cells.data.real
