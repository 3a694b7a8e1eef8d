"""The character n-grams within words, as in fastText: those of 3 to 5 characters of `<word>`."""

import numpy as np

from spark_nb.core import kernels
from spark_nb.core.text.tokenizer import Tokens
from spark_nb.core.text.vocabulary import Spans

_LENGTHS = range(3, 6)
_LONGEST_WORD = 64  # characters. The rest of a longer one gives no subwords


def split_subwords(words: Spans) -> Tokens:
    """One row of spans for each word. They take about 100 bytes for each of its characters, so pass chunks."""
    data, edges, _ = words
    size = int(np.add.reduce(np.minimum(edges[1::2] - edges[::2], 4 * _LONGEST_WORD))) + len(edges)
    text, indptr = np.empty(size + kernels.PADDING, np.uint8), np.empty(len(edges) // 2 + 1, np.int64)
    found = np.empty(2 * len(_LENGTHS) * size + 2, np.int32)
    kernels.spelling.list_character_ngrams(data, edges, _LONGEST_WORD, _LENGTHS[0], _LENGTHS[-1], text, found, indptr)
    return Tokens(Spans(text, found[: 2 * indptr[-1]], sum(_LENGTHS)), indptr)
