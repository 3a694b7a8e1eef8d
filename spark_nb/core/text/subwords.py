"""The character n-grams within words, as in fastText: those of 3 to 5 characters of `<word>`."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from spark_nb.core import kernels
from spark_nb.core.arrays import bytes_of, padded
from spark_nb.core.text.tokenizer import Tokens
from spark_nb.core.text.vocabulary import Spans

_LENGTHS = range(3, 6)


def split_subwords(words: pa.Array) -> Tokens:
    """One row of spans for each word. They take about 100 bytes for each of its characters, so pass chunks."""
    opening, closing, nothing = (pa.scalar(text, pa.large_string()) for text in ("<", ">", ""))
    data, offsets = bytes_of(pc.binary_join_element_wise(opening, words.cast(pa.large_string()), closing, nothing))
    edges, indptr = np.empty(2 * len(_LENGTHS) * len(data) + 2, np.int32), np.empty_like(offsets)
    kernels.spelling.list_character_ngrams(data, offsets, _LENGTHS[0], _LENGTHS[-1], edges, indptr)
    return Tokens(Spans(padded(data), edges[: 2 * indptr[-1]], sum(_LENGTHS)), indptr)
