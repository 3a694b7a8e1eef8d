"""Normalises text so that splitting it on ASCII separators gives the tokens.

A cluster is a character with whatever attaches to it. Even a large corpus has only thousands of distinct clusters,
so Python works out the replacement of each once, and kernels do the rest.
"""

import sys
import threading

import numpy as np

from spark_nb.core import kernels
from spark_nb.core.arrays import Bytes, Ints, offsets_of, padded
from spark_nb.core.text.unicode import attaches, separate_tokens
from spark_nb.core.text.vocabulary import Spans, Vocabulary

_MOST_CLUSTERS = 1 << 18


class _Replacements:
    """What is known of the characters and clusters met so far, under one token rule."""

    def __init__(self, rule: int) -> None:
        self.rule, self.clusters = rule, Vocabulary()
        self._characters = np.zeros(sys.maxunicode + 1, np.uint8)
        self._pieces, self._lengths = padded(np.zeros(0, np.uint8)), np.zeros(0, np.int64)
        self._bounds = offsets_of(self._lengths)

    def apply(self, data: Bytes, text: Bytes, rows: Ints) -> tuple[Bytes, Ints]:
        """`text` is `data` with its ASCII letters in lower case, which may compose otherwise than capitals do."""
        edges = np.empty(len(text), np.int32)
        while (count := kernels.tokens.find_clusters(text, rows, self._characters, edges)) < 0:
            for point in np.flatnonzero(self._characters == kernels.tokens.WANTED):
                self._characters[point] = self._effect(chr(point))
        if not count:
            return text, rows
        ids = self.clusters.ids(Spans(padded(data), edges[: 2 * count]), add=True)
        if self.clusters.size > len(self._lengths):
            self._learn_new_clusters()
        out, out_rows = np.empty(len(text) + self._lengths.take(ids).sum(), np.uint8), np.empty_like(rows)
        kernels.tokens.replace_spans(text, rows, edges, ids, self._pieces, self._bounds, out, out_rows)
        return out[: out_rows[-1] + kernels.PADDING], out_rows

    def _effect(self, char: str) -> int:
        if attaches(char, self.rule):
            return kernels.tokens.ATTACHES
        return kernels.tokens.UNCHANGED if separate_tokens(char, self.rule) == char else kernels.tokens.CHANGED

    def _learn_new_clusters(self) -> None:
        clusters = self.clusters.decode(np.arange(len(self._lengths), self.clusters.size)).to_pylist()
        pieces = [separate_tokens(cluster, self.rule).encode() for cluster in clusters]
        self._pieces = padded(np.append(self._pieces[: self._bounds[-1]], np.frombuffer(b"".join(pieces), np.uint8)))
        self._lengths = np.append(self._lengths, list(map(len, pieces)))
        self._bounds = offsets_of(self._lengths)


_of_thread = threading.local()


def normalize(data: Bytes, rows: Ints, rule: int) -> tuple[Bytes, Ints]:
    """A padded, normalised copy of valid UTF-8, and the offsets of its rows."""
    text = np.empty(len(data) + kernels.PADDING, np.uint8)
    if kernels.tokens.lower_ascii(data, text) < 128:
        return text, rows
    known = vars(_of_thread).get(str(rule))
    if known is None or known.clusters.size > _MOST_CLUSTERS:
        known = vars(_of_thread)[str(rule)] = _Replacements(rule)
    return known.apply(data, text, rows)
