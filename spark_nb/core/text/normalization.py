"""Rewrites the non-ASCII characters of a buffer, so that splitting it on ASCII separators gives the tokens.

A cluster is a character with whatever attaches to it. Even a large corpus has only thousands of distinct
clusters, so Python works out each one's replacement once, and arrays do the rest.
"""

import threading

import numpy as np
import pyarrow as pa

from spark_nb.core.arrays import Bytes, Flags, Ints, binary_array, bytes_of, offsets_of
from spark_nb.core.text.unicode import attaches, spaced
from spark_nb.core.text.vocabulary import Spans, Vocabulary

_UTF8_LENGTH = np.repeat([1, 2, 3, 4], [0xC0, 0x20, 0x10, 0x10])  # by the first byte
_MAX_CLUSTERS = 1 << 18


class _Clusters(threading.local):
    """What is known about each cluster met so far, by its id."""

    def __init__(self) -> None:
        self.clear()

    def clear(self) -> None:
        self.lexicon = Vocabulary()
        self.entry: Ints = np.zeros(0, np.int64)  # its place in the three arrays below; 0 if it has none yet
        self.attaches: Flags = np.zeros(1, bool)
        self.changes: Flags = np.zeros(1, bool)
        self.replacements = pa.array([b""], pa.large_binary())

    def entries(self, spans: Spans) -> Ints:
        ids = self.lexicon.ids(spans)
        if len(self.entry) < self.lexicon.index.size:
            self.entry = np.pad(self.entry, (0, self.lexicon.index.size - len(self.entry)))
        entries = self.entry.take(ids)
        if entries.all():
            return entries
        fresh = np.unique(ids[entries == 0])
        before = self.lexicon.decode(fresh).to_pylist()
        after = [spaced(cluster) for cluster in before]
        self.entry[fresh] = np.arange(len(fresh)) + len(self.attaches)
        self.attaches = np.append(self.attaches, [attaches(cluster[0]) for cluster in before])
        self.changes = np.append(self.changes, [old != new for old, new in zip(before, after, strict=True)])
        self.replacements = pa.concat_arrays([self.replacements, pa.array(after, pa.large_binary())])
        return self.entry.take(ids)


_clusters = _Clusters()


def fold(data: Bytes, rows: Ints) -> tuple[Bytes, Ints]:
    """The rewritten buffer and its row offsets. Rows start with a space; eight more end the buffer."""
    if _clusters.lexicon.index.size > _MAX_CLUSTERS:
        _clusters.clear()
    starts = np.flatnonzero(data >= 0xC0)
    spans = Spans(data, starts, _UTF8_LENGTH.take(data.take(starts)))
    entries = _clusters.entries(spans)
    attached = _clusters.attaches.take(entries)
    if attached.any():
        spans = _clustered(spans, attached)
        entries = _clusters.entries(spans)
    changed = np.flatnonzero(_clusters.changes.take(entries))
    if not len(changed):
        return data, rows
    return _spliced(Spans(data, spans.starts[changed], spans.lengths[changed]), entries[changed], rows)


def _clustered(chars: Spans, attached: Flags) -> Spans:
    ends = chars.starts + chars.lengths
    continues = attached & (chars.starts == np.append(-1, ends[:-1]))
    first = np.flatnonzero(~continues)
    starts = chars.starts[first] - attached[first]  # a mark that opens a cluster sits on an ASCII character
    return Spans(chars.data, starts, ends[np.append(first[1:], len(ends)) - 1] - starts)


def _spliced(old: Spans, entries: Ints, rows: Ints) -> tuple[Bytes, Ints]:
    """Put each span's replacement in its place, with one Arrow `take` over kept and new pieces."""
    new_data, new_offsets = bytes_of(_clusters.replacements)
    ends = old.starts + old.lengths
    kept_from, kept_to = np.append(0, ends), np.append(old.starts, len(old.data))
    kept = np.flatnonzero(kept_to > kept_from)
    cuts = np.column_stack([kept_from[kept], kept_to[kept]]).ravel()  # its last entry is the buffer's end
    pieces = binary_array(np.concatenate([old.data, new_data]), np.append(cuts[:-1], new_offsets + cuts[-1]))
    order = np.insert(entries + (len(cuts) - 1), kept, np.arange(0, len(cuts), 2))
    growth = offsets_of(np.diff(new_offsets).take(entries) - old.lengths)
    return bytes_of(pieces.take(order))[0], rows + growth[np.searchsorted(old.starts, rows)]
