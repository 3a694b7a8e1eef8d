"""A partition's running counts, kept in bands of consecutive term ids.

Adding to one large matrix would hold it twice, beside temporaries of its size. A band's are small, so the next band
reuses their memory.
"""

from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_matrix

from spark_nb.core.arrays import Floats, Ints, offsets_of
from spark_nb.core.stats.counts import pad_csr

_TERM_BITS = 14  # a band spans 2**14 ids


class Sums(NamedTuple):
    """One entry for each term and class that met, in that order, within one band."""

    terms: Ints
    classes: Ints
    totals: Floats | Ints
    documents: Floats | Ints


def by_band(keys: Ints, low_bits: int) -> Iterator[slice]:
    """Each band's stretch of sorted keys, which hold a term id above their `low_bits`."""
    if len(keys):
        shift = low_bits + _TERM_BITS
        firsts = np.arange((int(keys[-1]) >> shift) + 1) << shift
        cuts = np.unique(np.append(np.searchsorted(keys, firsts.astype(keys.dtype)), len(keys)))
        yield from (slice(start, stop) for start, stop in pairwise(cuts))


class Bands:
    def __init__(self) -> None:
        self._bands: dict[int, csr_matrix] = {}  # by first id; the cells are as in `Counts`
        self.cells = 0

    def add(self, sums: Sums, classes: int) -> None:
        first = int(sums.terms[0]) >> _TERM_BITS << _TERM_BITS
        old = self._bands.get(first)
        sizes = np.bincount(sums.terms - first, minlength=0 if old is None else old.shape[0])
        data = np.empty(len(sums.terms), np.complex128)
        data.real, data.imag = sums.totals, sums.documents
        parts = (data, sums.classes.astype(np.int32, copy=False), offsets_of(sizes).astype(np.int32))
        band = csr_matrix(parts, shape=(len(sizes), classes))
        if old is not None:
            band = pad_csr(old, len(sizes), classes) + band
            self.cells -= old.nnz
        self._bands[first] = band
        self.cells += band.nnz

    def emptied(self, classes: int) -> tuple[Ints, csr_matrix]:
        """The ids that have counts, and a row for each. Some ids have none, as they stand only for parts of terms."""
        data, indices = np.empty(self.cells, np.complex128), np.empty(self.cells, np.int32)
        ids, offsets, start = [np.zeros(0, np.int64)], [], 0
        for first in sorted(self._bands):
            band = self._bands.pop(first)
            seen = np.flatnonzero(np.diff(band.indptr))
            ids.append(seen + first)
            offsets.append(band.indptr[seen] + start)
            here = slice(start, start := start + band.nnz)
            data[here], indices[here] = band.data, band.indices
        self.cells = 0
        parts = (data, indices, np.concatenate([*offsets, [start]]))
        return np.concatenate(ids), csr_matrix(parts, shape=(sum(map(len, ids)), classes))
