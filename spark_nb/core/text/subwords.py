"""The character n-grams within words, as in fastText: those of 3 to 5 characters of `<word>`."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from spark_nb.core.arrays import bytes_of, offsets_of, padded, row_ids
from spark_nb.core.text.tokenizer import Tokens
from spark_nb.core.text.vocabulary import Spans

_LENGTHS = np.arange(3, 6)


def split_subwords(words: pa.Array) -> Tokens:
    """One row of spans for each word. They take about 100 bytes for each of its characters, so pass chunks."""
    opening, closing, nothing = (pa.scalar(text, pa.large_string()) for text in ("<", ">", ""))
    data, offsets = bytes_of(pc.binary_join_element_wise(opening, words.cast(pa.large_string()), closing, nothing))
    starts = np.append(np.flatnonzero(data & 0xC0 != 0x80), len(data)).astype(np.int32)  # of the characters
    first_character = np.searchsorted(starts, offsets)
    left_in_word = first_character[1:][row_ids(first_character)] - np.arange(len(starts) - 1)
    fits = left_in_word[:, None] >= _LENGTHS
    character, length = np.nonzero(fits)
    edges = np.column_stack([starts[character], starts[character + _LENGTHS[length]]]).ravel()
    return Tokens(Spans(padded(data), edges, int(_LENGTHS.sum())), offsets_of(fits.sum(axis=1))[first_character])
